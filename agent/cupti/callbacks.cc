#include "agent/cupti/callbacks.h"

#include <span>

#include "agent/clock.h"
#include "agent/cupti/gate.h"
#include "agent/cupti/library.h"
#include "agent/driver.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/region.h"
#include "agent/recorder/this_thread.h"

namespace coldtrace::agent::cupti {
namespace {

// Callback ids are matched to the table by name, so one binary serves every CUPTI version.
constexpr uint32_t kCallbackIds = 1280;

std::array<Api, kCallbackIds> driver_callbacks;
std::array<Api, kCallbackIds> runtime_callbacks;
CUpti_SubscriberHandle subscriber = nullptr;

enum class Startup { NoContext, ContextMade, Over, Closing };
std::atomic<Startup> startup{Startup::NoContext};
std::atomic<bool> is_gated{false};

void enable(CUpti_CallbackDomain domain, std::span<Api> callbacks) {
  const bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
  for (uint32_t id = 1; id < callbacks.size(); ++id) {
    const char* name = nullptr;
    if (library.callback_name(domain, id, &name) != CUPTI_SUCCESS || name == nullptr) continue;
    const std::optional<TracedCall> call = runtime ? find_runtime_call(name) : find_driver_call(name);
    if (!call) continue;
    callbacks[id].call = *call;
    if (call->until_context && startup == Startup::Over) continue;
    library.enable_callback(1, subscriber, domain, id);
  }
}

void end_startup(ThreadRecorder& thread) {
  Startup expected = Startup::ContextMade;
  if (!startup.compare_exchange_strong(expected, Startup::Over)) return;
  const uint64_t start = now();
  for (uint32_t id = 1; id < kCallbackIds; ++id) {
    if (runtime_callbacks[id].call.until_context)
      library.enable_callback(0, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, id);
  }
  describe_devices();  // Under CUDA_INJECTION64_PATH this is the first safe moment.
  thread.record_own_cost(start);
}

// The launch calls name their dimensions alike.
template <typename Source>
void read_shape(const Source& source, AcceptedLaunch& launch) {
  launch.grid = {source.gridDimX, source.gridDimY, source.gridDimZ};
  launch.block = {source.blockDimX, source.blockDimY, source.blockDimZ};
  launch.shared_bytes = source.sharedMemBytes;
}

template <typename Parameters>
AcceptedLaunch read_launch(const CUpti_CallbackData& data) {
  const auto& given = *static_cast<const Parameters*>(data.functionParams);
  AcceptedLaunch launch{.function = given.f,
                        .name = data.symbolName,
                        .context = data.context,
                        .parameters = given.kernelParams};
  if constexpr (requires { given.extra; }) launch.extra = given.extra;
  if constexpr (requires { given.config; }) {
    read_shape(*given.config, launch);
  } else {
    read_shape(given, launch);
  }
  return launch;
}

AcceptedLaunch read_launch(Arguments layout, const CUpti_CallbackData& data) {
  if (layout == Arguments::Launch) return read_launch<cuLaunchKernel_params>(data);
  return layout == Arguments::LaunchEx ? read_launch<cuLaunchKernelEx_params>(data)
                                       : read_launch<cuLaunchCooperativeKernel_params>(data);
}

void on_exit(ThreadRecorder& thread, Api& callback, const CUpti_CallbackData& data) {
  // Runtime calls outside the table may return anything, or nothing.
  const bool returns_status =
      callback.call.call_class != ring::CallClass::Other || !callback.call.until_context;
  const int result = data.functionReturnValue != nullptr && returns_status
                         ? *static_cast<const int*>(data.functionReturnValue)
                         : kSuccess;
  if (result == kSuccess && callback.call.arguments >= Arguments::Launch)
    thread.describe_launch(read_launch(callback.call.arguments, data));
  thread.leave(callback, static_cast<const uint64_t*>(data.functionParams), result, data.correlationId);
  if (startup.load(std::memory_order_relaxed) == Startup::ContextMade && thread.open_call() == nullptr) {
    end_startup(thread);
  }
}

void on_enter(ThreadRecorder& thread, Api& callback, const CUpti_CallbackData& data) {
  // A call that was under way on this thread when start-up ended may never report its exit.
  const Api* open = thread.open_call();
  if (open != nullptr && open->call.until_context && startup == Startup::Over) thread.abandon_open_calls();
  thread.enter(callback, static_cast<const uint64_t*>(data.functionParams));
}

void on_resource(CUpti_CallbackId id) {
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
    Startup expected = Startup::NoContext;
    startup.compare_exchange_strong(expected, Startup::ContextMade);
  } else {
    distrust_kernel_handles();
  }
}

void pass_gate(const Api& callback, const CUpti_CallbackData& data) {
  if (data.callbackSite == CUPTI_API_EXIT) return gate.leave();
  // A launch is over in microseconds, and a wait as soon as the GPU is idle.
  const ring::CallClass call_class = callback.call.call_class;
  gate.enter(call_class != ring::CallClass::Launch && call_class != ring::CallClass::Sync);
}

[[gnu::noinline]] void on_any(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* payload) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) return on_resource(id);
  if (domain == CUPTI_CB_DOMAIN_STATE) return note_fatal_error();
  const bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
  if ((!runtime && domain != CUPTI_CB_DOMAIN_DRIVER_API) || id >= kCallbackIds) return;
  const auto& data = *static_cast<const CUpti_CallbackData*>(payload);
  Api& callback = runtime ? runtime_callbacks[id] : driver_callbacks[id];
  if (!runtime && is_gated.load(std::memory_order_relaxed)) pass_gate(callback, data);
  if (current_level.load(std::memory_order_relaxed) != ring::Level::Full) return;
  // Time at the gate is ours, and must not pass for a stall.
  if (startup == Startup::Closing && (runtime || data.callbackSite == CUPTI_API_ENTER)) return;
  const ThisThread thread;
  if (!thread) {
    if (!runtime && data.callbackSite == CUPTI_API_EXIT) ThisThread::count_lost_event();
  } else if (data.callbackSite == CUPTI_API_ENTER) {
    on_enter(*thread, callback, data);
  } else {
    on_exit(*thread, callback, data);
  }
}

