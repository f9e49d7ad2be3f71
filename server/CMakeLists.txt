find_package(SQLiteCpp REQUIRED)
find_package(spdlog REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET libssh2 pugixml)

# Apart, since the definitions that spdlog needs do not go with the precompiled header.
add_library(gpurun_log STATIC log.cpp)
target_link_libraries(gpurun_log PRIVATE gpurun_settings spdlog::spdlog)

gpurun_sources(sources . api group jobs link profile scheduler sites store)
list(REMOVE_ITEM sources log.cpp)
gpurun_library(gpurun_server ${sources})
target_link_libraries(gpurun_server
  PUBLIC gpurun_laptop gpurun_fit gpurun_transfer SQLiteCpp PkgConfig::libraries gpurun_log)
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/web/CMakeLists.txt)
  add_subdirectory(web)
  target_link_libraries(gpurun_server PUBLIC gpurun_dashboard)
endif()

add_executable(gpurun-gateway main.cpp)
target_link_libraries(gpurun-gateway PRIVATE gpurun_server)
install(TARGETS gpurun-gateway)
install(DIRECTORY ../deploy/presets DESTINATION share/gpurun)
install(FILES ../schema/openapi.yaml DESTINATION share/gpurun)
