set(CMAKE_UNITY_BUILD ${COLDTRACE_UNITY})
sanitize_this_folder()

# Only scripts/fuzz and scripts/sanitize build it, with Clang.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(fuzzer EXCLUDE_FROM_ALL ${sources} ${PROJECT_SOURCE_DIR}/agent/plan/plan_file.cc)
target_link_libraries(fuzzer PRIVATE
  coldtrace_ingest coldtrace_trace coldtrace_import coldtrace_view Threads::Threads)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
