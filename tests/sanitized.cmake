# The end-to-end tests that run under sanitizers, which are too slow for the rest. conftest.py fails a
# test in which any process makes a sanitizer's report.

function(add_sanitized name file)
  list(JOIN ARGN " or " chosen)
  add_pytest(${name} tests/${file} "not gpu" end-to-end -k "${chosen}")
endfunction()

add_sanitized(record cli/test_record.py process_tree sigterm)
add_sanitized(host_causes agent/test_host_causes.py preemptor rival)
set_tests_properties(host_causes PROPERTIES RUN_SERIAL ON)
add_sanitized(serve cli/test_serve.py logs_a_finding http no_agent disk_budget)
add_sanitized(hangs agent/test_hangs.py serve_names rank_that_the_other several_ranks)
if(COLDTRACE_SANITIZE STREQUAL thread)
  return()
endif()

add_sanitized(finds fuzz/test_finds.py test_)
add_sanitized(jobs jobs/test_jobs.py lacking skip-in-pair constructed)
add_sanitized(agent_rules agent/test_agent_rules.py record)
add_sanitized(collector_faults agent/test_collector_faults.py garbage)
add_sanitized(report cli/test_report.py test_)
add_sanitized(verdicts cases/test_verdicts.py A3-updated A4-view A6-graph F5 F7 H1-copy S6 W1)
add_sanitized(export cli/test_export.py stay_text timelines)
add_sanitized(damaged_files cli/test_damaged_files.py damaged_block pages_multiply)
