set(CMAKE_UNITY_BUILD ${COLDTRACE_UNITY})
add_compile_options(${COLDTRACE_BULK_FLAGS})
sanitize_this_folder()

find_package(Catch2 REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(unit_tests ${sources} ${PROJECT_SOURCE_DIR}/agent/calls.cc
  ${PROJECT_SOURCE_DIR}/agent/recorder/argument_scan.cc ${PROJECT_SOURCE_DIR}/agent/recorder/fast_clock.cc
  ${PROJECT_SOURCE_DIR}/agent/recorder/large_struct.cc ${PROJECT_SOURCE_DIR}/agent/recorder/stack_budget.cc)
target_link_libraries(unit_tests PRIVATE coldtrace_serve coldtrace_otlp coldtrace_proto Catch2::Catch2WithMain Threads::Threads)

if(COLDTRACE_SANITIZE STREQUAL thread)
  add_executable(thread_tests backlog_test.cc ring_test.cc)
  target_link_libraries(thread_tests PRIVATE coldtrace_ingest Catch2::Catch2WithMain Threads::Threads)
  add_test(NAME unit.threads COMMAND thread_tests "real threads*")
  return()
endif()

file(GLOB suites CONFIGURE_DEPENDS *_test.cc)
if(COLDTRACE_SANITIZE)
  set(skipped "~[long]")
endif()
foreach(file IN LISTS suites)
  cmake_path(GET file STEM name)
  string(REPLACE "_test" "" subject ${name})
  add_test(NAME unit.${subject} COMMAND unit_tests --filenames-as-tags "[#${name}]${skipped}")
  set_tests_properties(unit.${subject} PROPERTIES LABELS unit FAIL_REGULAR_EXPRESSION "No tests ran")
endforeach()
