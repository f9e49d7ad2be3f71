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

# add_sources(LIST FOLDER NAME...)
function(add_sources list folder)
  list(TRANSFORM ARGN REPLACE .+ ${root}/${folder}/\\0.cpp)
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${group})
  set(${list} ${${list}} ${ARGN} PARENT_SCOPE)
endfunction()

add_sources(sources common fd files system)
add_sources(sources common/binary
  bytes cuda_runtime elf_edit elf_file fat_binary file_kind linkage loader_cache symbols)
add_sources(sources common/transfer difference)
add_sources(sources schema encoding error format frame job json site text units)
add_sources(sources server/scheduler grid_engine local request_template scheduler slurm
  slurm_limits)
add_library(readers STATIC ${sources} target.cpp)
set_target_properties(readers PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${root}/schema/format.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
target_precompile_headers(readers PRIVATE ${root}/cmake/precompiled.hpp)
target_link_libraries(readers PUBLIC crypto elf lz4 pugixml zstd)

file(GLOB targets CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *_fuzz.cpp)
list(TRANSFORM targets REPLACE [.]cpp "")
foreach(target ${targets})
  add_executable(${target} ${target}.cpp)
  target_link_libraries(${target} PRIVATE readers)
endforeach()
