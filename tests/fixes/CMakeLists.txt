set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testing/fixes)

foreach(name cold_starts driver_stalls host_stalls long_kernel offsets)
  add_cuda_program(${name} programs/${name}.cu)
endforeach()
add_cuda_program(long_kernel_ptx programs/long_kernel.cu ARCH -gencode=arch=compute_75,code=compute_75)

foreach(name cuda_pinned_staging cuda_pool_release thrust_temporaries)
  add_cuda_program(${name} ../reported/${name}.cu)
endforeach()
