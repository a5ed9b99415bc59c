#include "collector/host/memory_map.h"

#include <sys/mman.h>

#include <algorithm>

#include "collector/host/system.h"

namespace coldtrace {

bool MemoryMap::is_managed(uint64_t address) {
  if (stale_ && monotonic_now() > read_at_ + 200 * kMillisecond) {
    stale_ = false;
    read_at_ = monotonic_now();
    managed_.clear();
    const std::string map = read_text(path_);
    for (const std::string_view line : split(map, "\n")) {
      if (line.ends_with("/dev/nvidia-uvm"))
        managed_.emplace_back(number_in(line, 16), number_in(line.substr(line.find('-') + 1), 16));
    }
  }
  return std::ranges::any_of(
      managed_, [&](const auto& range) { return address >= range.first && address < range.second; });
}

Nanos measure_fault_cost() {
  constexpr size_t kPages = 128;
  constexpr size_t kPage = 4096;
  const Nanos start = own_processor_time();
  void* memory = mmap(nullptr, kPages * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return 0;
  for (size_t page = 0; page < kPages; ++page) static_cast<volatile char*>(memory)[page * kPage] = 1;
  munmap(memory, kPages * kPage);
  return (own_processor_time() - start) / static_cast<Nanos>(kPages);
}

}  // namespace coldtrace
