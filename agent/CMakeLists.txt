include(wrapped_symbols.cmake)

add_library(coldtrace_agent SHARED
  agent.cc background_thread.cc calls.cc driver.cc environment.cc gap_sampler.cc lifecycle.cc own_threads.cc process_guards.cc
  session.cc standard_error.cc
  code/callers_code.cc code/cubin.cc code/fat_binary.cc code/kernel_origins.cc code/layout_index.cc
  late/attachment.cc late/drain_probe.cc late/survey.cc
  link/collector_link.cc link/control_socket.cc link/sockets.cc link/spawn.cc
  nvtx/labels.cc nvtx/losses.cc nvtx/pushed_ranges.cc nvtx/ranges.cc nvtx/spans.cc nvtx/started_ranges.cc nvtx/units.cc
  opencl/commands.cc opencl/entry_points.cc opencl/kernels.cc opencl/queues.cc opencl/runtime.cc opencl/source.cc
  plan/binaries.cc plan/contexts.cc plan/identity.cc plan/notes.cc plan/plan.cc plan/plan_driver.cc plan/plan_file.cc
  plan/planned_code.cc plan/turns.cc plan/variables.cc plan/worker.cc
  python/collections.cc python/frames.cc python/gil.cc python/hooks.cc python/shutdown.cc python/threads.cc
  recorder/allocations.cc recorder/argument_scan.cc recorder/copies.cc recorder/definitions.cc recorder/fast_clock.cc
  recorder/graphs.cc recorder/kernels.cc recorder/large_struct.cc recorder/region.cc
  recorder/stack_budget.cc recorder/stack_limit.cc
  recorder/stacks.cc recorder/this_thread.cc recorder/thread_recorder.cc
  sampler/children.cc sampler/descriptors.cc sampler/newest_thread.cc sampler/sampler.cc
  sampler/sampled_stack.cc sampler/thread_dumps.cc sampler/thread_sampler.cc sampler/thread_state.cc
  timing/event_pool.cc timing/launch_timer.cc timing/stream_rules.cc
  wrap/driver_hooks.cc wrap/library_loads.cc wrap/light_source.cc wrap/loader.cc wrap/routes.cc
  wrap/thunks.cc)
file(GLOB processor_sources CONFIGURE_DEPENDS ${CMAKE_SYSTEM_PROCESSOR}/*.cc ${CMAKE_SYSTEM_PROCESSOR}/*.S)
target_sources(coldtrace_agent PRIVATE ${processor_sources})
target_include_directories(coldtrace_agent PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

if(COLDTRACE_HAS_CUDA)
  target_sources(coldtrace_agent PRIVATE
    cupti/activity.cc cupti/callbacks.cc cupti/imports.cc cupti/library.cc cupti/records.cc cupti/removal.cc
    cupti/source.cc cupti/spared_memory.cc nvtx/collectives.cc nvtx/injection.cc nvtx/nccl.cc)
  target_link_libraries(coldtrace_agent PRIVATE cuda_headers)
else()
  target_sources(coldtrace_agent PRIVATE cupti/absent.cc)
endif()

set_target_properties(coldtrace_agent PROPERTIES
  OUTPUT_NAME coldtrace
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  INTERPROCEDURAL_OPTIMIZATION_RELEASE ON
  LINK_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
target_compile_definitions(coldtrace_agent PRIVATE COLDTRACE_LIB_TO_BIN="../bin")
target_compile_options(coldtrace_agent PRIVATE
  $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -fno-rtti -fno-plt -ftls-model=initial-exec>)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(coldtrace_agent PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-mprfchw>)
endif()
# Bound at load and never unloaded: a callback must not enter the loader, nor outlive its code.
# Unused parts of libstdc++ would need a newer glibc.
target_link_options(coldtrace_agent PRIVATE
  -static-libstdc++ -shared-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map
  LINKER:-Bsymbolic,--as-needed,--gc-sections,--no-undefined,-z,now,-z,nodelete)
sanitize_agent(coldtrace_agent)
install(TARGETS coldtrace_agent LIBRARY DESTINATION ${COLDTRACE_DATA_DIR}lib COMPONENT Programs)