bool on_routine_launch(Api& callback, const CUpti_CallbackData& data) {
  if (callback.call.arguments < Arguments::Launch ||
      startup.load(std::memory_order_relaxed) != Startup::Over ||
      current_level.load(std::memory_order_relaxed) != ring::Level::Full) [[unlikely]]
    return false;
  const SeasonedThread thread;
  if (!thread) [[unlikely]]
    return false;
  if (data.callbackSite == CUPTI_API_ENTER) return thread->enter_routine_launch(callback);
  return *static_cast<const int*>(data.functionReturnValue) == kSuccess &&
         thread->leave_routine_launch(callback, read_launch(callback.call.arguments, data),
                                      data.correlationId);
}

__attribute__((flatten, hot)) void CUPTIAPI on_callback(void* /*user*/, CUpti_CallbackDomain domain,
                                                        CUpti_CallbackId id, const void* payload) {
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= kCallbackIds ||
      !on_routine_launch(driver_callbacks[id], *static_cast<const CUpti_CallbackData*>(payload))) [[unlikely]]
    on_any(domain, id, payload);
}

}  // namespace

CUptiResult start_callbacks(Start start) {
  if (start == Start::Late) {
    startup = Startup::Over;
    gate.reset();
    is_gated = true;
  }
  if (const CUptiResult result = library.subscribe(&subscriber, on_callback, nullptr);
      result != CUPTI_SUCCESS) {
    return result;
  }
  for (const CUpti_CallbackId id :
       {CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
        CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING}) {
    library.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
  }
  library.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
  enable(CUPTI_CB_DOMAIN_DRIVER_API, driver_callbacks);
  enable(CUPTI_CB_DOMAIN_RUNTIME_API, runtime_callbacks);
  return CUPTI_SUCCESS;
}

void prepare_gate() { is_gated = true; }

void hold_calls() {
  gate.close();
  startup = Startup::Closing;  // It takes launches off their short path.
}

void stop_callbacks() { library.unsubscribe(subscriber); }

}  // namespace coldtrace::agent::cupti
