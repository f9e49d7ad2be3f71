# Writes the manual pages and the completions from the option table. It is not installed.
add_executable(write-manual bash_completion.cpp main.cpp man_pages.cpp zsh_completion.cpp)
target_compile_options(write-manual PRIVATE -O0)
target_link_libraries(write-manual PRIVATE gpurun_client)
set_target_properties(write-manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(share ${CMAKE_CURRENT_BINARY_DIR}/share)
add_custom_command(TARGET write-manual POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${share}
  COMMAND write-manual ${share})
install(DIRECTORY ${share}/ DESTINATION share)
