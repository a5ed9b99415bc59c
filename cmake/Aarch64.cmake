# The toolchain of scripts/cross-build: Debian's cross compiler, and its Arm libraries, unpacked in one folder.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_ASM_COMPILER ${CMAKE_C_COMPILER})

cmake_path(SET system NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../build/aarch64/root)
set(CMAKE_FIND_ROOT_PATH ${system})
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
# Headers are the same for both processors, so this machine's serve.
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE NEVER)
file(GLOB Boost_DIR /usr/lib/*/cmake/Boost-*)
