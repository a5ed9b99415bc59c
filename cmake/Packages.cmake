# What is installed beside the two binaries, and the tarball and .deb that hold it all.

install(DIRECTORY deploy/ DESTINATION share/coldtrace)
install(FILES docs/coldtrace.1 DESTINATION share/man/man1)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/coldtrace)
install(DIRECTORY docs DESTINATION share/doc/coldtrace PATTERN coldtrace.1 EXCLUDE)
if(NOT CMAKE_CROSSCOMPILING)
  set(completion ${PROJECT_BINARY_DIR}/share/completion)
  add_custom_command(OUTPUT ${completion}.bash ${completion}.fish DEPENDS coldtrace
    COMMAND coldtrace completion bash > ${completion}.bash
    COMMAND coldtrace completion fish > ${completion}.fish)
  add_custom_target(completions ALL DEPENDS ${completion}.bash)
  install(FILES ${completion}.bash DESTINATION share/bash-completion/completions RENAME coldtrace)
  install(FILES ${completion}.fish DESTINATION share/fish/vendor_completions.d RENAME coldtrace.fish)
endif()
# The notices of the libraries that are linked in. The viewer's are in its page.
foreach(package libboost-dev libbz2-dev libcli11-dev libdw-dev libfmt-dev liblzma-dev libprotobuf-dev libspdlog-dev
    libsqlite3-dev libutfcpp-dev libzstd-dev nlohmann-json3-dev zlib1g-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION ${COLDTRACE_DATA_DIR}share/doc/coldtrace/notices
    RENAME ${package} OPTIONAL COMPONENT Programs)
endforeach()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} coldtrace Unspecified / ${PROJECT_BINARY_DIR} coldtrace Programs /)  # all but the demos
set(CPACK_PACKAGE_FILE_NAME coldtrace-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "latency tracer for CUDA and OpenCL programs")
set(CPACK_PACKAGE_DESCRIPTION "Finds first-call stalls, spikes and misaligned pointers in an unmodified
program, and gives the cause, the cost and the fix of each.")
set(CPACK_PACKAGE_CONTACT "coldtrace <coldtrace@localhost>" CACHE STRING "The .deb's maintainer")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
if(COLDTRACE_GLIBC_IS_RECENT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
else()
  # dpkg-shlibdeps would go by this machine's glibc.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.28), libgcc-s1 | libgcc1")
endif()
include(CPack)
