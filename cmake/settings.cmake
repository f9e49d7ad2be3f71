# Compiler settings, and the helpers that every folder's CMakeLists.txt uses.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# The build folder has the layout of an installed tree, so the programs find each other in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(GPURUN_AGENT_DIR libexec/gpurun)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/gpurun)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/deploy/presets ${PROJECT_BINARY_DIR}/share/gpurun/presets SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR}/share/gpurun/examples SYMBOLIC)

# ccache leaves files that use a precompiled header alone unless it is told this.
if(CMAKE_CXX_COMPILER_LAUNCHER STREQUAL "ccache")
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ccache)
endif()

find_package(Boost 1.81 REQUIRED CONFIG)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_library(gpurun_settings INTERFACE)
target_include_directories(gpurun_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(gpurun_settings INTERFACE
  GPURUN_VERSION="${PROJECT_VERSION}" BOOST_ASIO_SEPARATE_COMPILATION BOOST_ASIO_NO_DEPRECATED
  _GLIBCXX_ASSERTIONS)
# Designated initialisers leave members out on purpose, hence -Wno-missing-field-initializers.
target_compile_options(gpurun_settings INTERFACE
  -Wall -Wextra -Wconversion -Wshadow -Wno-sign-conversion -Wno-missing-field-initializers
  -ffunction-sections -fdata-sections -fstack-protector-strong
  $<$<BOOL:${GPURUN_WERROR}>:-Werror>)
# GCC 12 is wrong about overlaps in std::string's operators, and about Asio's coroutine frames; and
# in a unity build it takes every source file for a header.
target_compile_options(gpurun_settings INTERFACE
  $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict -Wno-mismatched-new-delete -Wno-subobject-linkage>)
target_link_options(gpurun_settings INTERFACE -Wl,--gc-sections)
target_link_libraries(gpurun_settings INTERFACE Boost::headers Threads::Threads)
if(GPURUN_SANITIZE)
  set(sanitizers -fsanitize=${GPURUN_SANITIZE} -fno-sanitize-recover=all)
  target_compile_options(gpurun_settings INTERFACE ${sanitizers})
  target_link_options(gpurun_settings INTERFACE ${sanitizers})
  if(GPURUN_SANITIZE STREQUAL thread)
    # GCC warns of the fences in Asio, which ThreadSanitizer does not model.
    target_compile_options(gpurun_settings INTERFACE -Wno-tsan)
  endif()
endif()

# Lists the C++ files in the given folders, without main.cpp.
function(gpurun_sources variable)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB found CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
  list(REMOVE_ITEM found main.cpp)
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# A static library of the given sources, built with the project's precompiled header.
function(gpurun_library name)
  add_library(${name} STATIC ${ARGN})
  target_link_libraries(${name} PUBLIC gpurun_settings)
  if(TARGET gpurun_schema AND NOT name STREQUAL gpurun_schema)
    target_precompile_headers(${name} REUSE_FROM gpurun_schema)
  else()
    target_precompile_headers(${name} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp)
  endif()
endfunction()

# Links the C++ runtime and the named libraries into a program, which then starts sooner and runs
# on other distributions. Whatever asks for one of them by its bare name gets the archive.
function(gpurun_link_statically program)
  if(GPURUN_SANITIZE)
    return()
  endif()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/archives)
  file(MAKE_DIRECTORY ${folder})
  foreach(name ${ARGN})
    find_library(${name}_archive lib${name}.a REQUIRED)
    file(CREATE_LINK ${${name}_archive} ${folder}/lib${name}.a SYMBOLIC)
  endforeach()
  target_link_options(${program} PRIVATE -L${folder} -static-libstdc++ -static-libgcc)
  target_sources(${program} PRIVATE ${PROJECT_SOURCE_DIR}/common/older_glibc.c)
endfunction()
