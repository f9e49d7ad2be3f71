# The client uses this part too.
gpurun_library(gpurun_tree tree.cpp)
target_link_libraries(gpurun_tree PUBLIC gpurun_common)

gpurun_library(gpurun_workspace results.cpp walk.cpp workspace.cpp)
target_link_libraries(gpurun_workspace PUBLIC gpurun_tree)
