#include "agent/cupti/callbacks.h"

#include <algorithm>
#include <span>
#include <utility>

#include "agent/clock.h"
#include "agent/cupti/gate.h"
#include "agent/cupti/leak_watch.h"
#include "agent/cupti/library.h"
#include "agent/driver.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/region.h"
#include "agent/recorder/this_thread.h"
#include "agent/session.h"
#include "agent/wrap/call_frame.h"

namespace coldtrace::agent::cupti {
namespace {

// Callback ids are matched to the table by name, so one binary serves every CUPTI version.
constexpr uint32_t kCallbackIds = 1280;

std::array<Api, kCallbackIds> driver_callbacks;
std::array<Api, kCallbackIds> runtime_callbacks;
CUpti_SubscriberHandle subscriber = nullptr;

enum class Startup { NoContext, ContextMade, Over, Closing };
std::atomic<Startup> startup{Startup::NoContext};

// CUPTI's manual allows no driver call in a callback, and describing a call can take several. So where a
// wrapper is around the call, the exit callback leaves that work to it.
struct DeferredExit {
  const char* awaited = nullptr;  // the name in the wrapped call's row of the table
  Api* callback = nullptr;        // once the exit has been deferred
  uint32_t correlation = 0;
  ring::DefinitionId kernel_name = 0;
  void* context = nullptr;
};
thread_local DeferredExit deferred_exit;

void enable(CUpti_CallbackDomain domain, std::span<Api> callbacks) {
  const bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
  for (uint32_t id = 1; id < callbacks.size(); ++id) {
    const char* name = nullptr;
    if (library.callback_name(domain, id, &name) != CUPTI_SUCCESS || name == nullptr) continue;
    const std::optional<TracedCall> call = runtime ? find_runtime_call(name) : find_driver_call(name);
    if (!call || call->frequency == Frequency::Highest ||
        (call->frequency == Frequency::High && has_wrappers()))
      continue;
    callbacks[id].call = *call;
    if (call->until_context && startup == Startup::Over) continue;
    library.enable_callback(1, subscriber, domain, id);
  }
}

void note_context_made() {
  Startup expected = Startup::NoContext;
  startup.compare_exchange_strong(expected, Startup::ContextMade);
}

void end_startup_if_due(ThreadRecorder& thread) {
  Startup expected = Startup::ContextMade;
  if (startup.load(std::memory_order_relaxed) != expected || thread.open_call() != nullptr ||
      !startup.compare_exchange_strong(expected, Startup::Over))
    return;
  const uint64_t start = now();
  for (uint32_t id = 1; id < kCallbackIds; ++id) {
    if (runtime_callbacks[id].call.until_context)
      library.enable_callback(0, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, id);
  }
  thread.record_own_cost(start);
}

// The launch calls name their dimensions alike.
template <typename Source>
void read_shape(const Source& source, AcceptedLaunch& launch) {
  launch.grid = {source.gridDimX, source.gridDimY, source.gridDimZ};
  launch.block = {source.blockDimX, source.blockDimY, source.blockDimZ};
  launch.shared_bytes = source.sharedMemBytes;
  launch.stream = reinterpret_cast<uint64_t>(source.hStream);
}

template <typename Parameters>
AcceptedLaunch read_launch(const CUpti_CallbackData& data) {
  const auto& given = *static_cast<const Parameters*>(data.functionParams);
  AcceptedLaunch launch{.function = given.f, .context = data.context, .parameters = given.kernelParams};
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
  // A plan may have made the context before CUPTI started.
  if (result == kSuccess && callback.call.call_class == ring::CallClass::Context) note_context_made();
  std::optional<AcceptedLaunch> launch;
  if (result == kSuccess && callback.call.arguments >= Arguments::Launch) {
    launch = read_launch(callback.call.arguments, data);
    if (data.symbolName != nullptr && find_kernel(*launch) == nullptr)
      launch->name = define_name(data.symbolName);
  }
  if (deferred_exit.awaited == callback.call.name.data()) {
    deferred_exit = {nullptr, &callback, data.correlationId, launch ? launch->name : 0, data.context};
    return;
  }
  if (launch) thread.describe_launch(callback, *launch);
  thread.leave(callback, static_cast<const uint64_t*>(data.functionParams), result, data.correlationId);
  end_startup_if_due(thread);
}

[[gnu::noinline]] void finish_exit(const DeferredExit& exit, const CallFrame& frame, int result) {
  const ThisThread thread;
  if (!thread) return;
  const Arguments layout = exit.callback->call.arguments;
  if (result == kSuccess && layout >= Arguments::Launch) {
    AcceptedLaunch launch = frame.launch(layout, exit.context);
    launch.name = exit.kernel_name;
    thread->describe_launch(*exit.callback, launch);
  }
  thread->leave(*exit.callback, frame.words().data(), result, exit.correlation);
  end_startup_if_due(*thread);
}

void on_enter(ThreadRecorder& thread, Api& callback, const CUpti_CallbackData& data) {
  // A call that was under way on this thread when start-up ended may never report its exit.
  const Api* open = thread.open_call();
  if (open != nullptr && open->call.until_context && startup == Startup::Over) thread.abandon_open_calls();
  thread.enter(callback, static_cast<const uint64_t*>(data.functionParams));
}

void on_resource(CUpti_CallbackId id) {
  id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED ? note_context_made() : distrust_kernel_handles();
}

void record_hold(uint64_t held_since) {
  if (held_since == 0) return;
  if (const ThisThread thread; thread) thread->record_own_cost(held_since);
}

void pass_gate(const Api& callback, const CUpti_CallbackData& data) {
  if (data.callbackSite == CUPTI_API_EXIT) {
    if (graph_threads.has_this_thread()) graph_threads.note(now());
    return gate.leave();
  }
  // A poll is over in microseconds, and a wait as soon as the GPU is idle. At level full a launch may end on
  // the short path, which does not come here; see is_recording_a_launch.
  using enum ring::CallClass;
  const ring::CallClass call_class = callback.call.call_class;
  if (call_class == GraphSetup || call_class == GraphLaunch) leak_watch.note_graph();
  if (call_class == GraphLaunch && !has_wrappers()) graph_threads.add_this_thread();
  graph_threads.note(GraphThreads::kInCall);
  record_hold(gate.enter((call_class != Launch || current_level != ring::Level::Full) && call_class != Poll &&
                         call_class != Sync));
}

[[gnu::noinline]] void on_any(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* payload) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) return on_resource(id);
  if (domain == CUPTI_CB_DOMAIN_STATE) return note_fatal_error();
  const bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
  if ((!runtime && domain != CUPTI_CB_DOMAIN_DRIVER_API) || id >= kCallbackIds) return;
  const auto& data = *static_cast<const CUpti_CallbackData*>(payload);
  Api& callback = runtime ? runtime_callbacks[id] : driver_callbacks[id];
  if (!runtime) pass_gate(callback, data);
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
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= kCallbackIds) [[unlikely]]
    return on_any(domain, id, payload);
  const auto& data = *static_cast<const CUpti_CallbackData*>(payload);
  if (LeakWatch::thread_uses_graphs() && data.callbackSite == CUPTI_API_ENTER)
    leak_watch.note_call(driver_callbacks[id].call.call_class);
  if (!on_routine_launch(driver_callbacks[id], data)) [[unlikely]]
    on_any(domain, id, payload);
}

}  // namespace

