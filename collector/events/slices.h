// Events as bars on a timeline, for the viewer and the exporters.
#pragma once

#include <string_view>

#include "collector/events/batch.h"

namespace coldtrace {

// From the top of a thread's rows down, and then the GPU. A Cause is no event, but what the analysis made of
// some time.
enum class Layer : uint8_t { Cause, Range, Call, Nested, Activity, Scheduler, Stream };

struct Slice {
  Nanos start = 0;
  Nanos end = 0;
  Layer layer = Layer::Call;
  uint32_t owner = 0;  // the thread or the stream; 0 for a range that belongs to no one thread
  uint32_t device = 0;
  std::string_view kind;
  NameId name = 0;
  NameId subject = 0;
  StackId stack = 0;
  uint32_t correlation = 0;  // joins a call to the work that it submitted; 0 for any other
  uint64_t bytes = 0;
  std::string text;  // as in Span

  // Its own text, or else its name, or else its kind.
  std::string label(const Definitions& definitions) const;
};

std::string_view name_of(Layer layer);
std::string_view name_of(CallKind kind);
std::string_view name_of(StreamKind kind);
std::string_view name_of(DeviceOpKind kind);
std::string_view name_of(SpanKind kind);
std::string_view name_of(ProcessState state);

Slice slice_of(const Call& call);
Slice slice_of(const DeviceOp& op);
Slice slice_of(const Span& span);
// Empty for a sample that is not about a thread's time off the CPU.
std::optional<Slice> slice_of(const HostSample& host_sample);

// False for the beginnings of ranges, and for the notes that only plans need.
inline bool is_drawn(const Span& span) {
  return span.kind != SpanKind::RangeBegin && span.kind < SpanKind::CodeImage;
}

}  // namespace coldtrace
