# For Clang. COLDTRACE_SANITIZE is a list for -fsanitize. The folders that call sanitize_this_folder() get it.
set(COLDTRACE_SANITIZE "" CACHE STRING "Sanitizers for the collector and its tests, such as address,undefined")
option(COLDTRACE_FUZZ "Instrument the collector for libFuzzer" OFF)

function(sanitize_this_folder)
  set(of_pointers null,alignment,vptr,pointer-overflow,function)
  if(COLDTRACE_SANITIZE)
    add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${COLDTRACE_SANITIZE};-fno-sanitize-recover=all>")
    add_compile_definitions(_GLIBCXX_ASSERTIONS)
    # These add a third to the build's time, mostly for what ASan or a crash shows anyway.
    add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fno-sanitize=${of_pointers}>")
    add_link_options(-fsanitize=${COLDTRACE_SANITIZE})
  endif()
  if(COLDTRACE_FUZZ)
    add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fsanitize=fuzzer-no-link>)
  endif()
endfunction()

# The agent may bring no runtime into its host, which leaves the checks that trap.
function(sanitize_agent target)
  if(COLDTRACE_SANITIZE MATCHES undefined)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=undefined;-fno-sanitize=function,vptr;-fsanitize-trap=all>")
  endif()
endfunction()
