set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testing)

add_executable(dump_trace tools/dump_trace.cc)
target_link_libraries(dump_trace PRIVATE coldtrace_trace nlohmann_json::nlohmann_json)

if(COLDTRACE_HAS_CUDA)
  add_subdirectory(cases)
  add_cuda_program(bench_launches bench/launches.cu)
endif()
