// A stand-in libcuda.so.1. STANDIN_NO_DEVICE makes cuInit fail, and STANDIN_HANG makes
// cuStreamSynchronize never return. A kernel named endless runs until one named stop is launched.
// The other STANDIN_ variables are explained where they are read.
#include <cupti.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "tests/agent/standin/deep_frames.h"
#include "tests/agent/standin/device_clock.h"
#include "tests/agent/standin/observer.h"

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
// One handle serves every kernel in turn, which is the worst that reuse by a real driver could do.
struct CUfunc_st {
  char name[64];
  size_t parameters;  // of 8 bytes each
  bool is_lazy;       // It is yet to be loaded.
};

struct CUlib_st {
  std::string image;
  std::mutex mutex;
  std::map<std::string, CUfunc_st> kernels;
};

// A kernel with one argument.
struct CUgraphNode_st {
  CUDA_KERNEL_NODE_PARAMS parameters;
  uint64_t argument;
  void* arguments[1];
};

struct CUgraph_st {
  std::vector<CUgraphNode> nodes;
};

namespace {

std::atomic<StandinObserver> observer;
std::atomic<uint32_t> correlation;
constexpr CUdeviceptr kFirstAddress = 0x7a0000000000;
std::atomic<CUdeviceptr> next_address{kFirstAddress};
std::atomic<uintptr_t> next_handle{0x10000};
std::mutex allocations_mutex;
auto& allocations = *new std::map<CUdeviceptr, size_t>;  // Threads may still allocate at exit.
const auto only_context = reinterpret_cast<CUcontext>(0x5000);
CUfunc_st only_kernel;
CUfunc_st endless_kernel{"endless", 1};
CUfunc_st stop_kernel{"stop", 1};
std::atomic<bool> is_initialised;
std::atomic<pid_t> initialised_in;
std::atomic<int> visible_devices;
std::atomic<bool> has_context;
std::atomic<int> context_references;
std::atomic<int> live_graphs;
std::atomic<bool> runs_endless_kernel;
enum class Capture { None, Open, Ruined };
std::atomic<Capture> capture;
std::atomic<bool> is_capture_global;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

auto& device_clock = *new DeviceClock;

thread_local bool is_in_callback = false;

// With STANDIN_STRICT, where CUPTI's manual says that a driver call may hang.
void forbid_in_callback(const char* name) {
  if (!is_in_callback || getenv("STANDIN_STRICT") == nullptr) return;
  fprintf(stderr, "stand-in driver: %s was called inside a CUPTI callback\n", name);
  abort();
}

void notify(StandinObserver current, StandinCall& call) {
  if (current == nullptr) return;
  is_in_callback = true;
  current(call);
  is_in_callback = false;
}

int number_from(const char* variable, int otherwise) {
  const char* text = getenv(variable);
  return text != nullptr ? atoi(text) : otherwise;
}

template <typename Parameters, typename Body>
CUresult observed(const char* name, const Parameters& parameters, Body body, const char* kernel = nullptr) {
  StandinCall call{name, &parameters, kernel, ++correlation, 0, false};
  const StandinObserver current = observer;
  notify(current, call);
  call.result = body();
  call.is_exit = true;
  notify(current, call);
  return static_cast<CUresult>(call.result);
}

CUresult succeed() { return CUDA_SUCCESS; }

// With STANDIN_LOG, says on standard output what set-up is done, and whether by the main thread. Each piece
// then takes STANDIN_SET_UP_MS, and the process must not exit under it.
std::atomic<int> pieces_under_way;

void set_up(const char* what, const char* detail = "") {
  if (getenv("STANDIN_LOG") == nullptr) return;
  [[maybe_unused]] static const int at_exit = atexit([] {
    if (pieces_under_way != 0) abort();
  });
  ++pieces_under_way;
  dprintf(STDOUT_FILENO, "%s: %s %s\n", gettid() == getpid() ? "main" : "background", what, detail);
  usleep(1000 * number_from("STANDIN_SET_UP_MS", 0));
  --pieces_under_way;
}

template <typename Value>
CUresult answer(Value* out, Value value, const char* caller = __builtin_FUNCTION()) {
  forbid_in_callback(caller);
  *out = value;
  return CUDA_SUCCESS;
}

}  // namespace

