set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testing/cases)

foreach(name busy_device copy_then_graph faulting first_call first_use gather hang harmless_offsets healthy_loop
    launch_forms managed_new memory_kinds rival soak troubled_loop)
  add_cuda_program(${name} ${name}.cu)
endforeach()

add_cuda_program(ptx_only ptx_only.cu ARCH -gencode=arch=compute_75,code=compute_75)
add_cuda_program(device_runtime ptx_only.cu)
set_target_properties(ptx_only device_runtime PROPERTIES CUDA_SEPARABLE_COMPILATION ON)

# The same launches through the shared runtime and the per-thread-stream entry points.
add_cuda_program(launch_forms_shared launch_forms.cu)
set_target_properties(launch_forms_shared PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
target_compile_options(launch_forms_shared PRIVATE --default-stream=per-thread)

foreach(name gather launch_forms launch_forms_shared memory_kinds)
  target_link_libraries(${name} PRIVATE ${COLDTRACE_DRIVER_STUB})
  set_target_properties(${name} PROPERTIES SKIP_BUILD_RPATH ON)  # or it would load the stub
endforeach()
