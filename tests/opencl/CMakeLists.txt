set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testing/opencl)
foreach(name enqueue_cost loops own_view)
  add_opencl_program(opencl_${name} ${name}.cc)
  set_target_properties(opencl_${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()

add_library(plugin SHARED plugin.cc)
set_target_properties(plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_link_libraries(plugin PRIVATE OpenCL::OpenCL)
