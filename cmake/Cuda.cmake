# Sets COLDTRACE_HAS_CUDA. With it come the target cuda_headers and, in a native build, the function add_cuda_program.

find_program(COLDTRACE_NVCC nvcc
  HINTS $ENV{CUDA_HOME}/bin $ENV{CUDA_PATH}/bin /usr/local/cuda/bin /opt/cuda/bin)
set(COLDTRACE_HAS_CUDA OFF)
if(COLDTRACE_NVCC)
  file(REAL_PATH ${COLDTRACE_NVCC} nvcc)
  cmake_path(GET nvcc PARENT_PATH toolkit)
  cmake_path(GET toolkit PARENT_PATH toolkit)
  find_path(COLDTRACE_CUDA_INCLUDE cuda.h HINTS ${toolkit}/include)
  find_path(COLDTRACE_CUPTI_INCLUDE cupti.h HINTS ${toolkit}/include ${toolkit}/extras/CUPTI/include)
  if(COLDTRACE_CUDA_INCLUDE AND COLDTRACE_CUPTI_INCLUDE)
    file(STRINGS ${COLDTRACE_CUDA_INCLUDE}/cuda.h version REGEX "^#define CUDA_VERSION ")
    string(REGEX MATCH "[0-9]+" version "${version}")
    if(version GREATER_EQUAL 12040)
      set(COLDTRACE_HAS_CUDA ON)
    endif()
  endif()
endif()

if(NOT COLDTRACE_HAS_CUDA)
  set(advice "No CUDA Toolkit 12.4 or later was found, so this build reads traces but records only at level "
             "light. For device times, install NVIDIA's cuda-toolkit package (it holds nvcc and CUPTI), or "
             "set CUDA_HOME, and build again.")
  if(COLDTRACE_REQUIRE_CUDA)
    message(FATAL_ERROR ${advice})
  endif()
  message(WARNING ${advice})
  return()
endif()

add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${COLDTRACE_CUDA_INCLUDE} ${COLDTRACE_CUPTI_INCLUDE})

# The agent needs only the headers, which are the same for every processor.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

set(CMAKE_CUDA_COMPILER ${nvcc})
set(CMAKE_CUDA_ARCHITECTURES OFF)
set(CMAKE_CUDA_STANDARD 17)
enable_language(CUDA)
find_library(COLDTRACE_DRIVER_STUB cuda HINTS ${toolkit}/lib64/stubs ${toolkit}/lib/stubs REQUIRED)

# Machine code for every GPU, so that no launch is compiled by accident.
set(COLDTRACE_CUDA_ARCH all-major CACHE STRING "nvcc's -arch for the demo and the tests")

# With lines, so that reports have places.
function(add_cuda_program name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "ARCH" "")
  if(NOT given_ARCH)
    set(given_ARCH -arch=${COLDTRACE_CUDA_ARCH})
  endif()
  add_executable(${name} ${given_UNPARSED_ARGUMENTS})
  target_compile_options(${name} PRIVATE -g ${given_ARCH} -Wno-deprecated-gpu-targets
    -Xcompiler=-fdebug-prefix-map=${PROJECT_SOURCE_DIR}/=)
  string(REPLACE "," "$<COMMA>" escaped ${given_ARCH})
  target_link_options(${name} PRIVATE $<DEVICE_LINK:${escaped}>)
endfunction()
