gpurun_library(gpurun_workspace input_copies.cpp results.cpp walk.cpp workspace.cpp)
target_link_libraries(gpurun_workspace PUBLIC gpurun_common)
