set(standin_folder ${PROJECT_BINARY_DIR}/testing/standin)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testing/hazards)
set(CMAKE_SKIP_BUILD_RPATH ON)  # The tests choose the driver, through LD_LIBRARY_PATH.

add_library(standin_driver SHARED standin/driver.cc)
set_target_properties(standin_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${standin_folder})
target_link_libraries(standin_driver PUBLIC cuda_headers)
target_link_options(standin_driver PRIVATE LINKER:-Bsymbolic)

add_library(standin_old_driver SHARED standin/driver.cc)
set_target_properties(standin_old_driver PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${standin_folder}/old)
target_compile_definitions(standin_old_driver PRIVATE STANDIN_OLD_DRIVER)
target_link_libraries(standin_old_driver PRIVATE cuda_headers)
target_link_options(standin_old_driver PRIVATE LINKER:-Bsymbolic)

add_library(standin_cupti SHARED standin/cupti.cc)
set_target_properties(standin_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION 13 LIBRARY_OUTPUT_DIRECTORY ${standin_folder})
target_link_libraries(standin_cupti PRIVATE standin_driver)
target_link_options(standin_cupti PRIVATE LINKER:-Bsymbolic)

add_library(standin_nvml SHARED standin/nvml.cc)
set_target_properties(standin_nvml PROPERTIES
  OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${standin_folder})

add_library(slow_plugin SHARED slow_plugin.cc)
set_target_properties(slow_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_library(napping_plugin SHARED napping_plugin.cc)
set_target_properties(napping_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_library(loader_plugin SHARED loader_plugin.cc)
set_target_properties(loader_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_link_libraries(loader_plugin PRIVATE -Wl,--no-as-needed standin_driver)

# Two builds of one library.
foreach(build first second)
  add_library(code_plugin_${build} SHARED code_plugin.cc)
  set_target_properties(code_plugin_${build} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  target_compile_definitions(code_plugin_${build} PRIVATE BUILD="${build}")
endforeach()

file(GLOB programs CONFIGURE_DEPENDS programs/*.cc)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE cuda_headers Threads::Threads)
endforeach()
target_link_libraries(links_driver PRIVATE standin_driver)
target_link_libraries(profiles_itself PRIVATE standin_cupti)
set_target_properties(uses_loader PROPERTIES SKIP_BUILD_RPATH OFF BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)

add_library(frame_pointer_sleep SHARED frame_pointer_sleep.cc)
set_target_properties(frame_pointer_sleep PROPERTIES
  OUTPUT_NAME gomp_standin LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_compile_options(frame_pointer_sleep PRIVATE -O0)
target_link_libraries(blocks PRIVATE frame_pointer_sleep)
set_target_properties(blocks PROPERTIES SKIP_BUILD_RPATH OFF BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)

add_executable(starts_cold_rebuilt programs/starts_cold.cc)
target_link_libraries(starts_cold_rebuilt PRIVATE cuda_headers)
target_compile_options(starts_cold_rebuilt PRIVATE -O0)

add_executable(steady_asan programs/steady.cc)
target_link_libraries(steady_asan PRIVATE cuda_headers)
target_compile_options(steady_asan PRIVATE -fsanitize=address)
target_link_options(steady_asan PRIVATE -fsanitize=address)
