// A stand-in libcupti.so.13: callbacks for the stand-in driver's calls, and a record for each launch or fill.
// Where the real one would hang or crash the program, it aborts. With STANDIN_CUPTI_FAILS, after 50 records
// it gives times of `zero` or of the `future`, shuts itself down (`fatal`), or does to each launch what
// CUPTI 13 does to a thousand (`leak`).
#include <cupti.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <mutex>
#include <string_view>

#include "tests/agent/standin/latecomer.h"
#include "tests/agent/standin/observer.h"

namespace {

constexpr auto kNames = std::to_array<const char*>(
    {"", "cuDevicePrimaryCtxRetain", "cuMemAlloc_v2", "cuMemFree_v2", "cuMemsetD8_v2", "cuModuleLoadData",
     "cuModuleUnload", "cuModuleGetFunction", "cuLaunchKernel", "cuCtxSynchronize", "cuStreamSynchronize",
     "cuGraphAddKernelNode_v2", "cuGraphInstantiateWithFlags", "cuGraphExecKernelNodeSetParams_v2",
     "cuGraphExecUpdate_v2", "cuGraphLaunch"});
constexpr size_t kRecordBytes = sizeof(CUpti_ActivityKernel9);

std::atomic<CUpti_CallbackFunc> subscriber;
std::array<std::atomic<bool>, kNames.size()> enabled;
std::atomic<bool> records_kernels;
std::atomic<bool> records_endless_kernel;

// On the heap from subscribing until finalising, and used after each callback.
std::atomic<uint64_t*> state;
constexpr uint64_t kStateMark = 0x600d;
constexpr size_t kBytesThatShow = size_t{1} << 30;  // In the size of the address space.

std::mutex buffer_mutex;
CUpti_BuffersCallbackRequestFunc request_buffer;
CUpti_BuffersCallbackCompleteFunc complete_buffer;
uint8_t* buffer;
size_t buffer_size;
size_t buffer_used;

void forbid(bool condition, const char* what) {
  if (!condition) return;
  fprintf(stderr, "stand-in CUPTI: %s\n", what);
  abort();
}

void deliver() {
  if (buffer != nullptr) complete_buffer(nullptr, 0, buffer, buffer_size, buffer_used);
  buffer = nullptr;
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
  if (buffer_used + kRecordBytes > buffer_size) deliver();
  if (buffer == nullptr) {
    size_t most_records = 0;
    request_buffer(&buffer, &buffer_size, &most_records);
    buffer_used = 0;
  }
  std::memcpy(buffer + buffer_used, &record, sizeof record);
  buffer_used += kRecordBytes;
}

void leak_for_a_thousand(uint32_t correlation) {
  if (!standin_state().has_graphs) return;
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
  forbid(mmap(nullptr, 32'000, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED, "out of memory");
  for (int copy = 1; copy < 1000 && records_kernels; ++copy)
    add_record(CUpti_ActivityKernel9{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL}, correlation);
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
    if (call.kernel != nullptr && fails_by("leak")) leak_for_a_thousand(call.correlation);
    if (records_kernels && call.kernel != nullptr) {
      if (std::string_view(call.kernel) == "endless") records_endless_kernel = true;
      add_record(CUpti_ActivityKernel9{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = call.kernel},
                 call.correlation);
    } else if (records_kernels && name == "cuGraphLaunch") {
      add_record(
          CUpti_ActivityKernel9{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = "work", .graphId = 1},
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
  const char* pretended = getenv("STANDIN_CUPTI_VERSION");
  *version = pretended != nullptr ? atoi(pretended) : CUPTI_API_VERSION;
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
  standin_set_observer(observe);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*unused*/) {
  latecomer::await_one();
  subscriber = nullptr;
  for (std::atomic<bool>& flag : enabled) flag = false;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize() {
  forbid(standin_state().runs_endless_kernel, "finalised during an endless kernel");
  forbid(subscriber != nullptr, "finalised with a subscriber");
  standin_set_observer(nullptr);
  free(state);
  ++latecomer::detaches;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) records_kernels = false;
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
  if (forced == 0 && records_endless_kernel && standin_state().runs_endless_kernel) return CUPTI_SUCCESS;
  const std::lock_guard lock(buffer_mutex);
  deliver();
  return CUPTI_SUCCESS;
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
