// The driver's entry points that a plan calls. These bypass the wrappers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace coldtrace::agent::plan {

// CUDA_KERNEL_NODE_PARAMS, in its first version.
struct KernelNode {
  void* function;
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  uint32_t shared_bytes;
  void** arguments;
  void** extra;
};

struct PlanDriver {
  int (*init)(unsigned flags);
  int (*device_name)(char* name, int size, int device);
  int (*retain_primary)(void** context, int device);
  int (*release_primary)(int device);
  int (*set_context)(void* context);
  int (*current_context)(void** context);
  int (*exchange_capture_mode)(int* mode);
  int (*limit)(size_t* value, int which);
  int (*set_limit)(int which, size_t value);
  int (*load_module)(void** module, const void* image);
  int (*module_function)(void** function, void* module, const char* name);
  int (*function_attribute)(int* value, int which, void* function);
  int (*create_graph)(void** graph, unsigned flags);
  int (*add_kernel_node)(void** node, void* graph, const void* after, size_t count, const KernelNode* kernel);
  int (*instantiate)(void** executable, void* graph, unsigned long long flags);
  int (*destroy_executable)(void* executable);
  int (*destroy_graph)(void* graph);

  // A driver that lacks these is never asked for a library by a program, either.
  int (*load_library)(void** library, const void* image, void* jit_options, void* jit_values,
                      unsigned jit_count, const int* options, void* const* values, unsigned count);
  int (*unload_library)(void* library);
  int (*library_kernel)(void** kernel, void* library, const char* name);
  int (*kernel_function)(void** function, void* kernel);
  int (*load_function)(void* function);  // since CUDA 12.4

  // Loads the driver. False if there is none, or it is too old.
  bool open();
};

inline PlanDriver cuda;

}  // namespace coldtrace::agent::plan
