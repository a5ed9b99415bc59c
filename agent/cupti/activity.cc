#include "agent/cupti/activity.h"

#include <sys/mman.h>

#include <cstdlib>
#include <optional>

#include "agent/clock.h"
#include "agent/cupti/buffer_pool.h"
#include "agent/cupti/library.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/region.h"
#include "agent/recorder/this_thread.h"

namespace coldtrace::agent::cupti {
namespace {

using ring::DeviceOpKind;
using ring::SpanKind;

BufferPool* pool = nullptr;

// CUPTI's clock less ours. Taken afresh for each buffer, since CUPTI's may be stepped or slewed.
uint64_t clock_offset() {
  uint64_t best_width = UINT64_MAX;
  uint64_t offset = 0;
  for (int attempt = 0; attempt < 3; ++attempt) {
    uint64_t theirs = 0;
    const uint64_t before = now();
    library.timestamp(&theirs);
    const uint64_t width = now() - before;
    if (width < best_width) {
      best_width = width;
      offset = theirs - (before + width / 2);
    }
  }
  return offset;
}

std::optional<SpanKind> span_kind(CUpti_ActivityOverheadKind kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING:
      return SpanKind::ModuleLoad;
    case CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING:
      return SpanKind::FunctionLoad;
    case CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL:
      return SpanKind::QueueFull;
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH:
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION:
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE:
    case CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST:
      return SpanKind::Tracer;
    default:
      return std::nullopt;
  }
}

SpanKind span_kind(CUpti_ActivityJitOperationType operation) {
  if (operation == CUPTI_ACTIVITY_JIT_OPERATION_CACHE_LOAD) return SpanKind::JitCacheLoad;
  return operation == CUPTI_ACTIVITY_JIT_OPERATION_CACHE_STORE ? SpanKind::JitCacheStore
                                                               : SpanKind::JitCompile;
}

// The record types are the oldest with the fields read here; later versions only add to the end.
class Translator {
 public:
  explicit Translator(ThreadRecorder& thread) : thread_(thread) {}

  void translate(const CUpti_Activity& record) {
    switch (record.kind) {
      case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: {
        const auto& kernel = as<CUpti_ActivityKernel9>(record);
        return device_op(kernel, DeviceOpKind::Kernel, kernel.name != nullptr ? define_name(kernel.name) : 0,
                         0);
      }
      case CUPTI_ACTIVITY_KIND_MEMCPY:
        return transfer(as<CUpti_ActivityMemcpy5>(record), DeviceOpKind::Copy);
      case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return transfer(as<CUpti_ActivityMemcpyPtoP4>(record), DeviceOpKind::Copy);
      case CUPTI_ACTIVITY_KIND_MEMSET:
        return transfer(as<CUpti_ActivityMemset4>(record), DeviceOpKind::Fill);
      case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        return device_op(as<CUpti_ActivityGraphTrace2>(record), DeviceOpKind::Graph, 0, 0);
      case CUPTI_ACTIVITY_KIND_JIT: {
        const auto& jit = as<CUpti_ActivityJit2>(record);
        return span(jit, span_kind(jit.jitOperationType), jit.threadId);
      }
      case CUPTI_ACTIVITY_KIND_OVERHEAD:
        return overhead(as<CUpti_ActivityOverhead3>(record));
      default:
        return;
    }
  }

 private:
  template <typename Record>
  static const Record& as(const CUpti_Activity& record) {
    return reinterpret_cast<const Record&>(record);
  }

  template <typename Record>
  void device_op(const Record& record, DeviceOpKind kind, ring::DefinitionId name, uint64_t bytes) {
    if (record.start == 0 || record.end < record.start) {  // It had not finished at exit.
      ++shared_region->header.dropped_by_source;
      return;
    }
    thread_.record_device_op({{},
                              kind,
                              record.start - offset_,
                              record.end - offset_,
                              record.correlationId,
                              name,
                              record.deviceId,
                              record.streamId,
                              bytes});
  }

  template <typename Record>
  void transfer(const Record& record, DeviceOpKind kind) {
    device_op(record, kind, 0, record.bytes);
  }

  template <typename Record>
  void span(const Record& record, SpanKind kind, uint32_t thread) {
    if (record.start == 0 || record.end < record.start) return;
    thread_.record_span(kind, record.start - offset_, record.end - offset_, thread);
  }

  void overhead(const CUpti_ActivityOverhead3& record) {
    const std::optional<SpanKind> kind = span_kind(record.overheadKind);
    if (kind)
      span(record, *kind,
           record.objectKind == CUPTI_ACTIVITY_OBJECT_THREAD ? record.objectId.pt.threadId : 0);
    if (kind == SpanKind::QueueFull) free(record.overheadData);  // CUPTI leaves it to the client.
  }

  ThreadRecorder& thread_;
  uint64_t offset_ = clock_offset();
};

void CUPTIAPI on_buffer_wanted(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer = pool->take();
  *size = *buffer != nullptr ? BufferPool::kBufferBytes : 0;
  *most_records = 0;
}

void CUPTIAPI on_buffer_done(CUcontext context, uint32_t stream, uint8_t* buffer, size_t /*size*/,
                             size_t used) {
  if (!pool->owns(buffer)) return;
  CUpti_Activity* record = nullptr;
  if (const ThisThread thread; thread) {
    Translator translator(*thread);
    while (library.next_record(buffer, used, &record) == CUPTI_SUCCESS) translator.translate(*record);
    size_t dropped = 0;
    library.dropped_records(context, stream, &dropped);
    shared_region->header.dropped_by_source += dropped;
  } else {
    while (library.next_record(buffer, used, &record) == CUPTI_SUCCESS) ThisThread::count_lost_event();
  }
  pool->give_back(buffer);
}

bool wants_graph_nodes() {
  const char* setting = getenv("COLDTRACE_GRAPH_NODES");
  return setting != nullptr && std::string_view(setting) == "1";
}

}  // namespace

CUptiResult start_activity() {
  void* memory = mmap(nullptr, sizeof(BufferPool), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return CUPTI_ERROR_OUT_OF_MEMORY;
  // After a fork, each page that a child shared would fault again on a launching thread.
  madvise(memory, sizeof(BufferPool), MADV_WIPEONFORK);
  pool = static_cast<BufferPool*>(memory);
  pool->prefault();

  uint8_t zeroed = 1;
  size_t size = sizeof zeroed;
  library.set_attribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &zeroed);
  library.set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
  CUptiResult result = library.register_buffers(on_buffer_wanted, on_buffer_done);
  if (result == CUPTI_SUCCESS) result = library.enable_activity(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  if (result != CUPTI_SUCCESS) return result;

  for (const CUpti_ActivityKind kind :
       {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET,
        CUPTI_ACTIVITY_KIND_JIT, CUPTI_ACTIVITY_KIND_OVERHEAD}) {
    if (library.enable_activity(kind) != CUPTI_SUCCESS) {
      define_unavailable("device-detail", "CUPTI refused a kind of record; use one that matches the driver");
    }
  }
  // Safe only because we start with the driver: enabling it once a graph exists crashes the program.
  if (!wants_graph_nodes()) library.enable_activity(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
  return CUPTI_SUCCESS;
}

}  // namespace coldtrace::agent::cupti
