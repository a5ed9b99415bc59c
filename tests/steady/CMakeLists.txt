set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testing/fixes)

foreach(name cuda_host_work cuda_serial_copies cuda_small_kernels)
  add_cuda_program(${name} programs/${name}.cu)
endforeach()
