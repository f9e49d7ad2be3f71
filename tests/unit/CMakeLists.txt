find_package(GTest REQUIRED)

add_library(gpurun_test_support STATIC support.cpp)
target_compile_definitions(gpurun_test_support PUBLIC GPURUN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Optimising tests would only lengthen the build.
target_compile_options(gpurun_test_support PUBLIC -O0)
target_link_libraries(gpurun_test_support PUBLIC gpurun_laptop GTest::gmock_main)
target_precompile_headers(gpurun_test_support PRIVATE
  ${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp <gmock/gmock.h>)

# One program for each folder here, linked with the library of the same name.
foreach(part schema common binary fit transfer agent workspace server client folder)
  file(GLOB sources CONFIGURE_DEPENDS ${part}/*.cpp)
  if(sources)
    add_executable(${part}-tests ${sources})
    target_link_libraries(${part}-tests PRIVATE gpurun_${part} gpurun_test_support)
    target_precompile_headers(${part}-tests REUSE_FROM gpurun_test_support)
    set_target_properties(${part}-tests PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_test(NAME ${part} COMMAND ${part}-tests)
  endif()
endforeach()