extern "C" {

void standin_set_observer(StandinObserver fresh) { observer = fresh; }
StandinState standin_state() {
  return {runs_endless_kernel, live_graphs > 0, observer != nullptr,
          capture == Capture::Open && is_capture_global && capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL};
}

CUresult cuInit(unsigned /*flags*/) {
  if (getenv("STANDIN_NO_DEVICE") != nullptr) return CUDA_ERROR_NO_DEVICE;
  static const int injected = [] {
    usleep(20000);
    initialised_in = getpid();
    const char* visible = getenv("CUDA_VISIBLE_DEVICES");
    visible_devices = visible != nullptr && visible[0] == '\0' ? 0 : number_from("STANDIN_DEVICES", 1);
    set_up("init", visible != nullptr ? visible : "all");
    is_initialised = true;
    std::ignore = mmap(reinterpret_cast<void*>(kFirstAddress), size_t{1} << 30, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    const char* path = getenv("CUDA_INJECTION64_PATH");
    return path != nullptr
               ? reinterpret_cast<int (*)()>(dlsym(dlopen(path, RTLD_NOW), "InitializeInjection"))()
               : 1;
  }();
  if (getenv("STANDIN_LOG") != nullptr && initialised_in != getpid()) return CUDA_ERROR_NOT_INITIALIZED;
  return injected == 1 ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

CUresult cuDriverGetVersion(int* version) {
  return answer(version, number_from("STANDIN_DRIVER_VERSION", 13000));
}
CUresult cuDeviceGetCount(int* count) {
  return is_initialised ? answer<int>(count, visible_devices) : CUDA_ERROR_NOT_INITIALIZED;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice /*unused*/) {
  if (which == CU_DEVICE_ATTRIBUTE_MPS_ENABLED) return answer(value, number_from("STANDIN_MPS", 0));
  return answer(value, number_from("STANDIN_COMPUTE", 1));
}
CUresult cuCtxGetLimit(size_t* value, CUlimit /*unused*/) {
  return answer<size_t>(value, strcmp(only_kernel.name, "deep") == 0 ? 32768 : 1024);
}
CUresult cuCtxSetLimit(CUlimit /*unused*/, size_t value) {
  set_up("limit", std::to_string(value).c_str());
  return CUDA_SUCCESS;
}
CUresult cuCtxSetCurrent(CUcontext /*unused*/) { return CUDA_SUCCESS; }

CUresult cuDeviceGetName(char* name, int size, CUdevice /*unused*/) {
  const char* chosen = getenv("STANDIN_GPU_NAME");
  snprintf(name, size, "%s", chosen != nullptr ? chosen : "Stand-in GPU");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char* address, int size, CUdevice /*unused*/) {
  forbid_in_callback(__func__);
  snprintf(address, size, "0000:2A:00.0");
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return observed(__func__, cuDevicePrimaryCtxRetain_params{context, device}, [&] {
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    if (context_references++ == 0) set_up("context", std::to_string(device).c_str());
    if (getenv("STANDIN_LOG") != nullptr) *context = only_context;
    has_context = true;
    return CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice /*device*/) {
  if (--context_references == 0) set_up("end of context");
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return answer(context, getenv("STANDIN_LOG") != nullptr ? only_context : nullptr);
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice /*device*/) {
  has_context = false;
  device_clock.end_context();
  return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v2(CUcontext* context, unsigned /*flags*/, CUdevice /*device*/) {
  return answer(context, reinterpret_cast<CUcontext>(next_address += 1U << 24));
}

CUresult cuCtxDestroy_v2(CUcontext /*context*/) { return CUDA_SUCCESS; }

CUresult cuDevicePrimaryCtxGetState(CUdevice /*device*/, unsigned* /*flags*/, int* active) {
  return answer<int>(active, has_context);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* which, void** values,
                                CUdeviceptr address) {
  forbid_in_callback(__func__);
  const std::lock_guard lock(allocations_mutex);
  const auto next = allocations.upper_bound(address);
  if (next == allocations.begin()) return CUDA_SUCCESS;
  const auto [start, bytes] = *std::prev(next);
  for (unsigned index = 0; index < count && address < start + bytes; ++index) {
    if (which[index] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
      *static_cast<CUdeviceptr*>(values[index]) = start;
    if (which[index] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
      *static_cast<unsigned*>(values[index]) = CU_MEMORYTYPE_DEVICE;
    if (which[index] == CU_POINTER_ATTRIBUTE_RANGE_SIZE) *static_cast<size_t*>(values[index]) = bytes;
  }
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return observed(__func__, cuStreamCreate_params{stream, flags},
                  [&] { return answer(stream, reinterpret_cast<CUstream>(next_handle += 64)); });
}

CUresult cuStreamDestroy_v2(CUstream /*stream*/) { return CUDA_SUCCESS; }

CUresult cuCtxGetId(CUcontext /*context*/, unsigned long long* id) {
  return DeviceClock::is_on() ? answer<unsigned long long>(id, device_clock.context_id())
                              : CUDA_ERROR_NOT_SUPPORTED;
}

#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float* milliseconds, CUevent before, CUevent after) {
  return device_clock.time_between(milliseconds, before, after, capture_mode);
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  if (DeviceClock::is_on()) device_clock.record(event, capture == Capture::Open);
  return observed(__func__, cuEventRecord_params{event, stream}, succeed);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return observed(__func__, cuStreamWaitEvent_params{stream, event, flags}, succeed);
}

CUresult cuEventSynchronize(CUevent event) {
  return observed(__func__, cuEventSynchronize_params{event}, succeed);
}

CUresult cuStreamSynchronize_ptsz(CUstream stream) {
  return observed(__func__, cuStreamSynchronize_params{stream}, succeed);
}

// The third call is slow, as one that loads its kernel is.
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute /*unused*/, CUfunction /*unused*/) {
  static std::atomic<int> calls;
  if (++calls == 3) usleep(5000);
  return answer(value, 1);
}

// Its handle is passed on the stack, in eight words.
CUresult cuIpcOpenMemHandle_v2(CUdeviceptr* address, CUipcMemHandle handle, unsigned flags) {
  return observed(__func__, 0, [&] { return answer<CUdeviceptr>(address, handle.reserved[63] + flags); });
}

CUresult cuStreamBeginCapture_v2(CUstream /*stream*/, CUstreamCaptureMode mode) {
  is_capture_global = mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
  capture = Capture::Open;
  return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream /*stream*/, CUgraph* graph) {
  return capture.exchange(Capture::None) == Capture::Open ? answer(graph, new CUgraph_st)
                                                          : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  const CUresult result = answer(event, reinterpret_cast<CUevent>(next_handle += 64));
  if (DeviceClock::is_on()) device_clock.create(*event);
  return result;
}
CUresult cuEventDestroy_v2(CUevent /*event*/) { return CUDA_SUCCESS; }
CUresult cuEventQuery(CUevent /*event*/) { return runs_endless_kernel ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS; }

CUresult cuCtxRecordEvent(CUcontext /*context*/, CUevent /*event*/) {
  Capture open = Capture::Open;
  return capture.compare_exchange_strong(open, Capture::Ruined) ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED
                                                                : CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t bytes) {
  return observed(__func__, cuMemAlloc_v2_params{address, bytes}, [&] {
    *address = next_address += 1U << 24;
    const std::lock_guard lock(allocations_mutex);
    allocations[*address] = bytes;
    return CUDA_SUCCESS;
  });
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  return observed(__func__, cuMemFree_v2_params{address}, succeed);
}

CUresult cuMemsetD8_v2(CUdeviceptr address, unsigned char value, size_t count) {
  device_clock.add_to_each_block(value);
  return observed(__func__, cuMemsetD8_v2_params{address, value, count}, succeed);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return observed(__func__, cuMemcpy_params{to, from, bytes}, succeed);
}

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D* copy) {
  return observed(__func__, cuMemcpy2D_v2_params{copy}, succeed);
}

CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D* copy) {
  return observed(__func__, cuMemcpy3D_v2_params{copy}, succeed);
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return observed(__func__, cuModuleLoadData_params{module, image}, [&] {
    set_up("module");
    only_kernel.parameters = 0;
    const std::string_view code = static_cast<const char*>(image);
    for (size_t at = code.find(".param"); at < code.find(')'); at = code.find(".param", at + 1))
      ++only_kernel.parameters;
    return CUDA_SUCCESS;
  });
}

// A library's image is one line of text, and each of its kernels loads once.
CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* /*unused*/, void** /*unused*/,
                           unsigned /*unused*/, CUlibraryOption* /*unused*/, void** /*unused*/,
                           unsigned /*unused*/) {
  return observed(__func__, cuLibraryLoadData_params{library, image}, [&] {
    set_up("library", static_cast<const char*>(image));
    return answer(library, new CUlib_st{static_cast<const char*>(image)});
  });
}

CUresult cuLibraryUnload(CUlibrary /*library*/) {
  set_up("unloading");
  return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  const std::lock_guard lock(library->mutex);
  CUfunc_st& function = library->kernels[name];
  snprintf(function.name, sizeof function.name, "%s", name);
  if (std::exchange(function.parameters, 1) == 0) function.is_lazy = true;
  return answer(kernel, reinterpret_cast<CUkernel>(&function));
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return answer(function, reinterpret_cast<CUfunction>(kernel));
}

CUresult cuFuncLoad(CUfunction function) {
  if (!std::exchange(function->is_lazy, false)) return CUDA_SUCCESS;
  set_up(runs_endless_kernel ? "kernel beside an endless one" : "kernel", function->name);
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph /*graph*/) { return CUDA_SUCCESS; }
CUresult cuGraphExecDestroy(CUgraphExec /*executable*/) {
  --live_graphs;
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  return observed(__func__, cuModuleUnload_params{module}, succeed);
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  if (strcmp(name, "endless") == 0) return answer(function, &endless_kernel);
  if (strcmp(name, "stop") == 0) return answer(function, &stop_kernel);
  snprintf(only_kernel.name, sizeof only_kernel.name, "%s", name);
  return observed(__func__, cuModuleGetFunction_params{function, module, name},
                  [&] { return answer(function, &only_kernel); });
}

#ifndef STANDIN_OLD_DRIVER
CUresult cuFuncGetName(const char** name, CUfunction function) {
  return answer<const char*>(name, function->name);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t* offset, size_t* size) {
  const auto* function = reinterpret_cast<CUfunction>(kernel);
  if (index >= function->parameters) return CUDA_ERROR_INVALID_VALUE;
  *offset = 8 * index;
  return answer(size, size_t{8});
}

// With STANDIN_KERNEL_HANDLES every handle is a CUkernel, which this refuses as it does a wrong index.
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
  if (getenv("STANDIN_KERNEL_HANDLES") != nullptr) return CUDA_ERROR_INVALID_VALUE;
  return cuKernelGetParamInfo(reinterpret_cast<CUkernel>(function), index, offset, size);
}
#endif

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void** arguments, void** extra) {
  const cuLaunchKernel_params parameters{function, grid_x, grid_y, grid_z,    block_x, block_y,
                                         block_z,  shared, stream, arguments, extra};
  return observed(
      __func__, parameters,
      [&] {
        cuFuncLoad(function);
        if (DeviceClock::is_on() && capture == Capture::None) device_clock.run(grid_x);
        if (function == &endless_kernel || function == &stop_kernel)
          runs_endless_kernel = function == &endless_kernel;
        return grid_x > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
      },
      function->name);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments, void** extra) {
  return config == nullptr ? CUDA_ERROR_INVALID_VALUE
                           : cuLaunchKernel(function, config->gridDimX, 1, 1, 1, 1, 1, 0, config->hStream,
                                            arguments, extra);
}

CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) { return answer(graph, new CUgraph_st); }