CUptiResult start_callbacks(Start start) {
  if (start == Start::Late) {
    startup = Startup::Over;
    gate.reset();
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

bool is_recording_a_launch() {
  return current_level == ring::Level::Full &&
         std::ranges::any_of(shared_region->writers, [](const ring::Writer& writer) {
           const ring::DefinitionId name =
               writer.state == ring::WriterState::Active ? writer.in_flight_api.load() : 0;
           return name != 0 && std::ranges::any_of(driver_callbacks, [name](const Api& api) {
                    return api.name == name && api.call.call_class == ring::CallClass::Launch;
                  });
         });
}

bool has_context() { return startup != Startup::NoContext; }

__attribute__((hot)) int call_with_callbacks(const Api& api, void* original, const CallFrame& frame) {
  deferred_exit.awaited = api.call.name.data();
  const int result = frame.call(original);
  deferred_exit.awaited = nullptr;
  if (deferred_exit.callback != nullptr) [[unlikely]]
    finish_exit(std::exchange(deferred_exit, {}), frame, result);
  return result;
}

void begin_graph_launch() { record_hold(gate.enter(true, Gate::State::Sealed)); }

void end_graph_launch() { gate.leave(); }

void hold_calls() {
  gate.close();
  startup = Startup::Closing;  // It takes launches off their short path.
}

void resume_calls() { startup = Startup::Over; }

void stop_callbacks() { library.unsubscribe(subscriber); }

}  // namespace coldtrace::agent::cupti
