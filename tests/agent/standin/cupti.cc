// A stand-in libcupti.so.13: callbacks for the stand-in driver's calls, and a record for each launch or fill.
// Where the real one would hang or crash the program, it aborts. With STANDIN_CUPTI_FAILS, after 50 records
// it gives times of `zero` or of the `future`, shuts itself down (`fatal`), leaks as CUPTI 13 does (`leak`),
// or never ends a forced flush (`flush`). With STANDIN_CUPTI_THREAD it has a thread, as the real one does.
#include <cupti.h>
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <mutex>
#include <string_view>
#include <vector>

#include "tests/agent/standin/latecomer.h"
#include "tests/agent/standin/observer.h"

namespace {

constexpr auto kNames = std::to_array<const char*>({"",
                                                    "cuDevicePrimaryCtxRetain",
                                                    "cuMemAlloc_v2",
                                                    "cuMemFree_v2",
                                                    "cuMemsetD8_v2",
                                                    "cuModuleLoadData",
                                                    "cuModuleUnload",
                                                    "cuModuleGetFunction",
                                                    "cuLaunchKernel",
                                                    "cuCtxSynchronize",
                                                    "cuStreamSynchronize",
                                                    "cuGraphAddKernelNode_v2",
                                                    "cuGraphInstantiateWithFlags",
                                                    "cuGraphExecKernelNodeSetParams_v2",
                                                    "cuGraphExecUpdate_v2",
                                                    "cuGraphLaunch",
                                                    "cuMemcpy",
                                                    "cuMemcpy2D_v2",
                                                    "cuMemcpy3D_v2",
                                                    "cuStreamCreate",
                                                    "cuEventRecord",
                                                    "cuStreamWaitEvent",
                                                    "cuEventSynchronize",
                                                    "cuStreamSynchronize_ptsz",
                                                    "cuIpcOpenMemHandle_v2",
                                                    "cuLibraryLoadData"});
constexpr size_t kRecordBytes = sizeof(CUpti_ActivityKernel9);

std::atomic<CUpti_CallbackFunc> subscriber;
std::array<std::atomic<bool>, kNames.size()> enabled;
std::atomic<bool> records_kernels;
std::atomic<bool> records_endless_kernel;
std::atomic<bool> records_copies;
std::atomic<bool> records_whole_graphs;
std::atomic<bool> has_timed_nodes;
std::atomic<bool> lost_track_of_graph;
std::atomic<bool> has_had_sole_subscriber;

// On the heap from subscribing until finalising, and used after each callback.
std::atomic<uint64_t*> state;
constexpr uint64_t kStateMark = 0x600d;
constexpr size_t kBytesThatShow = size_t{1} << 30;  // In the size of the address space.

std::mutex buffer_mutex;
CUpti_BuffersCallbackRequestFunc request_buffer;
CUpti_BuffersCallbackCompleteFunc complete_buffer;
struct Buffer {
  uint8_t* start = nullptr;
  size_t size = 0;
  size_t used = 0;
};
auto& buffers = *new std::vector<Buffer>;  // The agent flushes after static destructors have run.

uint32_t own_version() {
  const char* pretended = getenv("STANDIN_CUPTI_VERSION");
  return pretended != nullptr ? atoi(pretended) : CUPTI_API_VERSION;
}

void forbid(bool condition, const char* what) {
  if (!condition) return;
  fprintf(stderr, "stand-in CUPTI: %s\n", what);
  abort();
}

void deliver(bool forced) {
  if (!forced && records_endless_kernel && standin_state().runs_endless_kernel) return;
  for (const Buffer& buffer : buffers) complete_buffer(nullptr, 0, buffer.start, buffer.size, buffer.used);
  buffers.clear();
}

std::atomic<uint64_t> records_made;

bool fails_by(std::string_view way) {
  static const char* const chosen = getenv("STANDIN_CUPTI_FAILS");
  return chosen != nullptr && chosen == way && records_made >= 50;
}

template <typename Record>
void add_record(Record record, uint32_t correlation) {
  uint64_t time = 0;
  cuptiGetTimestamp(&time);
  if (fails_by("zero")) time = 0;
  if (fails_by("future")) time += uint64_t{1} << 62;
  ++records_made;
  record.start = time;
  record.end = time + 100;
  record.correlationId = correlation;
  const std::lock_guard lock(buffer_mutex);
  if (buffers.empty() || buffers.back().used + kRecordBytes > buffers.back().size) {
    deliver(false);
    Buffer& fresh = buffers.emplace_back();
    size_t most_records = 0;
    request_buffer(&fresh.start, &fresh.size, &most_records);
    forbid(fresh.start == nullptr, "was given no buffer");
  }
  std::memcpy(buffers.back().start + buffers.back().used, &record, sizeof record);
  buffers.back().used += kRecordBytes;
}

void leak() {
  [[maybe_unused]] static void* volatile lost;
  if (standin_state().has_graphs) lost = std::memset(malloc(24), 1, 24);
}

void observe(StandinCall& call) {
  const std::string_view name = call.name;
  const CUpti_CallbackFunc callback = subscriber;
  if (fails_by("fatal") && callback != nullptr) {
    cuptiUnsubscribe(nullptr);
    records_kernels = false;
    return callback(nullptr, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, nullptr);
  }
  if (call.is_exit && call.result == 0) {
    if (call.kernel != nullptr && fails_by("leak")) leak();
    if (name == "cuGraphLaunch" && !records_whole_graphs) {
      if (records_kernels) has_timed_nodes = true;
      if (!records_kernels && has_timed_nodes) lost_track_of_graph = true;
    }
    if (records_kernels && call.kernel != nullptr) {
      if (std::string_view(call.kernel) == "endless") records_endless_kernel = true;
      add_record(CUpti_ActivityKernel9{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = call.kernel},
                 call.correlation);
    } else if (records_kernels && name == "cuGraphLaunch") {
      add_record(
          CUpti_ActivityKernel9{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = "work", .graphId = 1},
          call.correlation);
    } else if (records_copies && name == "cuMemcpy3D_v2") {  // As if it went to another GPU.
      add_record(CUpti_ActivityMemcpyPtoP4{.kind = CUPTI_ACTIVITY_KIND_MEMCPY2, .bytes = 3},
                 call.correlation);
    } else if (records_kernels && name == "cuMemsetD8_v2") {
      add_record(CUpti_ActivityMemset4{.kind = CUPTI_ACTIVITY_KIND_MEMSET}, call.correlation);
    } else if (callback != nullptr && name == "cuDevicePrimaryCtxRetain") {
      callback(nullptr, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED, nullptr);
    }
  }
  uint32_t id = 1;
  while (name != kNames.at(id)) ++id;
  const CUpti_CallbackData data{call.is_exit ? CUPTI_API_EXIT : CUPTI_API_ENTER,
                                call.name,
                                call.parameters,
                                &call.result,
                                call.kernel,
                                nullptr,
                                1,
                                nullptr,
                                call.correlation};
  if (callback == nullptr || !enabled[id]) return;
  const volatile uint64_t* own = state;
  latecomer::enter_callback();
  callback(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  latecomer::leave_callback();
  forbid(*own != kStateMark, "a thread in a callback lost its state");
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUptiResult cuptiGetVersion(uint32_t* version) {
  *version = own_version();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult /*unused*/, const char** text) {
  *text = "a stand-in error";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* timestamp) {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  *timestamp = time.tv_sec * 1000000000ULL + time.tv_nsec;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* /*unused*/, CUpti_CallbackFunc callback,
                           void* /*unused*/) {
  forbid(standin_state().runs_endless_kernel && !standin_state().is_observed,
         "attached during an endless kernel");
  if (!standin_state().is_observed || state == nullptr) {
    auto* fresh = static_cast<uint64_t*>(malloc(latecomer::is_wanted() ? kBytesThatShow : sizeof kStateMark));
    *fresh = kStateMark;
    state = fresh;
  }
  CUpti_CallbackFunc none = nullptr;
  if (!subscriber.compare_exchange_strong(none, callback))
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  has_had_sole_subscriber = true;
  standin_set_observer(observe);
  if (pthread_t thread{}; getenv("STANDIN_CUPTI_THREAD") != nullptr)
    pthread_create(
        &thread, nullptr, [](void*) { return pause(), static_cast<void*>(nullptr); }, nullptr);
  return CUPTI_SUCCESS;
}

// As for a client that asks to share CUPTI.
CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data,
                              CUpti_SubscriberParams* /*unused*/) {
  return has_had_sole_subscriber ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                                 : cuptiSubscribe(handle, callback, data);
}

CUptiResult cuptiActivitySetAttribute_v2(CUpti_SubscriberHandle /*unused*/,
                                         CUpti_ActivityAttribute /*unused*/, size_t* /*unused*/,
                                         void* /*unused*/) {
  forbid(records_kernels, "an attribute was changed under another client");
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*unused*/) {
  latecomer::await_one();
  subscriber = nullptr;
  for (std::atomic<bool>& flag : enabled) flag = false;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize() {
  if (getenv("STANDIN_CUPTI_FINALIZES_SLOWLY") != nullptr) usleep(200'000);
  forbid(standin_state().runs_endless_kernel, "finalised during an endless kernel");
  forbid(subscriber != nullptr, "finalised with a subscriber");
  forbid(standin_state().would_ruin_capture, "finalised beside a capture, in the global mode");
  forbid(lost_track_of_graph, "finalised after a graph had run with no records");
  forbid(own_version() < 24 && standin_state().has_graphs, "finalised with graphs, before 12.6");
  has_timed_nodes = has_had_sole_subscriber = false;
  standin_set_observer(nullptr);
  free(state);
  ++latecomer::detaches;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) records_kernels = false;
  if (kind == CUPTI_ACTIVITY_KIND_MEMCPY) records_copies = false;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetAttribute(CUpti_ActivityAttribute /*unused*/, size_t* /*unused*/,
                                      void* /*unused*/) {
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= kNames.size()) return CUPTI_ERROR_INVALID_PARAMETER;
  *name = kNames[id];
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle /*unused*/, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API) enabled.at(id) = on != 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType /*unused*/) { return CUPTI_SUCCESS; }

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute /*unused*/, size_t* /*unused*/,
                                      void* /*unused*/) {
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  const std::lock_guard lock(buffer_mutex);
  request_buffer = request;
  complete_buffer = complete;
  standin_set_observer(observe);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  forbid(kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE && standin_state().has_graphs,
         "asked for whole graphs too late");
  forbid(kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE && own_version() < 24,
         "asked for whole graphs, before 12.6");
  forbid(kind == CUPTI_ACTIVITY_KIND_MEMCPY2, "asked for copies between GPUs, which MEMCPY has turned on");
  if (kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE) records_whole_graphs = true;
  if (kind == CUPTI_ACTIVITY_KIND_MEMCPY) records_copies = true;
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) records_kernels = true;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* records, size_t used, CUpti_Activity** record) {
  uint8_t* next = *record == nullptr ? records : reinterpret_cast<uint8_t*>(*record) + kRecordBytes;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return next < records + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*unused*/, uint32_t /*unused*/, size_t* dropped) {
  *dropped = 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t forced) {
  forbid(own_version() == 130'000, "flushed, in the first release of 13.0");
  while (forced != 0 && fails_by("flush")) pause();
  const std::lock_guard lock(buffer_mutex);
  deliver(forced != 0);
  return CUPTI_SUCCESS;
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
