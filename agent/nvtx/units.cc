// The ranges that the Python module begins and ends.
#include <algorithm>
#include <cstring>

#include "agent/nvtx/pushed_ranges.h"
#include "agent/nvtx/started_ranges.h"
#include "common/unit_ranges.h"

namespace nvtx = coldtrace::agent::nvtx;

#pragma GCC visibility push(default)
extern "C" {

void coldtrace_begin_step() { nvtx::push({nvtx::label_for(coldtrace::kStepRange, nvtx::Use::Range).label}); }

void coldtrace_end_step() { nvtx::pop(); }

// All requests share one label, so that ids of any form use up none.
uint64_t coldtrace_begin_request(const char* id) {
  constexpr std::string_view kPattern = coldtrace::kRequestRange;
  std::array<char, coldtrace::ring::kLongestAnnotation> text;
  const size_t prefix = kPattern.copy(text.data(), kPattern.size() - 1);
  const size_t size = strnlen(id, text.size() - prefix);
  std::copy_n(id, size, text.data() + prefix);
  return nvtx::start(
      {.label = nvtx::label_for(kPattern, nvtx::Use::Range).label, .text = {text.data(), prefix + size}});
}

void coldtrace_end_request(uint64_t handle) { nvtx::end(handle); }
}
#pragma GCC visibility pop
