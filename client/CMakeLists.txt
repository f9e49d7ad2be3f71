add_subdirectory(folder)

gpurun_library(gpurun_client
  command_line.cpp console.cpp fetch.cpp follower.cpp gateway_client.cpp gateway_start.cpp job_narrator.cpp
  local_build.cpp node_report.cpp package.cpp packer.cpp probe.cpp prompter.cpp
  source_scan.cpp settings.cpp stdin_feed.cpp submission.cpp table.cpp
  commands/doctor.cpp commands/gateway.cpp commands/holds.cpp commands/jobs.cpp commands/programs.cpp
  commands/sites.cpp commands/submit.cpp)
target_link_libraries(gpurun_client PUBLIC gpurun_laptop gpurun_binary gpurun_build gpurun_folder)

add_executable(gpurun main.cpp)
# Loading libstdc++ would take a third of the time that `gpurun ls` needs.
target_link_options(gpurun PRIVATE $<$<NOT:$<BOOL:${GPURUN_SANITIZE}>>:-static-libstdc++ -static-libgcc>)
target_link_libraries(gpurun PRIVATE gpurun_client)
install(TARGETS gpurun)
install(DIRECTORY ../examples DESTINATION share/gpurun)
