# The tracer needs only CUPTI's headers: the library itself is chosen on the node.
option(GPURUN_TRACER "Build the tracer, which --profile needs" ON)
find_program(GPURUN_NVCC nvcc NO_CMAKE_FIND_ROOT_PATH)
cmake_path(GET GPURUN_NVCC PARENT_PATH nvcc_folder)
set(roots ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} ${nvcc_folder}/.. /usr/local/cuda /opt/cuda)
find_path(GPURUN_CUPTI_HEADERS cupti_activity.h HINTS ${roots}
  PATH_SUFFIXES include extras/CUPTI/include targets/x86_64-linux/include NO_CMAKE_FIND_ROOT_PATH)
find_path(GPURUN_CUDA_HEADERS cuda.h HINTS ${GPURUN_CUPTI_HEADERS} ${roots}
  PATH_SUFFIXES include targets/x86_64-linux/include NO_CMAKE_FIND_ROOT_PATH)

enable_language(ASM)
add_library(gpurun_tracer_image STATIC image.S)

# A toolkit may be older than CUDA 11, or installed only in part.
if(GPURUN_TRACER AND GPURUN_CUPTI_HEADERS AND GPURUN_CUDA_HEADERS)
  try_compile(can_trace SOURCE_FROM_CONTENT check.cpp
    "#include <cupti_activity.h>\nCUpti_ActivityMemcpyPtoP copy;\nint main() {}\n"
    CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${GPURUN_CUPTI_HEADERS};${GPURUN_CUDA_HEADERS}" NO_CACHE)
endif()
if(NOT can_trace)
  message(WARNING "The tracer is left out, so --profile will be refused. "
    "To have it, install the CUDA Toolkit, 11 or later, or name its folder in CUDAToolkit_ROOT.")
  target_compile_definitions(gpurun_settings INTERFACE GPURUN_WITHOUT_TRACER)
  return()
endif()

# It links with neither libstdc++ nor libc, so it asks for no version of them and loads on any
# node. Before glibc 2.34, dlopen and threads had libraries of their own.
add_library(gpurun_tracer MODULE activities.cpp cupti.cpp record_pipe.cpp tracer.cpp)
target_include_directories(gpurun_tracer PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(gpurun_tracer SYSTEM PRIVATE ${GPURUN_CUPTI_HEADERS} ${GPURUN_CUDA_HEADERS})
target_compile_options(gpurun_tracer PRIVATE -O2 -Wall -Wextra -Wconversion -Wshadow
  -Wno-sign-conversion -Wno-missing-field-initializers $<$<BOOL:${GPURUN_WERROR}>:-Werror>
  -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-stack-protector -fvisibility=hidden
  -U_FORTIFY_SOURCE $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},aarch64>:-mno-outline-atomics>)
target_link_options(gpurun_tracer PRIVATE -nostdlib -s -Wl,-z,nodelete)
target_link_libraries(gpurun_tracer PRIVATE -Wl,--no-as-needed -l:libdl.so.2 -l:libpthread.so.0)
set_target_properties(gpurun_tracer PROPERTIES UNITY_BUILD OFF)

set(tracer ${CMAKE_CURRENT_BINARY_DIR}/libgpurun_tracer.so)
set_source_files_properties(image.S PROPERTIES
  COMPILE_DEFINITIONS TRACER="${tracer}" OBJECT_DEPENDS ${tracer})
add_dependencies(gpurun_tracer_image gpurun_tracer)
