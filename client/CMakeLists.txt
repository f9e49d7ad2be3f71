add_subdirectory(folder)

gpurun_sources(sources . commands ide)
gpurun_library(gpurun_client ${sources})
target_link_libraries(gpurun_client PUBLIC gpurun_laptop gpurun_binary gpurun_build gpurun_folder gpurun_transfer)

add_executable(gpurun main.cpp)
# Loading libstdc++ would take a third of the time that `gpurun ls` needs.
target_link_options(gpurun PRIVATE $<$<NOT:$<BOOL:${GPURUN_SANITIZE}>>:-static-libstdc++ -static-libgcc>)
target_link_libraries(gpurun PRIVATE gpurun_client)
install(TARGETS gpurun)
install(DIRECTORY ../examples DESTINATION share/gpurun)