CUresult cuGraphAddKernelNode_v2(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                                 const CUDA_KERNEL_NODE_PARAMS* parameters) {
  return observed(__func__, cuGraphAddKernelNode_v2_params{node, graph, after, count, parameters}, [&] {
    if (parameters == nullptr) return CUDA_ERROR_INVALID_VALUE;
    auto* made = new CUgraphNode_st{*parameters, *static_cast<uint64_t*>(parameters->kernelParams[0])};
    made->arguments[0] = &made->argument;
    made->parameters.kernelParams = made->arguments;
    return answer(node, graph->nodes.emplace_back(made));
  });
}

#undef cuGraphAddKernelNode
CUresult cuGraphAddKernelNode(CUgraphNode* /*node*/, CUgraph /*graph*/, const CUgraphNode* /*after*/,
                              size_t /*count*/, const CUDA_KERNEL_NODE_PARAMS_v1* parameters) {
  set_up("launch set-up", parameters->func->name);
  return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  if (nodes != nullptr) std::ranges::copy(graph->nodes, nodes);
  return answer(count, graph->nodes.size());
}

CUresult cuGraphNodeGetType(CUgraphNode /*node*/, CUgraphNodeType* type) {
  return answer(type, CU_GRAPH_NODE_TYPE_KERNEL);
}

CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters) {
  return answer(parameters, node->parameters);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  return observed(__func__, cuGraphInstantiateWithFlags_params{executable, graph, flags}, [&] {
    ++live_graphs;
    return answer(executable, reinterpret_cast<CUgraphExec>(graph));
  });
}

CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec executable, CUgraphNode node,
                                           const CUDA_KERNEL_NODE_PARAMS* parameters) {
  return observed(__func__, cuGraphExecKernelNodeSetParams_v2_params{executable, node, parameters}, succeed);
}

CUresult cuGraphExecUpdate_v2(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo* result) {
  return observed(__func__, cuGraphExecUpdate_v2_params{executable, graph, result}, succeed);
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return observed(__func__, cuGraphLaunch_params{executable, stream}, [&] {
    if (!DeviceClock::is_on()) return CUDA_SUCCESS;
    for (CUgraphNode node : reinterpret_cast<CUgraph>(executable)->nodes)
      device_clock.run(node->parameters.gridDimX);
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxSynchronize() { return observed(__func__, 0, succeed); }

CUresult cuStreamSynchronize(CUstream stream) {
  return observed(__func__, cuStreamSynchronize_params{stream}, [] {
    while (getenv("STANDIN_HANG") != nullptr) sleep(1);
    if (const int microseconds = number_from("STANDIN_WAIT_US", 0)) usleep(microseconds);
    if (DeviceClock::is_on()) device_clock.wait();
    if (const int milliseconds = number_from("STANDIN_SPIN_MS", 0)) {
      deep_frames::leave_launch(correlation);
      deep_frames::spin_for(std::chrono::milliseconds(milliseconds));
    }
    return CUDA_SUCCESS;
  });
}

CUresult cuGetProcAddress_v2(const char* name, void** address, int /*version*/, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* /*status*/) {
#define ENTRY(asked, function) \
  if (strcmp(name, asked) == 0) return answer(address, reinterpret_cast<void*>(&(function)))
  ENTRY("cuGetProcAddress", cuGetProcAddress_v2);
  ENTRY("cuInit", cuInit);
  ENTRY("cuDevicePrimaryCtxRetain", cuDevicePrimaryCtxRetain);
  ENTRY("cuDevicePrimaryCtxReset", cuDevicePrimaryCtxReset_v2);
  ENTRY("cuCtxCreate", cuCtxCreate_v2);
  ENTRY("cuCtxDestroy", cuCtxDestroy_v2);
  ENTRY("cuCtxSetCurrent", cuCtxSetCurrent);
  ENTRY("cuMemAlloc", cuMemAlloc_v2);
  ENTRY("cuMemFree", cuMemFree_v2);
  ENTRY("cuModuleLoadData", cuModuleLoadData);
  ENTRY("cuLibraryLoadData", cuLibraryLoadData);
  ENTRY("cuLibraryGetKernel", cuLibraryGetKernel);
  ENTRY("cuDevicePrimaryCtxRelease", cuDevicePrimaryCtxRelease_v2);
  ENTRY("cuModuleUnload", cuModuleUnload);
  ENTRY("cuModuleGetFunction", cuModuleGetFunction);
  ENTRY("cuLaunchKernel", cuLaunchKernel);
  ENTRY("cuLaunchKernelEx", cuLaunchKernelEx);
  ENTRY("cuStreamDestroy", cuStreamDestroy_v2);
  ENTRY("cuGraphGetNodes", cuGraphGetNodes);
  if (flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
    ENTRY("cuStreamSynchronize", cuStreamSynchronize_ptsz);
  ENTRY("cuEventCreate", cuEventCreate);
  ENTRY("cuEventRecord", cuEventRecord);
  ENTRY("cuEventSynchronize", cuEventSynchronize);
  ENTRY("cuStreamWaitEvent", cuStreamWaitEvent);
  ENTRY("cuFuncGetAttribute", cuFuncGetAttribute);
  ENTRY("cuIpcOpenMemHandle", cuIpcOpenMemHandle_v2);
  ENTRY("cuStreamSynchronize", cuStreamSynchronize);
  ENTRY("cuMemsetD8", cuMemsetD8_v2);
  ENTRY("cuMemcpy", cuMemcpy);
  ENTRY("cuMemcpy2D", cuMemcpy2D_v2);
  ENTRY("cuMemcpy3D", cuMemcpy3D_v2);
  ENTRY("cuStreamCreate", cuStreamCreate);
  ENTRY("cuStreamBeginCapture", cuStreamBeginCapture_v2);
  ENTRY("cuStreamEndCapture", cuStreamEndCapture);
  ENTRY("cuGraphCreate", cuGraphCreate);
  ENTRY("cuGraphAddKernelNode", cuGraphAddKernelNode_v2);
  ENTRY("cuGraphInstantiateWithFlags", cuGraphInstantiateWithFlags);
  ENTRY("cuGraphExecKernelNodeSetParams", cuGraphExecKernelNodeSetParams_v2);
  ENTRY("cuGraphExecUpdate", cuGraphExecUpdate_v2);
  ENTRY("cuGraphLaunch", cuGraphLaunch);
  return CUDA_ERROR_NOT_FOUND;
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
