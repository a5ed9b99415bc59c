#include "agent/timing/stream_rules.h"

#include <bit>

#include "agent/driver.h"
#include "agent/process_guards.h"
#include "agent/recorder/definitions.h"
#include "agent/standard_error.h"
#include "common/hash.h"
#include "common/settings.h"

namespace coldtrace::agent::timing {
namespace {

constexpr std::string_view kSourceName = "sampled-times";
constexpr uint32_t kDependsOnEarlierKernel = 6;  // CUlaunchAttributeID, as are the next
constexpr uint32_t kProgrammaticEvent = 7;
constexpr uint32_t kLaunchCompletionEvent = 12;

std::atomic<bool> is_allowed{false};
size_t hardware_queues = 8;
std::array<std::atomic<uint64_t>, 32> streams_in_use;  // no GPU has more queues
std::array<std::atomic<bool>, 4096> has_dependent_launches;
std::array<std::atomic<void*>, 512> math_kernels;
thread_local char own_default_stream;  // Its address stands for this thread's.

uint64_t identity_of(uint64_t stream) {
  return stream == 2 ? reinterpret_cast<uintptr_t>(&own_default_stream) : stream;
}

std::atomic<bool>& dependent_mark_of(uint64_t stream) {
  return has_dependent_launches[mix(identity_of(stream)) % has_dependent_launches.size()];
}

void stop(const Reason& why) {
  if (is_allowed.exchange(false)) define_unavailable(kSourceName, why);
}

// cuBLAS and cuDNN ask for the overlap wherever they run, and only to save a few microseconds.
bool is_math_kernel(void* function) {
  std::atomic<void*>& known = math_kernels[mix(reinterpret_cast<uintptr_t>(function)) % math_kernels.size()];
  if (known.load(std::memory_order_relaxed) == function) return true;
  const KeepErrno keep;
  const char* name = name_of_kernel(function);
  const auto has = [name](std::string_view part) {
    return std::string_view(name).find(part) != std::string_view::npos;
  };
  if (name == nullptr || std::ranges::none_of(std::array{"nvjet", "cublas", "cudnn", "xmma"}, has))
    return false;
  known = function;
  return true;
}

}  // namespace

void prepare_stream_rules() {
  const std::string_view text = setting("COLDTRACE_SAMPLE");
  if (!text.empty() && !parse_switch(text))
    warn("COLDTRACE_SAMPLE=%s is neither on nor off, so it is on; set it to 1 or 0", text.data());
  if (const std::optional<uint64_t> queues = parse_size(setting("CUDA_DEVICE_MAX_CONNECTIONS")))
    hardware_queues = std::min(*queues, streams_in_use.size());
  is_allowed = parse_switch(text).value_or(true) && setting("CUDA_LAUNCH_BLOCKING") != "1" &&
               driver.context_id != nullptr && driver.time_between != nullptr &&
               driver.record_event != nullptr && driver.create_event != nullptr;
}

void note_stream_in_use(uint64_t stream) {
  if (!may_time_any_stream()) return;
  const uint64_t identity = identity_of(stream);
  for (std::atomic<uint64_t>& slot : std::span(streams_in_use).first(hardware_queues)) {
    uint64_t held = slot.load(std::memory_order_relaxed);
    if (held == identity || (held == 0 && (slot.compare_exchange_strong(held, identity) || held == identity)))
      return;
  }
  stop(reason("streams-share-queues"));
}

void note_attributes(const CallFrame::LaunchConfig& config, void* function, uint64_t stream) {
  if (config.attributes == nullptr || !may_time_any_stream()) return;
  for (const CallFrame::LaunchAttribute& attribute : std::span(config.attributes, config.attribute_count)) {
    // The kernel that depends on this one may be in any stream.
    if (attribute.id == kProgrammaticEvent || attribute.id == kLaunchCompletionEvent)
      return stop(reason("dependent-launches"));
    if (attribute.id != kDependsOnEarlierKernel || static_cast<uint32_t>(attribute.value[0]) == 0 ||
        dependent_mark_of(stream).load(std::memory_order_relaxed) || is_math_kernel(function))
      continue;
    dependent_mark_of(stream) = true;
    define_unavailable(kSourceName, reason("dependent-launches"));
  }
}

bool may_time_any_stream() { return is_allowed.load(std::memory_order_acquire); }

bool may_time(uint64_t stream) { return may_time_any_stream() && !dependent_mark_of(stream); }

}  // namespace coldtrace::agent::timing
