#include "collector/events/slices.h"

#include <algorithm>

#include "collector/events/demangle.h"

namespace coldtrace {

std::string Slice::label(const Definitions& definitions) const {
  if (!text.empty()) return text;
  const std::string named = definitions.name(name);
  return named.empty() ? std::string(kind) : layer == Layer::Stream ? demangle(named) : named;
}

std::string_view name_of(Layer layer) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"cause", "range", "call", "nested", "activity", "scheduler", "stream"});
  return kNames.at(static_cast<size_t>(layer));
}

std::string_view name_of(CallKind kind) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"other", "init", "context",      "module-load", "function-load", "launch",      "graph-launch",
       "copy",  "fill", "alloc",        "sync",        "poll",          "graph-setup", "timing",
       "query", "node", "event-record", "stream-wait", "host-function", "resource"});
  static_assert(kNames.size() == static_cast<size_t>(CallKind::Last) + 1);
  return kNames.at(static_cast<size_t>(kind));
}

std::string_view name_of(StreamKind kind) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"", "legacy", "per-thread", "blocking", "non-blocking", "unknown"});
  static_assert(kNames.size() == static_cast<size_t>(StreamKind::Last) + 1);
  return kNames.at(static_cast<size_t>(kind));
}

std::string_view name_of(DeviceOpKind kind) {
  constexpr auto kNames = std::to_array<std::string_view>({"kernel", "copy", "fill", "graph"});
  static_assert(kNames.size() == static_cast<size_t>(DeviceOpKind::Last) + 1);
  return kNames.at(static_cast<size_t>(kind));
}

std::string_view name_of(SpanKind kind) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"tracer",          "tracer-flush", "jit-compile",   "jit-cache-load",
       "jit-cache-store", "module-load",  "function-load", "queue-full",
       "range",           "mark",         "ran",           "slept",
       "library-load",    "stack-growth", "python-gc",     "host-compile",
       "range-begin",     "collective",   "communicator",  "fork",
       "variable-change", "code-image",   "kernel-lookup", "collective-begin"});
  static_assert(kNames.size() == static_cast<size_t>(SpanKind::Last) + 1);
  return kNames.at(static_cast<size_t>(kind));
}

std::string_view name_of(ProcessState state) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"running", "exited", "vanished", "corrupt", "detached"});
  static_assert(kNames.size() == static_cast<size_t>(ProcessState::Last) + 1);
  return kNames.at(static_cast<size_t>(state));
}

Slice slice_of(const Call& call) {
  const bool is_nested = call.has(Call::kNested);
  return {call.start,
          call.end,
          is_nested ? Layer::Nested : Layer::Call,
          call.thread,
          0,
          name_of(call.kind),
          call.api,
          call.subject,
          call.stack,
          call.submits_work() && !is_nested ? call.correlation : 0,
          call.bytes};
}

Slice slice_of(const DeviceOp& op) {
  return {op.start, op.end, Layer::Stream,  op.stream, op.device, name_of(op.kind), op.name,
          0,        0,      op.correlation, op.bytes};
}

Slice slice_of(const Span& span) {
  // The viewer keeps thousands of slices, and a damaged file can give each a text of megabytes.
  constexpr size_t kMaxText = 1024;
  return {span.start,
          span.end,
          span.is_annotation() ? Layer::Range : Layer::Activity,
          span.has(Span::kAnyThread) ? 0 : span.thread,
          0,
          name_of(span.kind),
          span.has_name() ? span.subject : 0,
          0,
          span.has_stack() ? span.subject : span.stack,
          0,
          span.kind == SpanKind::Collective ? span.value : 0,
          span.text.substr(0, kMaxText)};
}

std::optional<Slice> slice_of(const HostSample& host_sample) {
  Slice slice{host_sample.start, host_sample.end, Layer::Scheduler, host_sample.thread};
  if (host_sample.kind == HostSampleKind::Preempted) slice.kind = "preempted";
  if (host_sample.kind == HostSampleKind::Blocked) slice.kind = "blocked";
  if (host_sample.kind == HostSampleKind::Throttled) slice.kind = "throttled";
  if (host_sample.kind == HostSampleKind::RunDelay) {
    slice.kind = "run-delay";
    slice.start = std::max<Nanos>(host_sample.end - host_sample.as<host_sample::RunDelay>().delay, 0);
  }
  return slice.kind.empty() ? std::nullopt : std::optional(slice);
}

}  // namespace coldtrace
