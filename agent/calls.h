// The one table of traced calls, from which both the CUPTI callbacks and the wrappers are made. A
// driver call is listed by its newest symbol, which stands for the older and the per-thread-stream
// ones too. Calls that are not here are never intercepted: a PyTorch step makes thousands.
//
// A listed driver call may have only integers, pointers and plain structs for arguments, in at most six
// registers and eight words of stack.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "proto/ring.h"

namespace coldtrace::agent {

// What a driver call's leading arguments mean. Each is one machine word.
enum class Arguments : uint8_t {
  Ignored,
  SizeThird,     // (_, _, size)
  AnyCopy,       // (to, from, size)
  Copy2D,        // (description*)
  Copy3D,        // (description*)
  Allocate,      // (address*, size)
  AllocateRows,  // (address*, pitch*, _, rows)
  Register,      // (address, size)
  Map,           // (address, size)
  Unmap,         // (address, size)

  Release,         // (address)
  Image,           // (_, code)
  Path,            // (_, file name)
  Lookup,          // (kernel*, module or library, name)
  Alias,           // (handle*, the library or kernel that it stands for in this context)
  Device,          // (context*, device)
  NewGraph,        // (graph*, source)
  Graph,           // (graph)
  GraphUpdate,     // (graph, source)
  GraphChange,     // (graph), in a way that is not followed
  NewKernelNode,   // (_, _, _, _, kernel parameters*)
  SourceNode,      // (_, kernel parameters*)
  KernelNode,      // (graph, node, kernel parameters*)
  AnyNode,         // (graph, node, parameters*)
  Limit,           // (which, value)
  NewStream,       // (stream*, flags)
  NewGreenStream,  // (stream*, _, flags)
  BeginCapture,
  EndCapture,
  Unload,  // kernel handles may be reused from here on
  Launch,  // The launches come last.
  LaunchCooperative,
  LaunchEx,
};

// These begin alike in every version.
constexpr bool is_about_graph(Arguments arguments) {
  return arguments >= Arguments::NewGraph && arguments <= Arguments::AnyNode;
}

constexpr bool is_about_capture(Arguments arguments) {
  return arguments == Arguments::BeginCapture || arguments == Arguments::EndCapture;
}

enum class Frequency : uint8_t {
  Usual,
  High,     // Where there are wrappers they record it at every level, since a callback costs more.
  Highest,  // Only wrappers see it, and it is recorded only when it is slow.
};

// In place of an argument's position.
inline constexpr int8_t kNone = -1;
inline constexpr int8_t kDefaultStream = -2;

struct TracedCall {
  std::string_view name;
  ring::CallClass call_class = ring::CallClass::Other;
  Arguments arguments = Arguments::Ignored;
  uint8_t flags = 0;
  // Any runtime call may be the one that starts the driver or makes the context, and the report must
  // name it. So until there is a context, all of them are traced.
  bool until_context = false;
  bool has_first_version = true;
  Frequency frequency = Frequency::Usual;
  int8_t stream_at = kNone;  // A launch's stream is read with its other arguments.
  int8_t event_at = kNone;
  uint16_t stream_there_since = 0;      // the CUDA version, if earlier forms of the call have it elsewhere
  bool has_per_thread_default = false;  // for stream 0
};

// The row for a driver symbol or a runtime callback, named as in a program's source. The arguments
// of a version that lays them out differently, or might, are ignored.
std::optional<TracedCall> find_driver_call(std::string_view symbol);
// The same for what cuGetProcAddress is asked.
std::optional<TracedCall> find_driver_call(std::string_view name, int cuda_version, bool per_thread = false);
// A call outside the table comes back with class Other.
TracedCall find_runtime_call(std::string_view callback_name);

namespace call_table {

using enum ring::CallClass;
using A = Arguments;
using ring::kBlocking;

// For a call whose first version is of CUDA before 3.2, and is not traced.
constexpr TracedCall from_v2(TracedCall call) {
  call.has_first_version = false;
  return call;
}

constexpr TracedCall stream_at(int8_t position, TracedCall call, uint16_t since = 0) {
  call.stream_at = position;
  call.stream_there_since = since;
  return call;
}

constexpr TracedCall in_default_stream(TracedCall call) { return stream_at(kDefaultStream, call); }

constexpr TracedCall event_at(int8_t position, TracedCall call) {
  call.event_at = position;
  return call;
}

constexpr TracedCall cheap(TracedCall call) {
  call.frequency = Frequency::High;
  return call;
}

constexpr TracedCall only_if_slow(TracedCall call) {
  call.frequency = Frequency::Highest;
  return call;
}

inline constexpr auto kDriver = std::to_array<TracedCall>({
    from_v2({"cuCtxCreate_v4", Context}),
    {"cuDevicePrimaryCtxRetain", Context, A::Device},
    {"cuCtxDestroy_v2", Other, A::Unload},
    {"cuDevicePrimaryCtxReset_v2", Other, A::Unload},
    {"cuDevicePrimaryCtxRelease_v2", Other, A::Unload},
    {"cuGreenCtxDestroy", Other, A::Unload},
    {"cuCtxSetLimit", Other, A::Limit},

    {"cuLibraryLoadData", ModuleLoad, A::Image},
    {"cuLibraryLoadFromFile", ModuleLoad, A::Path},
    {"cuLibraryGetModule", ModuleLoad, A::Alias},
    {"cuModuleLoad", ModuleLoad, A::Path},
    {"cuModuleLoadData", ModuleLoad, A::Image},
    {"cuModuleLoadDataEx", ModuleLoad, A::Image},
    {"cuModuleLoadFatBinary", ModuleLoad, A::Image},
    {"cuLinkAddData_v2", ModuleLoad},
    {"cuLinkAddFile_v2", ModuleLoad},
    {"cuLinkComplete", ModuleLoad},
    {"cuLibraryGetKernel", FunctionLoad, A::Lookup},
    {"cuModuleGetFunction", FunctionLoad, A::Lookup},
    {"cuFuncLoad", FunctionLoad},
    // These load a kernel or its library, if that has been put off.
    only_if_slow({"cuKernelGetFunction", FunctionLoad, A::Alias}),
    only_if_slow({"cuKernelGetAttribute", FunctionLoad}),
    only_if_slow({"cuKernelSetAttribute", FunctionLoad}),
    only_if_slow({"cuKernelSetCacheConfig", FunctionLoad}),
    only_if_slow({"cuFuncGetAttribute", FunctionLoad}),
    only_if_slow({"cuFuncSetAttribute", FunctionLoad}),
    only_if_slow({"cuFuncSetCacheConfig", FunctionLoad}),
    only_if_slow({"cuLibraryGetGlobal", ModuleLoad}),
    only_if_slow({"cuLibraryGetManaged", ModuleLoad}),
    {"cuLibraryUnload", Other, A::Unload},
    {"cuModuleUnload", Other, A::Unload},

    {"cuLaunchKernel", Launch, A::Launch},
    {"cuLaunchKernelEx", Launch, A::LaunchEx},
    {"cuLaunchCooperativeKernel", Launch, A::LaunchCooperative},
    {"cuLaunchCooperativeKernelMultiDevice", Launch},
    stream_at(1, {"cuGraphLaunch", GraphLaunch, A::Graph}),
    {"cuGraphInstantiate_v2", GraphSetup, A::NewGraph},
    {"cuGraphInstantiateWithFlags", GraphSetup, A::NewGraph},
    {"cuGraphInstantiateWithParams", GraphSetup, A::NewGraph},
    stream_at(1, {"cuGraphUpload", GraphSetup, A::Graph}),
    stream_at(0, {"cuStreamBeginCapture_v2", Other, A::BeginCapture}),
    stream_at(0, {"cuStreamBeginCaptureToGraph", Other, A::BeginCapture}),
    stream_at(0, {"cuStreamEndCapture", Other, A::EndCapture}),
    {"cuGraphAddKernelNode_v2", Other, A::NewKernelNode},
    {"cuGraphKernelNodeSetParams_v2", Other, A::SourceNode},
    {"cuGraphExecKernelNodeSetParams_v2", Other, A::KernelNode},
    {"cuGraphExecNodeSetParams", Other, A::AnyNode},
    {"cuGraphExecUpdate_v2", Other, A::GraphUpdate},
    {"cuGraphExecChildGraphNodeSetParams", Other, A::GraphChange},
    {"cuGraphNodeSetEnabled", Other, A::GraphChange},

    in_default_stream({"cuMemcpy", Copy, A::AnyCopy, kBlocking}),
    in_default_stream(from_v2({"cuMemcpyHtoD_v2", Copy, A::SizeThird, kBlocking})),
    in_default_stream(from_v2({"cuMemcpyDtoH_v2", Copy, A::SizeThird, kBlocking})),
    in_default_stream(from_v2({"cuMemcpyDtoD_v2", Copy, A::SizeThird})),
    in_default_stream(from_v2({"cuMemcpyHtoA_v2", Copy, A::Ignored, kBlocking})),
    in_default_stream(from_v2({"cuMemcpyAtoH_v2", Copy, A::Ignored, kBlocking})),
    in_default_stream(from_v2({"cuMemcpy2D_v2", Copy, A::Copy2D, kBlocking})),
    in_default_stream(from_v2({"cuMemcpy2DUnaligned_v2", Copy, A::Copy2D, kBlocking})),
    in_default_stream(from_v2({"cuMemcpy3D_v2", Copy, A::Copy3D, kBlocking})),
    in_default_stream({"cuMemcpyPeer", Copy}),
    in_default_stream({"cuMemcpy3DPeer", Copy}),
    stream_at(3, {"cuMemcpyAsync", Copy, A::SizeThird}),
    stream_at(3, from_v2({"cuMemcpyHtoDAsync_v2", Copy, A::SizeThird})),
    stream_at(3, from_v2({"cuMemcpyDtoHAsync_v2", Copy, A::SizeThird})),
    stream_at(3, from_v2({"cuMemcpyDtoDAsync_v2", Copy, A::SizeThird})),
    stream_at(4, from_v2({"cuMemcpyHtoAAsync_v2", Copy})),
    stream_at(4, from_v2({"cuMemcpyAtoHAsync_v2", Copy})),
    stream_at(1, from_v2({"cuMemcpy2DAsync_v2", Copy})),
    stream_at(1, from_v2({"cuMemcpy3DAsync_v2", Copy})),
    stream_at(5, {"cuMemcpyPeerAsync", Copy}),
    stream_at(1, {"cuMemcpy3DPeerAsync", Copy}),
    stream_at(7, {"cuMemcpyBatchAsync_v2", Copy}, 13000),
    stream_at(3, {"cuMemcpy3DBatchAsync_v2", Copy}, 13000),
    in_default_stream(from_v2({"cuMemsetD8_v2", Fill})),
    in_default_stream(from_v2({"cuMemsetD16_v2", Fill})),
    in_default_stream(from_v2({"cuMemsetD32_v2", Fill})),
    in_default_stream(from_v2({"cuMemsetD2D8_v2", Fill})),
    in_default_stream(from_v2({"cuMemsetD2D16_v2", Fill})),
    in_default_stream(from_v2({"cuMemsetD2D32_v2", Fill})),
    stream_at(3, {"cuMemsetD8Async", Fill}),
    stream_at(3, {"cuMemsetD16Async", Fill}),
    stream_at(3, {"cuMemsetD32Async", Fill}),
    stream_at(5, {"cuMemsetD2D8Async", Fill}),
    stream_at(5, {"cuMemsetD2D16Async", Fill}),
    stream_at(5, {"cuMemsetD2D32Async", Fill}),

    from_v2({"cuMemAlloc_v2", Alloc, A::Allocate}),
    {"cuMemAllocManaged", Alloc, A::Allocate, ring::kManaged},
    from_v2({"cuMemAllocHost_v2", Alloc, A::Allocate}),
    {"cuMemHostAlloc", Alloc, A::Allocate},
    stream_at(2, {"cuMemAllocAsync", Alloc, A::Allocate}),
    stream_at(3, {"cuMemAllocFromPoolAsync", Alloc, A::Allocate}),
    from_v2({"cuMemAllocPitch_v2", Alloc, A::AllocateRows}),
    {"cuMemMap", Alloc, A::Map},
    {"cuMemHostRegister_v2", Alloc, A::Register},
    from_v2({"cuMemFree_v2", Alloc, A::Release}),
    {"cuMemFreeHost", Alloc, A::Release},
    stream_at(1, {"cuMemFreeAsync", Alloc, A::Release}),
    {"cuMemUnmap", Alloc, A::Unmap},
    {"cuMemHostUnregister", Alloc, A::Release},
    {"cuMemCreate", Alloc},
    {"cuMemRelease", Alloc},
    {"cuMemSetAccess", Alloc},
    {"cuMemPoolTrimTo", Alloc},
    from_v2({"cuArrayCreate_v2", Alloc}),
    from_v2({"cuArray3DCreate_v2", Alloc}),
    {"cuArrayDestroy", Alloc},
    {"cuMipmappedArrayCreate", Alloc},
    {"cuMipmappedArrayDestroy", Alloc},

    {"cuStreamCreate", Resource, A::NewStream},
    {"cuStreamCreateWithPriority", Resource, A::NewStream},
    {"cuGreenCtxStreamCreate", Resource, A::NewGreenStream},
    only_if_slow({"cuStreamDestroy_v2", Resource}),
    only_if_slow({"cuEventCreate", Resource}),
    only_if_slow({"cuEventDestroy_v2", Resource}),
    {"cuGraphExecDestroy", Resource},
    {"cuGreenCtxCreate", Resource},
    {"cuCtxEnablePeerAccess", Resource},
    {"cuCtxDisablePeerAccess", Resource},
    {"cuIpcGetMemHandle", Resource},
    {"cuIpcOpenMemHandle_v2", Resource},
    {"cuIpcCloseMemHandle", Resource},
    {"cuIpcGetEventHandle", Resource},
    {"cuIpcOpenEventHandle", Resource},
    {"cuMemExportToShareableHandle", Resource},
    {"cuMemImportFromShareableHandle", Resource},
    {"cuMulticastCreate", Resource},
    {"cuMulticastAddDevice", Resource},
    {"cuMulticastBindMem", Resource},
    {"cuMulticastBindAddr", Resource},
    {"cuMulticastUnbind", Resource},
    stream_at(4, {"cuMemPrefetchAsync_v2", Resource}, 12020),

    cheap(event_at(0, stream_at(1, {"cuEventRecord", EventRecord}))),
    cheap(event_at(0, stream_at(1, {"cuEventRecordWithFlags", EventRecord}))),
    cheap(event_at(1, stream_at(0, {"cuStreamWaitEvent", StreamWait}))),
    stream_at(0, {"cuLaunchHostFunc", HostFunction}),
    stream_at(0, {"cuStreamAddCallback", HostFunction}),

    {"cuCtxSynchronize_v2", Sync},
    stream_at(0, {"cuStreamSynchronize", Sync}),
    event_at(0, {"cuEventSynchronize", Sync}),
    stream_at(0, {"cuStreamQuery", Poll}),
    event_at(0, {"cuEventQuery", Poll}),
    {"cuEventElapsedTime_v2", Timing},
    from_v2({"cuMemGetInfo_v2", Query}),
});

// Runtime calls only lend their name and extent to the driver calls inside them. For the most
// frequent that is not worth a second callback, and a stack can tell the name.
constexpr TracedCall frequent(std::string_view name, ring::CallClass call_class) {
  return {name, call_class, A::Ignored, 0, true};
}

inline constexpr auto kRuntime = std::to_array<TracedCall>({
    {"cudaDeviceReset"},
    {"cudaDeviceSetLimit"},
    frequent("cudaLaunchKernel", Launch),
    frequent("cudaLaunchKernelExC", Launch),
    frequent("cudaLaunchCooperativeKernel", Launch),
    {"cudaGraphLaunch", GraphLaunch},
    {"cudaGraphInstantiate", GraphSetup},
    {"cudaGraphInstantiateWithFlags", GraphSetup},
    {"cudaGraphInstantiateWithParams", GraphSetup},
    {"cudaGraphUpload", GraphSetup},
    {"cudaMemcpy", Copy},
    {"cudaMemcpy2D", Copy},
    {"cudaMemcpy3D", Copy},
    {"cudaMemcpyPeer", Copy},
    {"cudaMemcpyToSymbol", Copy},
    {"cudaMemcpyFromSymbol", Copy},
    {"cudaMemcpyAsync", Copy},
    {"cudaMemcpy2DAsync", Copy},
    {"cudaMemcpy3DAsync", Copy},
    {"cudaMemcpyPeerAsync", Copy},
    {"cudaMemcpyToSymbolAsync", Copy},
    {"cudaMemcpyFromSymbolAsync", Copy},
    {"cudaMemset", Fill},
    {"cudaMemset2D", Fill},
    {"cudaMemsetAsync", Fill},
    {"cudaMemset2DAsync", Fill},
    {"cudaMalloc", Alloc},
    {"cudaMallocPitch", Alloc},
    {"cudaMallocManaged", Alloc},
    {"cudaMallocHost", Alloc},
    {"cudaHostAlloc", Alloc},
    {"cudaHostRegister", Alloc},
    {"cudaMallocAsync", Alloc},
    {"cudaMallocFromPoolAsync", Alloc},
    {"cudaFree", Alloc},
    {"cudaFreeHost", Alloc},
    {"cudaFreeAsync", Alloc},
    {"cudaHostUnregister", Alloc},
    {"cudaDeviceSynchronize", Sync},
    {"cudaStreamSynchronize", Sync},
    {"cudaEventSynchronize", Sync},
    {"cudaMemGetInfo", Query},
    {"cudaGetDeviceProperties", Query},
    frequent("cudaStreamQuery", Poll),
    frequent("cudaEventQuery", Poll),
});

}  // namespace call_table
}  // namespace coldtrace::agent
