find_package(SQLiteCpp REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET libssh2)

# Apart, since the definitions that spdlog needs do not go with the precompiled header.
add_library(gpurun_log STATIC log.cpp)
target_compile_definitions(gpurun_log PRIVATE FMT_HEADER_ONLY SPDLOG_FMT_EXTERNAL)
target_link_libraries(gpurun_log PRIVATE gpurun_settings)

gpurun_sources(sources . api group jobs link profile scheduler sites store)
list(REMOVE_ITEM sources log.cpp)
gpurun_library(gpurun_server ${sources})
target_link_libraries(gpurun_server
  PUBLIC gpurun_laptop gpurun_fit gpurun_transfer SQLiteCpp PkgConfig::libraries pugixml gpurun_log)
add_subdirectory(web)
target_link_libraries(gpurun_server PUBLIC gpurun_dashboard)

add_executable(gpurun-gateway main.cpp)
target_link_libraries(gpurun-gateway PRIVATE gpurun_server)
gpurun_link_statically(gpurun-gateway elf lz4 pugixml z zstd)
# Where the packages put libssh2 1.11.
set_target_properties(gpurun-gateway PROPERTIES INSTALL_RPATH $ORIGIN/../lib/gpurun)
install(TARGETS gpurun-gateway)
install(DIRECTORY ../deploy/presets DESTINATION share/gpurun)
install(FILES ../schema/openapi.yaml DESTINATION share/gpurun)
