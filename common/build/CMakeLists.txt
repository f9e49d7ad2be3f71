gpurun_library(gpurun_build build_cache.cpp nvcc.cpp)
target_link_libraries(gpurun_build PUBLIC gpurun_common gpurun_fit)
