gpurun_library(gpurun_fit
  advice.cpp build_flags.cpp device_code.cpp fit.cpp gpu_names.cpp modules.cpp nvidia.cpp
  prerequisites.cpp profilers.cpp steering.cpp toolkits.cpp version.cpp)
target_link_libraries(gpurun_fit PUBLIC gpurun_schema)
