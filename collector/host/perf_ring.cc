#include "collector/host/perf_ring.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <ctime>

namespace coldtrace {
namespace {

// Small, because it counts against the user's locked memory.
constexpr size_t kBufferBytes = 64U << 10;  // whole pages, even of the largest size

size_t page_bytes() { return getpagesize(); }

}  // namespace

perf_event_attr software_event(uint64_t which) {
  perf_event_attr event{};
  event.type = PERF_TYPE_SOFTWARE;
  event.size = sizeof event;
  event.config = which;
  event.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
  event.exclude_kernel = 1;
  event.exclude_hv = 1;
  event.sample_id_all = 1;
  event.use_clockid = 1;
  event.clockid = CLOCK_MONOTONIC;
  // Waking a reader would cost the watched thread an interrupt, and the collector polls.
  event.watermark = 1;
  event.wakeup_watermark = kBufferBytes;
  return event;
}

Descriptor open_event(perf_event_attr event, int thread, int cpu) {
  return Descriptor(
      static_cast<int>(syscall(SYS_perf_event_open, &event, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
}

PerfRing::PerfRing(Descriptor event) : event_(std::move(event)) {
  if (!event_) return;
  void* memory =
      mmap(nullptr, page_bytes() + kBufferBytes, PROT_READ | PROT_WRITE, MAP_SHARED, event_.get(), 0);
  if (memory != MAP_FAILED) page_ = static_cast<perf_event_mmap_page*>(memory);
}

PerfRing::~PerfRing() {
  if (page_ != nullptr) munmap(page_, page_bytes() + kBufferBytes);
}

bool PerfRing::drain(const std::function<void(const PerfRecord&)>& visit) {
  if (page_ == nullptr) return false;
  constexpr size_t kWords = kBufferBytes / sizeof(uint64_t);
  const uint64_t* words = reinterpret_cast<const uint64_t*>(page_) + page_bytes() / sizeof(uint64_t);
  const uint64_t head = std::atomic_ref(page_->data_head).load(std::memory_order_acquire);
  // The kernel tells of a loss only once there is room again, which is too late.
  bool whole = head - page_->data_tail < kBufferBytes - 256;
  perf_event_header header{};
  for (uint64_t tail = page_->data_tail; tail < head; tail += header.size) {
    const size_t first = tail / sizeof(uint64_t);
    std::memcpy(&header, &words[first % kWords], sizeof header);
    if (header.size < 3 * sizeof(uint64_t)) break;
    record_.resize(header.size / sizeof(uint64_t) - 1);
    for (size_t index = 0; index < record_.size(); ++index)
      record_[index] = words[(first + 1 + index) % kWords];
    if (header.type == PERF_RECORD_LOST) whole = false;
    visit({header, record_});
  }
  std::atomic_ref(page_->data_tail).store(head, std::memory_order_release);
  return whole;
}

}  // namespace coldtrace
