gpurun_library(gpurun_binary
  bind.cpp bytes.cpp cuda_runtime.cpp elf_edit.cpp elf_file.cpp fat_binary.cpp file_kind.cpp
  inspect.cpp library_kind.cpp library_search.cpp linkage.cpp loader_cache.cpp symbols.cpp
  toolkit_search.cpp)
# Plain names, so that the agent's -static picks the archives. nvcc packs device code with LZ4 up
# to CUDA 12, and with zstd since.
target_link_libraries(gpurun_binary PUBLIC gpurun_common gpurun_fit PRIVATE elf z lz4 zstd)
