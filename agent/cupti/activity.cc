#include "agent/cupti/activity.h"

#include <sys/mman.h>

#include <cstdlib>

#include "agent/cupti/buffer_pool.h"
#include "agent/cupti/library.h"
#include "agent/cupti/records.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/region.h"
#include "agent/recorder/this_thread.h"
#include "agent/standard_error.h"
#include "common/settings.h"

namespace coldtrace::agent::cupti {
namespace {

// Room for 10,000 records. The launch that fills one pauses, with no overhead record, for a time that
// grows with its size: 0.4 ms at CUPTI's usual ten times this.
constexpr size_t kDeviceBufferBytes = 320'000;
constexpr size_t kMaxDeviceBuffers = 2500;  // as much room in all as CUPTI allows itself

// MEMCPY brings MEMCPY2, for copies between GPUs, with it. If that is asked for as well, a device-to-device
// copy leaves CUPTI a pointer that a flush frees and the next graph launch follows, and the GPU faults.
constexpr std::array kLesserKinds = {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET,
                                     CUPTI_ACTIVITY_KIND_JIT, CUPTI_ACTIVITY_KIND_OVERHEAD};

BufferPool* pool = nullptr;
std::atomic<bool> is_discarding{false};
bool wants_whole_graphs = false;
bool times_whole_graphs = false;
size_t usual_device_buffer = 0;
size_t usual_device_buffers = 0;

template <typename Value>
void set_attribute(CUpti_ActivityAttribute attribute, Value value) {
  size_t size = sizeof value;
  library.set_attribute(attribute, &size, &value);
}

void CUPTIAPI on_buffer_wanted(uint8_t** buffer, size_t* size, size_t* most_records) {
  const KeepErrno keep;
  const std::span<uint8_t> taken = pool->take();
  *buffer = taken.data();
  *size = taken.size();
  *most_records = 0;
}

void CUPTIAPI on_buffer_done(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size, size_t used) {
  if (!pool->owns({buffer, size})) return;
  if (is_discarding) {
    discard_records(buffer, used);
  } else if (const ThisThread thread; thread) {
    translate_records(buffer, used, *thread);
    size_t dropped = 0;
    library.dropped_records(context, stream, &dropped);
    shared_region->header.dropped_by_source += dropped;
  } else {
    for (size_t left = discard_records(buffer, used); left > 0; --left) ThisThread::count_lost_event();
  }
  pool->give_back({buffer, size});
}

bool wants_graph_nodes() {
  const std::string_view text = setting("COLDTRACE_GRAPH_NODES");
  const std::optional<bool> wish = text.empty() ? false : parse_switch(text);
  if (!wish)
    warn("COLDTRACE_GRAPH_NODES=%s is neither on nor off, so it is off; set it to 1 or 0", text.data());
  return wish.value_or(false);
}

bool create_pool() {
  void* memory = mmap(nullptr, sizeof(BufferPool), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return false;
  // After a fork, each page that a child shared would fault again on a launching thread.
  madvise(memory, sizeof(BufferPool), MADV_WIPEONFORK);
  madvise(memory, sizeof(BufferPool), MADV_NOHUGEPAGE);  // Most of each buffer is never touched.
  pool = static_cast<BufferPool*>(memory);
  pool->prefault();
  return true;
}

}  // namespace

CUptiResult start_activity(Start start) {
  if (pool == nullptr && !create_pool()) return CUPTI_ERROR_OUT_OF_MEMORY;
  // Asking for whole graphs once one exists crashes the program.
  wants_whole_graphs = start != Start::Late && !wants_graph_nodes();
  times_whole_graphs = wants_whole_graphs && !library.traits.crashes_timing_whole_graphs;
  is_discarding = false;
  set_attribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, uint8_t{1});
  size_t size = sizeof usual_device_buffer;
  library.get_attribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE, &size, &usual_device_buffer);
  library.get_attribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT, &size, &usual_device_buffers);
  // A graph traced by node may need room for very many records at once.
  if (times_whole_graphs) {
    set_attribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE, kDeviceBufferBytes);
    set_attribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT, kMaxDeviceBuffers);
  }
  library.set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
  CUptiResult result = library.register_buffers(on_buffer_wanted, on_buffer_done);
  if (result == CUPTI_SUCCESS) result = library.enable_activity(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  if (result != CUPTI_SUCCESS) return result;

  for (const CUpti_ActivityKind kind : kLesserKinds) {
    if (library.enable_activity(kind) != CUPTI_SUCCESS) {
      define_unavailable("device-detail", reason("cupti-refused-record"));
    }
  }
  if (times_whole_graphs) library.enable_activity(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
  return CUPTI_SUCCESS;
}

bool is_forced_to_time_nodes() { return wants_whole_graphs && !times_whole_graphs; }

bool is_activity_over() {
  library.flush_all(0);
  return pool->held_bytes() == 0;
}

uint64_t bytes_awaiting_gpu() { return pool->held_bytes(); }

void mark_unfinished_work() { pool->mark_held(); }

bool has_marked_work_ended() { return !pool->holds_marked(); }

void set_discarding(bool discarding) { is_discarding = discarding; }

void stop_activity() {
  library.disable_activity(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  if (times_whole_graphs) library.disable_activity(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
  for (const CUpti_ActivityKind kind : kLesserKinds) library.disable_activity(kind);
  // Any buffer of ours that CUPTI kept would go to the next client, which would free it.
  library.flush_all(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  set_attribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, uint8_t{0});
  if (usual_device_buffer != 0) set_attribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE, usual_device_buffer);
  if (usual_device_buffers != 0)
    set_attribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT, usual_device_buffers);
  library.set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT);
}

}  // namespace coldtrace::agent::cupti
