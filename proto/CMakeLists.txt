set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/proto/trace.pb.cc ${generated}/proto/trace.pb.h
  COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR} --cpp_out=${generated} ${CMAKE_CURRENT_SOURCE_DIR}/trace.proto
  DEPENDS trace.proto)
add_library(coldtrace_proto STATIC ${generated}/proto/trace.pb.cc)
target_include_directories(coldtrace_proto SYSTEM PUBLIC ${generated})
target_compile_options(coldtrace_proto PRIVATE -w)
target_link_libraries(coldtrace_proto PUBLIC protobuf::libprotobuf-lite)
