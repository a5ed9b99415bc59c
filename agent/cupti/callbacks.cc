#include "agent/cupti/callbacks.h"

#include <algorithm>
#include <span>

#include "agent/clock.h"
#include "agent/cupti/library.h"
#include "agent/driver.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/region.h"
#include "agent/recorder/this_thread.h"

namespace coldtrace::agent::cupti {
namespace {

// Callback ids are matched to the table by name, so one binary serves every CUPTI version.
constexpr uint32_t kCallbackIds = 1280;

struct Callback : Api {
  // Any runtime call may be the one that starts the driver or makes the context, and the report must
  // name it. So until there is a context, those outside the table are traced too.
  bool until_context = false;
};

std::array<Callback, kCallbackIds> driver_callbacks;
std::array<Callback, kCallbackIds> runtime_callbacks;
CUpti_SubscriberHandle subscriber = nullptr;

enum class Startup { NoContext, ContextMade, Over };
std::atomic<Startup> startup{Startup::NoContext};

// Removes a trailing "_v" with between `fewest` and `most` digits.
std::string_view without_version(std::string_view name, size_t fewest, size_t most) {
  const size_t last_letter = name.find_last_not_of("0123456789");
  const size_t digits = name.size() - last_letter - 1;
  const std::string_view stem(name.data(), last_letter + 1);
  if (digits >= fewest && digits <= most && stem.ends_with("_v")) name.remove_suffix(digits + 2);
  return name;
}

// "cudaMemcpy_ptds_v7000" is "cudaMemcpy"; "cuMemcpyHtoD_v2_ptds" is "cuMemcpyHtoD_v2".
std::string_view table_name(std::string_view name) {
  name = without_version(name, 4, 5);
  if (name.ends_with("_ptsz") || name.ends_with("_ptds")) name.remove_suffix(5);
  return name;
}

// The name as it is written in a program.
std::string_view source_name(std::string_view name) {
  if (name.starts_with("__")) name.remove_prefix(2);
  return without_version(name, 1, 1);
}

void enable(CUpti_CallbackDomain domain, std::span<const TracedCall> table, std::span<Callback> callbacks) {
  const bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
  for (uint32_t id = 1; id < callbacks.size(); ++id) {
    const char* full_name = nullptr;
    if (library.callback_name(domain, id, &full_name) != CUPTI_SUCCESS || full_name == nullptr) continue;
    const std::string_view name = table_name(full_name);
    const auto row = std::ranges::find(table, name, &TracedCall::name);
    if (row == table.end() && !runtime) continue;
    const TracedCall call = row != table.end() ? *row : TracedCall{name};
    Callback& callback = callbacks[id];
    callback.name = define_name(source_name(name));
    callback.call_class = call.call_class;
    callback.arguments = call.arguments;
    callback.flags = call.flags | (runtime ? ring::kRuntime : 0);
    callback.until_context = row == table.end();
    library.enable_callback(1, subscriber, domain, id);
  }
}

void end_startup(ThreadRecorder& thread) {
  Startup expected = Startup::ContextMade;
  if (!startup.compare_exchange_strong(expected, Startup::Over)) return;
  const uint64_t start = now();
  for (uint32_t id = 1; id < kCallbackIds; ++id) {
    if (runtime_callbacks[id].until_context)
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
                        .context = data.contextUid,
                        .parameters = given.kernelParams};
  if constexpr (requires { given.extra; }) launch.extra = given.extra;
  if constexpr (requires { given.config; }) {
    read_shape(*given.config, launch);
  } else {
    read_shape(given, launch);
  }
  return launch;
}

void on_exit(ThreadRecorder& thread, Callback& callback, const CUpti_CallbackData& data) {
  const int result = data.functionReturnValue != nullptr && !callback.until_context
                         ? *static_cast<const int*>(data.functionReturnValue)
                         : kSuccess;
  if (result == kSuccess) {
    if (callback.arguments == Arguments::Launch) {
      thread.describe_launch(read_launch<cuLaunchKernel_params>(data));
    } else if (callback.arguments == Arguments::LaunchEx) {
      thread.describe_launch(read_launch<cuLaunchKernelEx_params>(data));
    } else if (callback.arguments == Arguments::LaunchCooperative) {
      thread.describe_launch(read_launch<cuLaunchCooperativeKernel_params>(data));
    }
  }
  thread.leave(callback, static_cast<const uint64_t*>(data.functionParams), result, data.correlationId);
  if (startup.load(std::memory_order_relaxed) == Startup::ContextMade && thread.open_call() == nullptr) {
    end_startup(thread);
  }
}

void on_enter(ThreadRecorder& thread, Callback& callback, const CUpti_CallbackData& data) {
  // A call that was under way on this thread when start-up ended may never report its exit.
  const auto* open = static_cast<const Callback*>(thread.open_call());
  if (open != nullptr && open->until_context && startup == Startup::Over) thread.abandon_open_calls();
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

void CUPTIAPI on_callback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const void* payload) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) return on_resource(id);
  const bool runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
  if ((!runtime && domain != CUPTI_CB_DOMAIN_DRIVER_API) || id >= kCallbackIds) return;
  const auto& data = *static_cast<const CUpti_CallbackData*>(payload);
  Callback& callback = runtime ? runtime_callbacks[id] : driver_callbacks[id];
  const ThisThread thread;
  if (!thread) {
    if (!runtime && data.callbackSite == CUPTI_API_EXIT) ThisThread::count_lost_event();
  } else if (data.callbackSite == CUPTI_API_ENTER) {
    on_enter(*thread, callback, data);
  } else {
    on_exit(*thread, callback, data);
  }
}

}  // namespace

CUptiResult start_callbacks() {
  if (const CUptiResult result = library.subscribe(&subscriber, on_callback, nullptr);
      result != CUPTI_SUCCESS) {
    return result;
  }
  for (const CUpti_CallbackId id :
       {CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
        CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING}) {
    library.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
  }
  enable(CUPTI_CB_DOMAIN_DRIVER_API, call_table::kDriver, driver_callbacks);
  enable(CUPTI_CB_DOMAIN_RUNTIME_API, call_table::kRuntime, runtime_callbacks);
  return CUPTI_SUCCESS;
}

}  // namespace coldtrace::agent::cupti
