#include "agent/cupti/source.h"

#include <cstdio>

#include "agent/clock.h"
#include "agent/cupti/activity.h"
#include "agent/cupti/callbacks.h"
#include "agent/cupti/library.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/this_thread.h"

namespace coldtrace::agent::cupti {
namespace {

std::atomic<bool> has_activity{false};

const char* explain(CUptiResult result) {
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    return "another profiler holds CUPTI; run the program without it";
  }
  static std::array<char, 256> text;
  const char* name = "an unknown error";
  library.result_string(result, &name);
  snprintf(text.data(), text.size(),
           "CUPTI failed with %s; set COLDTRACE_CUPTI to one that matches the driver", name);
  return text.data();
}

}  // namespace

const char* start() {
  if (const char* problem = load_library()) return problem;
  if (const CUptiResult result = start_callbacks(); result != CUPTI_SUCCESS) return explain(result);
  if (const CUptiResult result = start_activity(); result != CUPTI_SUCCESS) {
    const char* problem = explain(result);
    warn("no device times: %s", problem);
    define_unavailable("device-times", problem);
  } else {
    has_activity = true;
  }
  return nullptr;
}

void flush(Flush what) {
  if (!has_activity) return;
  const uint64_t start = now();
  library.flush_all(what == Flush::Everything ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  if (const ThisThread thread; thread) thread->record_span(ring::SpanKind::TracerFlush, start, now(), 0);
}

}  // namespace coldtrace::agent::cupti
