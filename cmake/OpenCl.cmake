# Only the demo and the tests need OpenCL to build. They take the distribution's loader, not the CUDA
# Toolkit's, which is older.
find_path(OpenCL_INCLUDE_DIR CL/cl.h)
find_library(OpenCL_LIBRARY OpenCL)
find_package(OpenCL)

function(add_opencl_program name source)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -g)
  target_link_libraries(${name} PRIVATE OpenCL::OpenCL Threads::Threads)
endfunction()
