sanitize_this_folder()
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
foreach(schema trace perfetto plan otlp)
  add_custom_command(
    OUTPUT ${generated}/proto/${schema}.pb.cc ${generated}/proto/${schema}.pb.h
    COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR} --cpp_out=${generated} ${CMAKE_CURRENT_SOURCE_DIR}/${schema}.proto
    DEPENDS ${schema}.proto)
endforeach()
add_library(coldtrace_proto STATIC
  ${generated}/proto/trace.pb.cc ${generated}/proto/perfetto.pb.cc ${generated}/proto/plan.pb.cc
  ${generated}/proto/otlp.pb.cc)
target_include_directories(coldtrace_proto SYSTEM PUBLIC ${generated})
target_compile_options(coldtrace_proto PRIVATE -w)
target_link_libraries(coldtrace_proto PUBLIC protobuf::libprotobuf-lite)
