# Builds the agent for aarch64 with Debian's cross compiler; `deploy/setup.sh --arm` uses it.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

# Archives come from the arm64 packages that deploy/lib.sh unpacks here, and from nowhere else.
cmake_path(SET arm_root NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../build/aarch64-root")
set(CMAKE_FIND_ROOT_PATH "${arm_root}")
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES
  "${arm_root}/usr/include" "${arm_root}/usr/include/aarch64-linux-gnu")
# This replaces the presets' choice of mold, which the cross compiler does not find.
set(CMAKE_EXE_LINKER_FLAGS "-L\"${arm_root}/usr/lib/aarch64-linux-gnu\"")

# Header-only libraries, such as Boost, are this machine's own.
set(CMAKE_PREFIX_PATH "/usr/lib/${CMAKE_HOST_SYSTEM_PROCESSOR}-linux-gnu/cmake")
