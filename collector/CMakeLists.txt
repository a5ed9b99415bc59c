set(CMAKE_UNITY_BUILD ${COLDTRACE_UNITY})
add_compile_options(${COLDTRACE_BULK_FLAGS})
sanitize_this_folder()

# One target a folder, so that a dependency against the design fails to link.
function(add_collector_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/(x86_64|aarch64)/")
  file(GLOB processor_sources CONFIGURE_DEPENDS ${folder}/${CMAKE_SYSTEM_PROCESSOR}/*.cc)
  add_library(coldtrace_${folder} STATIC ${sources} ${processor_sources})
  target_link_libraries(coldtrace_${folder} ${ARGN})
endfunction()

add_collector_library(events PUBLIC)
add_collector_library(host PUBLIC coldtrace_events PRIVATE elfutils Threads::Threads ${CMAKE_DL_LIBS})
add_collector_library(ingest PUBLIC coldtrace_host PRIVATE elfutils Threads::Threads)
add_collector_library(trace PUBLIC coldtrace_events PRIVATE coldtrace_proto static_zstd)
add_collector_library(sqlite PUBLIC static_sqlite ${CMAKE_DL_LIBS})
add_collector_library(import PUBLIC coldtrace_events PRIVATE
  coldtrace_sqlite static_zlib static_zstd nlohmann_json::nlohmann_json header_only_utfcpp)
add_collector_library(export PUBLIC coldtrace_events PRIVATE coldtrace_sqlite coldtrace_proto)
add_collector_library(frameworks PUBLIC coldtrace_events)

# The stages of the analysis. Each may use those that it names, and no later one.
function(add_analysis_stage folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS analysis/${folder}/*.cc)
  add_library(coldtrace_${folder} STATIC ${sources})
  list(TRANSFORM ARGN PREPEND coldtrace_)
  target_link_libraries(coldtrace_${folder} PUBLIC ${ARGN})
  target_compile_options(coldtrace_${folder} PRIVATE -fwrapv)
endfunction()
add_analysis_stage(stats events)
add_analysis_stage(model stats)
add_analysis_stage(timeline model frameworks)
add_analysis_stage(attribution timeline)
add_analysis_stage(units model)
add_analysis_stage(budget attribution units)
add_analysis_stage(detectors budget)
add_analysis_stage(alignment timeline)
add_analysis_stage(progress units frameworks)
add_analysis_stage(job model frameworks)
add_library(coldtrace_analysis STATIC analysis/analysis.cc analysis/process_analysis.cc)
target_link_libraries(coldtrace_analysis PUBLIC coldtrace_detectors coldtrace_alignment coldtrace_progress coldtrace_job)
add_collector_library(report PUBLIC coldtrace_analysis PRIVATE
  nlohmann_json::nlohmann_json header_only_spdlog header_only_utfcpp)
add_collector_library(view PUBLIC coldtrace_report PRIVATE coldtrace_viewer nlohmann_json::nlohmann_json Boost::boost)
# Each time is bounded, but a damaged trace can hold any number of calls that last for years. Their sum
# then means nothing, and must still be defined.
target_compile_options(coldtrace_analysis PRIVATE -fwrapv)
target_compile_options(coldtrace_report PRIVATE -fwrapv)
target_compile_options(coldtrace_view PRIVATE -fwrapv)
add_collector_library(otlp PUBLIC coldtrace_report PRIVATE coldtrace_proto Boost::boost Threads::Threads)
add_collector_library(attach PUBLIC coldtrace_ingest)
add_collector_library(startup PUBLIC coldtrace_attach coldtrace_frameworks PRIVATE coldtrace_proto Threads::Threads)
add_collector_library(fix PUBLIC coldtrace_report coldtrace_host PRIVATE
  Boost::boost nlohmann_json::nlohmann_json header_only_spdlog)
add_collector_library(serve PUBLIC coldtrace_ingest coldtrace_trace coldtrace_view PRIVATE Boost::boost)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(coldtrace ${cli_sources})
# Their libraries are slow to optimise, and do little work.
set_source_files_properties(cli/main.cc otlp/http_post.cc serve/http_server.cc PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(coldtrace PRIVATE
  COLDTRACE_VERSION="${PROJECT_VERSION}" COLDTRACE_HAS_CUDA=$<BOOL:${COLDTRACE_HAS_CUDA}>)
target_link_libraries(coldtrace PRIVATE
  coldtrace_startup coldtrace_fix coldtrace_serve coldtrace_import coldtrace_export coldtrace_otlp
  Boost::boost CLI11::CLI11 header_only_spdlog
  ${CMAKE_DL_LIBS})
target_link_options(coldtrace PRIVATE -static-libstdc++ LINKER:--gc-sections)
install(TARGETS coldtrace RUNTIME DESTINATION ${COLDTRACE_BIN_DIR} COMPONENT Programs)
configure_file(export/to_parquet.py ${PROJECT_BINARY_DIR}/share/coldtrace/to_parquet.py COPYONLY)
install(FILES export/to_parquet.py DESTINATION ${COLDTRACE_DATA_DIR}share/coldtrace COMPONENT Programs)
