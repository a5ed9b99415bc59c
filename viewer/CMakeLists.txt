find_program(COLDTRACE_NPM npm REQUIRED)
set(installed ${CMAKE_CURRENT_SOURCE_DIR}/node_modules/.package-lock.json)
add_custom_command(
  OUTPUT ${installed}
  # Another build tree may have done it.
  COMMAND test ${installed} -nt package-lock.json ||
          ${COLDTRACE_NPM} ci --ignore-scripts --no-audit --no-fund --loglevel=error
  DEPENDS package-lock.json
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
set(page ${CMAKE_CURRENT_BINARY_DIR}/viewer.html)
add_custom_command(
  OUTPUT ${page}
  COMMAND node build.mjs ${page}
  DEPENDS ${installed} ${sources} build.mjs
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

add_library(coldtrace_viewer STATIC embed.S)
set_source_files_properties(embed.S PROPERTIES OBJECT_DEPENDS ${page})
target_compile_options(coldtrace_viewer PRIVATE -Wa,-I${CMAKE_CURRENT_BINARY_DIR})
