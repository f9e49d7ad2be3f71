gpurun_library(gpurun_folder
  contents.cpp delivery.cpp exclusions.cpp folder_scan.cpp hash_index.cpp pack_groups.cpp path_pattern.cpp selection.cpp
  summary.cpp)
target_link_libraries(gpurun_folder PUBLIC gpurun_binary)
