# The collector's libraries, linked statically so that an installed tree needs none of their packages.

find_package(Threads REQUIRED)
set(Protobuf_USE_STATIC_LIBS ON)
find_package(Protobuf REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)  # headers only
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

function(add_static_dependency name)
  add_library(${name} INTERFACE)
  foreach(library IN LISTS ARGN)
    find_library(COLDTRACE_STATIC_${library} lib${library}.a REQUIRED)
    target_link_libraries(${name} INTERFACE ${COLDTRACE_STATIC_${library}})
  endforeach()
endfunction()

add_static_dependency(static_zstd zstd)
add_static_dependency(static_zlib z)
add_static_dependency(static_sqlite sqlite3)
add_static_dependency(static_libdw dw elf z zstd lzma bz2)
target_link_libraries(static_libdw INTERFACE pthread ${CMAKE_DL_LIBS})

# The archives of elfutils 0.192, as in Debian 13, lack some of their own functions.
get_target_property(CMAKE_REQUIRED_LIBRARIES static_libdw INTERFACE_LINK_LIBRARIES)
check_symbol_exists(dwarf_end elfutils/libdw.h COLDTRACE_LIBDW_ARCHIVE_LINKS)
unset(CMAKE_REQUIRED_LIBRARIES)
if(COLDTRACE_LIBDW_ARCHIVE_LINKS)
  add_library(elfutils ALIAS static_libdw)
else()
  add_library(elfutils INTERFACE)
  target_link_libraries(elfutils INTERFACE dw elf)
endif()

find_path(COLDTRACE_UTFCPP_INCLUDE utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
add_library(header_only_utfcpp INTERFACE)
target_include_directories(header_only_utfcpp SYSTEM INTERFACE ${COLDTRACE_UTFCPP_INCLUDE})

# Distributions ship no static archives of these two.
find_path(COLDTRACE_SPDLOG_INCLUDE spdlog/spdlog.h REQUIRED)
add_library(header_only_spdlog INTERFACE)
target_compile_definitions(header_only_spdlog INTERFACE SPDLOG_FMT_EXTERNAL FMT_HEADER_ONLY)
