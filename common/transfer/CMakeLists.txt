gpurun_library(gpurun_transfer
  base_index.cpp blob_cache.cpp blob_encoder.cpp compression.cpp delta_names.cpp difference.cpp
  partial_blob.cpp)
target_link_libraries(gpurun_transfer PUBLIC gpurun_common PRIVATE zstd)
# GCC vectorises the byte loops there only at -O3.
set_source_files_properties(difference.cpp PROPERTIES
  COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
