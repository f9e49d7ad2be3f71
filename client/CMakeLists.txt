add_subdirectory(folder)

gpurun_sources(sources . commands ide)
gpurun_library(gpurun_client ${sources})
target_link_libraries(gpurun_client PUBLIC gpurun_laptop gpurun_binary gpurun_build gpurun_folder gpurun_transfer)

add_executable(gpurun main.cpp)
# Loading and relocating libraries would take most of the time that `gpurun ls` needs.
gpurun_link_statically(gpurun crypto elf lz4 ssl z zstd)
target_link_options(gpurun PRIVATE -no-pie)
target_link_libraries(gpurun PRIVATE gpurun_client)
install(TARGETS gpurun)
if(NOT GPURUN_SANITIZE)
  add_subdirectory(manual)
endif()
install(DIRECTORY ../examples DESTINATION share/gpurun)
