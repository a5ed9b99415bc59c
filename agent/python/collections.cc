#include "agent/python/collections.h"

#include <string_view>

#include "agent/clock.h"
#include "agent/python/stable_abi.h"
#include "agent/recorder/this_thread.h"

namespace coldtrace::agent::python {
namespace {

constexpr uint64_t kShortestCollection = 100 * kMicrosecond;

// These get a stack, since the sampler does not know a thread that has made no GPU call yet.
constexpr uint64_t kLongCollection = 5 * kMillisecond;
uint64_t started_at = 0;  // Only one collection runs at a time.

Object* on_collection(Object* /*self*/, Object* arguments) {
  const char* phase = nullptr;
  Object* details = nullptr;
  if (abi.parse(arguments, "sO", &phase, &details) == 0) return nullptr;
  const uint64_t time = now();
  if (std::string_view(phase) == "start") {
    started_at = time;
  } else if (started_at != 0 && time - started_at >= kShortestCollection) {
    Object* generation = abi.item(details, "generation");
    const auto number = static_cast<uint32_t>(generation != nullptr ? abi.as_long(generation) : 0);
    if (const ThisThread thread; thread) {
      thread->record_span(ring::SpanKind::PythonGc, started_at, time, thread->thread(), number);
      if (time - started_at >= kLongCollection) thread->sample_own_stack(time - 1);
    }
  }
  return abi.build("");
}

}  // namespace

bool add_collection_callback() {
  static constexpr Method kCallback{"coldtrace", on_collection};
  Object* module = abi.import("gc");
  Object* callbacks = module != nullptr ? abi.attribute(module, "callbacks") : nullptr;
  const bool is_added = pass_function(callbacks, "append", kCallback);
  abi.release(callbacks);
  abi.release(module);
  return is_added;
}

}  // namespace coldtrace::agent::python
