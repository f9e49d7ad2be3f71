gpurun_library(gpurun_common
  async.cpp async_fd.cpp channel.cpp fd.cpp files.cpp output_room.cpp process.cpp
  process_limits.cpp sha256.cpp socket.cpp stream.cpp system.cpp tls_stream.cpp tree.cpp tunnels.cpp)
# By bare name, so that a static link takes the archives.
target_link_libraries(gpurun_common PUBLIC gpurun_schema ssl crypto)

if(NOT GPURUN_AGENT_ONLY)
  # What the client and the gateway share, and the agent does without.
  gpurun_library(gpurun_laptop home.cpp http.cpp network.cpp tls_tunnel.cpp toml.cpp
    websocket_stream.cpp)
  target_link_libraries(gpurun_laptop PUBLIC gpurun_common)
endif()

add_subdirectory(binary)
add_subdirectory(build)
add_subdirectory(fit)
add_subdirectory(transfer)
