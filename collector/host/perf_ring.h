#pragma once

#include <linux/perf_event.h>

#include <cstring>
#include <functional>
#include <span>

#include "collector/host/system.h"

namespace coldtrace {

// A software event that needs no privilege. Each of its records ends in a time and a CPU.
perf_event_attr software_event(uint64_t which);

// Empty, with errno set, if the kernel refuses.
Descriptor open_event(perf_event_attr event, int thread, int cpu);

// A record, as the words after its header.
struct PerfRecord {
  perf_event_header header;
  std::span<const uint64_t> words;

  // Of a record that is no sample.
  Nanos time() const { return static_cast<Nanos>(words[words.size() - 2]); }
  int cpu() const { return static_cast<int>(words.back() & UINT32_MAX); }
  bool switches_out() const { return (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0; }
};

// An event, and the kernel's buffer of its records.
class PerfRing {
 public:
  // Empty, with errno set, if the event is or the buffer cannot be had.
  explicit PerfRing(Descriptor event);
  PerfRing(const PerfRing&) = delete;
  PerfRing& operator=(const PerfRing&) = delete;
  ~PerfRing();

  explicit operator bool() const { return page_ != nullptr; }
  int descriptor() const { return event_.get(); }
  // False if records may have been lost since the last time.
  bool drain(const std::function<void(const PerfRecord&)>& visit);

 private:
  Descriptor event_;
  perf_event_mmap_page* page_ = nullptr;
  std::vector<uint64_t> record_;
};

}  // namespace coldtrace
