set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testing)

add_executable(dump_trace tools/dump_trace.cc)
target_link_libraries(dump_trace PRIVATE coldtrace_trace nlohmann_json::nlohmann_json)
foreach(tool construct_job split_hosts)
  add_executable(${tool} tools/${tool}.cc)
  target_link_libraries(${tool} PRIVATE coldtrace_trace)
endforeach()

add_subdirectory(unit)
# scripts/test-aarch64 runs these, and nothing else.
if(CMAKE_CROSSCOMPILING)
  if(COLDTRACE_HAS_CUDA)
    add_subdirectory(agent)
  endif()
  return()
endif()
add_subdirectory(bench)
add_subdirectory(fuzz)
if(OpenCL_FOUND)
  add_subdirectory(opencl)
endif()
if(COLDTRACE_HAS_CUDA)
  add_subdirectory(agent)
  add_subdirectory(cases)
  add_subdirectory(fixes)
  add_subdirectory(steady)
  add_subdirectory(real)
  # Their recordings are kept, so they have lines, and no path of the machine that built them.
  foreach(name sleeps_in_loop stops_stepping)
    target_compile_options(${name} PRIVATE -g -fdebug-prefix-map=${PROJECT_SOURCE_DIR}/=)
  endforeach()
endif()

# End-to-end tests. Each file is one test, and one more with the label gpu if it has such tests.
find_program(COLDTRACE_PYTEST NAMES pytest-3 pytest REQUIRED)
function(add_pytest name file marks label)
  add_test(NAME ${name} COMMAND ${COLDTRACE_PYTEST} -q -m ${marks} ${file} ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 900
    ENVIRONMENT "COLDTRACE_TREE=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1;COLDTRACE_SANITIZE=${COLDTRACE_SANITIZE}")
endfunction()

if(COLDTRACE_SANITIZE)
  include(sanitized.cmake)
  return()
endif()

file(GLOB suites CONFIGURE_DEPENDS */test_*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${suites})
foreach(file IN LISTS suites)
  cmake_path(GET file STEM name)
  string(REPLACE "test_" "" name ${name})
  file(STRINGS ${file} only_on_gpu REGEX "^pytestmark = pytest.mark.gpu")
  if(NOT only_on_gpu)
    add_pytest(${name} ${file} "not gpu" end-to-end)
  endif()
  file(STRINGS ${file} on_gpu REGEX "mark\\.gpu|^def test_.*[( ](driver|vendor)[,)]")
  if(on_gpu)
    add_pytest(${name}.gpu ${file} gpu gpu)
    set_tests_properties(${name}.gpu PROPERTIES RUN_SERIAL ON)
  endif()
endforeach()
# It keeps every core busy, which would be a preemptor to the tests that plant their own.
set_tests_properties(injection PROPERTIES RUN_SERIAL ON)
# Its device is the CPU, which it must not share with other tests.
set_tests_properties(opencl PROPERTIES RUN_SERIAL ON)
# It plants a preemptor, and another test on that core would be a second one.
set_tests_properties(host_causes PROPERTIES RUN_SERIAL ON)
# The longest starts first, so that it does not end up running alone.
set_tests_properties(serve PROPERTIES COST 100)

add_test(NAME viewer COMMAND npm test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/viewer)
set_tests_properties(viewer PROPERTIES LABELS end-to-end TIMEOUT 900 ENVIRONMENT COLDTRACE_TREE=${PROJECT_BINARY_DIR})
# Debian 12's Node.js can build the viewer, but is too old to drive a browser.
set_tests_properties(viewer PROPERTIES SKIP_REGULAR_EXPRESSION "Playwright requires Node.js")
