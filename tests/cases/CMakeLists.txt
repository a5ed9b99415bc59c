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

add_library(old_driver_mask SHARED old_driver_mask.cc)
target_link_options(old_driver_mask PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/old_driver_mask.map)
set_target_properties(old_driver_mask PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_executable(cubin_layouts cubin_layouts.cc ${PROJECT_SOURCE_DIR}/agent/code/cubin.cc
  ${PROJECT_SOURCE_DIR}/agent/code/fat_binary.cc)
target_link_libraries(cubin_layouts PRIVATE cuda_headers static_zstd ${CMAKE_DL_LIBS})

add_cuda_program(over_aligned over_aligned.cu ARCH -gencode=arch=compute_80,code=sm_80)
target_compile_options(over_aligned PRIVATE -gencode=arch=compute_90,code=sm_90)

# As the toolkits of older drivers pack their code. Before 12.8, that is the only way.
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
  set(with_lz4 --compress-mode=speed)
endif()
add_cuda_program(gather_lz4 gather.cu)
target_compile_options(gather_lz4 PRIVATE ${with_lz4} -Xfatbin=-compress-all)
target_link_libraries(gather_lz4 PRIVATE ${COLDTRACE_DRIVER_STUB})
set_target_properties(gather_lz4 PROPERTIES SKIP_BUILD_RPATH ON)

# conda-forge's cudatoolkit 11.8 has this file.
set(COLDTRACE_CUDA_11_RUNTIME "" CACHE FILEPATH "libcudart.so.11.0, for the cases that run on it")
if(COLDTRACE_CUDA_11_RUNTIME)
  file(COPY ${COLDTRACE_CUDA_11_RUNTIME} DESTINATION ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} FOLLOW_SYMLINK_CHAIN)
  foreach(name first_call gather)
    add_cuda_program(${name}_cuda_11 ${name}.cu cuda_11_launches.cu)
    target_compile_options(${name}_cuda_11 PRIVATE ${with_lz4} -Xfatbin=-compress-all)
    target_link_libraries(${name}_cuda_11 PRIVATE ${COLDTRACE_CUDA_11_RUNTIME} ${COLDTRACE_DRIVER_STUB})
    set_target_properties(${name}_cuda_11 PROPERTIES CUDA_RUNTIME_LIBRARY None BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
  endforeach()
endif()
