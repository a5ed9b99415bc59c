# The toolchain of scripts/package: conda-forge's g++, which builds against glibc 2.28. The other libraries'
# headers and static archives are still Debian's, and use nothing newer.
cmake_path(SET toolchain NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../build/toolchain)
set(CMAKE_C_COMPILER ${toolchain}/bin/x86_64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${toolchain}/bin/x86_64-conda-linux-gnu-g++)
set(CMAKE_ASM_COMPILER ${CMAKE_C_COMPILER})
set(CMAKE_LIBRARY_ARCHITECTURE x86_64-linux-gnu)
set(CMAKE_LIBRARY_PATH /usr/lib/x86_64-linux-gnu)
set(CMAKE_PREFIX_PATH /usr/lib/x86_64-linux-gnu/cmake /usr/share/cmake)

# Only these of Debian's headers may be seen. Its glibc's would announce functions that 2.28 lacks.
foreach(name boost CL CLI catch2 dwarf.h elfutils fmt gelf.h google libelf.h nlohmann spdlog sqlite3.h zconf.h zlib.h
    zstd.h zstd_errors.h)
  file(CREATE_LINK /usr/include/${name} ${toolchain}/x86_64-conda-linux-gnu/sysroot/usr/include/${name} SYMBOLIC)
endforeach()
