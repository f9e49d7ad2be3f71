find_package(SQLiteCpp REQUIRED)
find_package(spdlog REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET libssh2 pugixml)

# Apart, since the definitions that spdlog needs do not go with the precompiled header.
add_library(gpurun_log STATIC log.cpp)
target_link_libraries(gpurun_log PRIVATE gpurun_settings spdlog::spdlog)

gpurun_library(gpurun_server
  state_folder.cpp
  api/api_server.cpp api/call.cpp api/gateway_routes.cpp api/job_routes.cpp api/job_stream.cpp
  api/result_routes.cpp api/site_routes.cpp
  jobs/allocation.cpp jobs/allocation_follow.cpp jobs/allocation_jobs.cpp jobs/allocations.cpp
  jobs/hold_choice.cpp jobs/results.cpp jobs/allocation_submit.cpp
  jobs/input_window.cpp jobs/jobs.cpp
  jobs/live_job.cpp jobs/orders.cpp jobs/outcome.cpp jobs/placement.cpp
  jobs/plan.cpp jobs/upload.cpp
  link/askpass.cpp link/bootstrap.cpp link/known_hosts.cpp link/libssh2_login.cpp
  link/libssh2_transport.cpp link/link.cpp link/process_transport.cpp link/questions.cpp
  link/ssh_config.cpp link/transport.cpp
  scheduler/batch_script.cpp scheduler/grid_engine.cpp scheduler/local.cpp
  scheduler/request_template.cpp scheduler/scheduler.cpp scheduler/slurm.cpp
  sites/discovery.cpp sites/node_catalog.cpp sites/presets.cpp sites/queue_watch.cpp
  sites/site.cpp sites/sites.cpp
  store/blob_store.cpp store/database.cpp store/job_store.cpp store/migrations.cpp
  store/output_log.cpp)
target_link_libraries(gpurun_server
  PUBLIC gpurun_laptop gpurun_fit gpurun_transfer SQLiteCpp PkgConfig::libraries gpurun_log)

add_executable(gpurun-gateway main.cpp)
target_link_libraries(gpurun-gateway PRIVATE gpurun_server)
install(TARGETS gpurun-gateway)
install(DIRECTORY ../deploy/presets DESTINATION share/gpurun)
install(FILES ../schema/openapi.yaml DESTINATION share/gpurun)
