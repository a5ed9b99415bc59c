cmake_minimum_required(VERSION 3.25)
project(coldtrace VERSION 0.1.0 LANGUAGES C CXX ASM)

option(COLDTRACE_REQUIRE_CUDA "Fail if the CUDA sources cannot be built" OFF)
option(COLDTRACE_WERROR "Treat compiler warnings as errors" OFF)
# Most of the time to compile or lint a file goes to its headers.
option(COLDTRACE_UNITY "Compile the collector and the unit tests in batches of files" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16 CACHE STRING "Files in a batch; 0, a whole folder, builds soonest from scratch")
set(COLDTRACE_BULK_FLAGS "" CACHE STRING "More compiler flags for the collector and the unit tests")
option(BUILD_TESTING "Build the tests" ON)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  message(FATAL_ERROR "coldtrace builds only for Linux on x86-64 or aarch64.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The build tree has the installed layout, because the agent finds the collector relative to itself.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# A wheel has it too: pip puts these two folders at an environment's bin/ and at its root.
if(SKBUILD)
  set(COLDTRACE_BIN_DIR ${SKBUILD_SCRIPTS_DIR})
  set(COLDTRACE_DATA_DIR ${SKBUILD_DATA_DIR}/)
else()
  set(COLDTRACE_BIN_DIR bin)
  set(COLDTRACE_DATA_DIR "")
endif()

include_directories(${PROJECT_SOURCE_DIR})
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)  # GCC 12 raises it falsely in std::string
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-deprecated-declarations>)  # inside libstdc++ 12
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  # With a signed char, text is read as on x86-64. The notes on the ABI are about GCC 10 and older.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fsigned-char;-Wno-psabi>")
endif()
if(COLDTRACE_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Werror>)
endif()

include(CheckSymbolExists)
set(CMAKE_REQUIRED_DEFINITIONS -D_GNU_SOURCE)
check_symbol_exists(close_range unistd.h COLDTRACE_GLIBC_IS_RECENT)
unset(CMAKE_REQUIRED_DEFINITIONS)
if(NOT COLDTRACE_GLIBC_IS_RECENT)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-include${PROJECT_SOURCE_DIR}/common/old_glibc.h>")
  link_libraries(dl pthread)
  # cmake/Portable.cmake chooses what is seen of that folder, so no dependency may add it.
  list(APPEND CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES /usr/include)
endif()

include(cmake/Cuda.cmake)
include(cmake/Dependencies.cmake)
include(cmake/OpenCl.cmake)
include(cmake/Sanitizers.cmake)

add_subdirectory(proto)
add_subdirectory(agent)
add_subdirectory(viewer)
add_subdirectory(collector)
if(NOT CMAKE_TOOLCHAIN_FILE AND NOT SKBUILD)
  add_subdirectory(demo)
endif()
include(cmake/Packages.cmake)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
