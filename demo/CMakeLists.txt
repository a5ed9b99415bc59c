add_cuda_program(coldtrace-demo demo.cu)
install(TARGETS coldtrace-demo RUNTIME DESTINATION bin)
