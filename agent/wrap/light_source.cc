#include "agent/wrap/light_source.h"

#include "agent/driver.h"
#include "agent/recorder/this_thread.h"

namespace coldtrace::agent {
namespace {

// How a CUlaunchConfig begins.
struct LaunchConfig {
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  uint32_t shared_bytes;
};

AcceptedLaunch read_launch(Arguments layout, const CallFrame& frame) {
  const auto& [words, padding, caller, more] = frame;
  const auto list = [](uint64_t word) { return reinterpret_cast<void**>(word); };
  const auto narrow = [](uint64_t word) { return static_cast<uint32_t>(word); };
  void* context = nullptr;
  if (driver.current_context != nullptr) driver.current_context(&context);
  if (layout == Arguments::LaunchEx) {  // (config, function, parameters, extra)
    const auto& config = *reinterpret_cast<const LaunchConfig*>(words[0]);
    return {list(words[1]),      nullptr,        context,       config.grid, config.block,
            config.shared_bytes, list(words[2]), list(words[3])};
  }
  // (function, grid x y z, block x y z, shared bytes, stream, parameters[, extra])
  return {list(words[0]),
          nullptr,
          context,
          {narrow(words[1]), narrow(words[2]), narrow(words[3])},
          {narrow(words[4]), narrow(words[5]), narrow(more[0])},
          narrow(more[1]),
          list(more[3]),
          layout == Arguments::Launch ? list(more[4]) : nullptr};
}

}  // namespace

// In one piece, because the driver's launch has pushed this code out of the nearest caches each time.
__attribute__((flatten, hot)) int call_recorded(Api& api, void* original, const CallFrame& frame) {
  const uint64_t* words = frame.in_registers.data();
  bool entered = false;
  if (const ThisThread thread; thread) {
    // CUPTI will not report the end of a call that was under way when it was handed over.
    if (const Api* open = thread->open_call(); open != nullptr && !open->from_wrapper)
      thread->abandon_open_calls();
    thread->enter(api, words);
    entered = true;
  } else {
    if (api.call.arguments == Arguments::Unload) distrust_kernel_handles();
    ThisThread::count_lost_event();
  }
  const int result = frame.call(original);
  if (!entered) return result;
  if (const ThisThread thread; thread) {
    if (result == kSuccess && api.call.arguments >= Arguments::Launch) {
      thread->describe_launch(read_launch(api.call.arguments, frame));
    }
    thread->leave(api, words, result, 0);
  }
  return result;
}

}  // namespace coldtrace::agent
