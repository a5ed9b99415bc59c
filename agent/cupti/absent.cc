// Takes the place of this folder in a build with no CUDA Toolkit.
#include "agent/cupti/source.h"
#include "agent/recorder/definitions.h"
#include "agent/wrap/call_frame.h"

namespace coldtrace::agent::cupti {
namespace {

constexpr Reason kNotBuilt = reason("cupti-not-built");

}  // namespace

int call_with_callbacks(const Api& /*api*/, void* original, const CallFrame& frame) {
  return frame.call(original);
}

void begin_graph_launch() {}

void end_graph_launch() {}

void start(Start /*start*/) { restate_unavailable(kSourceName, kNotBuilt); }

bool would_wait_for_gpu() { return false; }

std::optional<Reason> start_late(void (* /*raise_level*/)()) { return kNotBuilt; }

control::Outcome stop_late(uint64_t /*hold*/) { return control::Outcome::Done; }

bool is_leaving() { return false; }

void flush(Flush /*what*/) {}

void hand_over(std::string_view /*symbol*/) {}

void* find_in_attached_copy(const char* /*symbol*/) { return nullptr; }

}  // namespace coldtrace::agent::cupti
