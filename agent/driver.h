// The few driver queries that the agent makes itself, declared here so that it builds with no toolkit.
#pragma once

#include <cstddef>
#include <cstdint>

namespace coldtrace::agent {

inline constexpr const char* kDriverLibrary = "libcuda.so.1";

inline constexpr int kSuccess = 0;
inline constexpr int kInvalidValue = 1;
inline constexpr int kNoDevice = 100;
inline constexpr int kNotReady = 600;

// Any of these is null if the driver lacks it.
struct Driver {
  int (*version)(int* version) = nullptr;
  int (*loading_mode)(int* mode) = nullptr;
  int (*device_count)(int* count) = nullptr;
  int (*device_name)(char* name, int size, int device) = nullptr;
  int (*device_address)(char* address, int size, int device) = nullptr;
  int (*device_attribute)(int* value, int attribute, int device) = nullptr;
  int (*current_context)(void** context) = nullptr;
  int (*current_device)(int* device) = nullptr;
  int (*limit)(size_t* value, int which) = nullptr;
  int (*function_name)(const char** name, void* function) = nullptr;
  int (*kernel_name)(const char** name, void* kernel) = nullptr;
  int (*function_parameter)(void* function, size_t index, size_t* offset, size_t* size) = nullptr;
  int (*kernel_parameter)(void* kernel, size_t index, size_t* offset, size_t* size) = nullptr;
  int (*graph_nodes)(void* graph, void** nodes, size_t* count) = nullptr;
  int (*node_type)(void* node, int* type) = nullptr;
  int (*child_graph)(void* node, void** graph) = nullptr;
  int (*kernel_node)(void* node, void* parameters) = nullptr;
  int (*allocation_node)(void* node, void* parameters) = nullptr;
  int (*pointer_attributes)(unsigned count, const int* which, void* const* values,
                            uint64_t address) = nullptr;

  // For attaching.
  int (*primary_state)(int device, unsigned* flags, int* active) = nullptr;
  int (*retain_primary)(void** context, int device) = nullptr;
  int (*release_primary)(int device) = nullptr;
  int (*set_context)(void* context) = nullptr;
  int (*exchange_capture_mode)(int* mode) = nullptr;
  int (*create_event)(void** event, unsigned flags) = nullptr;
  int (*record_context)(void* context, void* event) = nullptr;
  int (*query_event)(void* event) = nullptr;
  int (*destroy_event)(void* event) = nullptr;

  // For sampled device times.
  int (*context_id)(void* context, unsigned long long* id) = nullptr;
  int (*record_event)(void* event, void* stream) = nullptr;
  int (*time_between)(float* milliseconds, void* before, void* after) = nullptr;
};

inline Driver driver;

// The symbol in the driver that the program has loaded, even with RTLD_LOCAL. Never loads it.
void* find_in_driver(const char* name);

void find_driver_queries();

// Of a function or a kernel that has been launched. Null if the driver will not say.
const char* name_of_kernel(void* function);

// The compute capability, such as 90, of the current context's GPU, or with no context of the first GPU.
unsigned current_architecture();

// Records the driver's version and devices. Only for after cuInit has returned.
void describe_devices();
// Records that a device has a context, and its PCI address. A negative one stands for that of the current
// context.
void describe_context(int device);

}  // namespace coldtrace::agent
