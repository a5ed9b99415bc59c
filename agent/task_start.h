// When a process or a thread began, by the kernel's record.
#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "agent/clock.h"
#include "agent/paths.h"

namespace coldtrace::agent {

inline uint64_t clock_tick() { return kSecond / sysconf(_SC_CLK_TCK); }

// From a task's `stat` file, rounded down to a clock tick. 0 if the file cannot be read.
inline uint64_t read_task_start(const char* stat_path) {
  constexpr int kFieldsAfterName = 20;
  std::array<char, 1024> text{};
  read_file(stat_path, text);
  const char* field = std::strrchr(text.data(), ')');
  for (int count = 0; count < kFieldsAfterName && field != nullptr; ++count)
    field = std::strchr(field + 1, ' ');
  if (field == nullptr) return 0;
  const uint64_t age = now(CLOCK_BOOTTIME) - std::strtoull(field, nullptr, 10) * clock_tick();
  return now() - std::min(age, now());
}

}  // namespace coldtrace::agent
