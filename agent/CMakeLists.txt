add_subdirectory(workspace)

# Preloaded into programs. It links with no libc, so it asks for no glibc version.
add_library(gpurun_line_buffer MODULE runner/line_buffer_preload.c)
target_compile_options(gpurun_line_buffer PRIVATE -Wall -Wextra -fno-stack-protector
  $<$<BOOL:${GPURUN_WERROR}>:-Werror>)
target_link_options(gpurun_line_buffer PRIVATE -nostdlib -s)
set(preload ${CMAKE_CURRENT_BINARY_DIR}/libgpurun_line_buffer.so)
configure_file(runner/line_buffer_image.S.in line_buffer_image.S @ONLY)
enable_language(ASM)
add_library(gpurun_line_buffer_image OBJECT ${CMAKE_CURRENT_BINARY_DIR}/line_buffer_image.S)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/line_buffer_image.S
  PROPERTIES OBJECT_DEPENDS ${preload})
add_dependencies(gpurun_line_buffer_image gpurun_line_buffer)

gpurun_sources(sources . debug profile relay runner ssh)
gpurun_library(gpurun_agent ${sources} $<TARGET_OBJECTS:gpurun_line_buffer_image>)
# By bare name, so that a static link takes the archives.
target_link_libraries(gpurun_agent PUBLIC gpurun_binary gpurun_build gpurun_transfer gpurun_workspace ssl crypto)
add_subdirectory(tracer)
target_link_libraries(gpurun_agent PRIVATE gpurun_tracer_image)

add_executable(gpurun-agent main.cpp)
target_link_libraries(gpurun-agent PRIVATE gpurun_agent)
if(NOT GPURUN_SANITIZE)
  target_link_options(gpurun-agent PRIVATE -static -s)
endif()
set_target_properties(gpurun-agent PROPERTIES
  OUTPUT_NAME gpurun-agent-${CMAKE_SYSTEM_PROCESSOR}
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${GPURUN_AGENT_DIR})
install(TARGETS gpurun-agent DESTINATION ${GPURUN_AGENT_DIR})
