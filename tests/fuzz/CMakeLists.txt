# A project of its own, which run.sh builds with Clang: only what the targets reach is compiled.
cmake_minimum_required(VERSION 3.25)
project(gpurun_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(root ${PROJECT_SOURCE_DIR}/../..)
include_directories(${root})
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_compile_options(-g1 -fsanitize=fuzzer,address,undefined
  -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)

set(readers bytes cuda_runtime elf_edit elf_file fat_binary file_kind linkage loader_cache symbols)
list(TRANSFORM readers REPLACE .+ ${root}/common/binary/\\0.cpp)
add_library(readers STATIC ${readers} target.cpp
  ${root}/common/fd.cpp ${root}/common/files.cpp ${root}/common/system.cpp
  ${root}/schema/error.cpp ${root}/schema/format.cpp ${root}/schema/text.cpp)
target_link_libraries(readers PUBLIC elf lz4 zstd)

foreach(target elf elf_edit fat_binary loader_cache)
  add_executable(${target}_fuzz ${target}_fuzz.cpp)
  target_link_libraries(${target}_fuzz PRIVATE readers)
endforeach()
