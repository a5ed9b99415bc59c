#include "agent/wrap/thunks.h"

#include <algorithm>

#include "agent/code/kernel_origins.h"
#include "agent/cupti/source.h"
#include "agent/driver.h"
#include "agent/plan/plan.h"
#include "agent/process_guards.h"
#include "agent/recorder/region.h"
#include "agent/wrap/captures.h"
#include "agent/wrap/light_source.h"
#include "agent/wrap/loader.h"
#include "agent/wrap/thunk_layout.h"

namespace coldtrace::agent {
namespace {

static_assert(static_cast<int>(ring::Level::Off) == COLDTRACE_LEVEL_OFF);

constexpr auto kExported = std::to_array<std::string_view>({
#define WRAPPED(name) #name,
#include "wrapped_symbols.inc"
});
constexpr size_t kThunks = kExported.size() + COLDTRACE_SPARE_THUNKS;

constexpr int kNotFound = 500;

// A Planned call is a driver call that a plan needs to see, or that a trace notes for one.
enum class Role : uint8_t { Unset, BeingSet, DriverCall, Planned, GraphLaunch, Capture, CuptiClaim };

Role role_of(const TracedCall& call) {
  if (call.call_class == ring::CallClass::GraphLaunch) return Role::GraphLaunch;
  if (is_about_capture(call.arguments)) return Role::Capture;
  return plan::watches(call) ? Role::Planned : Role::DriverCall;
}

struct Slot {
  std::atomic<Role> role;
  std::atomic<void*> original;
  Api api;
};

std::array<Slot, kThunks> slots;
std::atomic<size_t> spares_used;

}  // namespace

extern "C" {
extern __attribute__((visibility("hidden"))) char coldtrace_thunks[];
// Where a thunk may jump without coming here. Null if it must always come.
std::array<std::atomic<void*>, kThunks> coldtrace_shortcuts;
}

namespace {

void fill(size_t index, Role role, const TracedCall& call, void* original) {
  Slot& slot = slots[index];
  Role unset = Role::Unset;
  if (!slot.role.compare_exchange_strong(unset, Role::BeingSet)) return;
  slot.original = original;
  slot.api.call = call;
  slot.api.from_wrapper = true;
  slot.role = role;
  if (role == Role::DriverCall) coldtrace_shortcuts[index] = original;
}

void* spare_thunk(Role role, const TracedCall& call, void* original) {
  if (is_ours(original)) return original;
  const size_t used = kExported.size() + std::min<size_t>(spares_used, COLDTRACE_SPARE_THUNKS);
  size_t index = kExported.size();
  while (index < used && (slots[index].role != role || slots[index].original != original ||
                          slots[index].api.call.arguments != call.arguments)) {
    ++index;
  }
  if (index == used) {
    index = kExported.size() + spares_used++;
    if (index >= kThunks) return original;
    fill(index, role, call, original);
  }
  // The program may pass the address to another thread with no barrier of its own.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return coldtrace_thunks + index * COLDTRACE_THUNK_BYTES;
}

int record_call(Api& api, void* original, const CallFrame& frame) {
  const ring::Level level = current_level.load(std::memory_order_relaxed);
  if (level == ring::Level::Off) return frame.call(original);
  if (api.call.frequency == Frequency::Highest) return call_recorded_if_slow(api, original, frame);
  if (level == ring::Level::Light || api.call.frequency == Frequency::High)
    return call_recorded(api, original, frame);
  return cupti::call_with_callbacks(api, original, frame);
}

bool names_code(Arguments arguments) {
  return (arguments >= Arguments::Image && arguments <= Arguments::Alias) || arguments == Arguments::Unload;
}

int call_at_current_level(Api& api, void* original, const CallFrame& frame) {
  if (!names_code(api.call.arguments) || !code::is_needed()) return record_call(api, original, frame);
  const int result = record_call(api, original, frame);
  if (result == kSuccess) code::note_call(api.call, frame);
  return result;
}

int pass_on(Slot& slot, void* original, const CallFrame& frame) {
  return slot.role >= Role::DriverCall && slot.role != Role::CuptiClaim
             ? call_at_current_level(slot.api, original, frame)
             : frame.call(original);
}

int pass_capture_on(Arguments which, Slot& slot, void* original, const CallFrame& frame) {
  if (which == Arguments::BeginCapture) captures.before_begin();
  const int result = pass_on(slot, original, frame);
  which == Arguments::BeginCapture ? captures.after_begin(result) : captures.after_end(result);
  return result;
}

int pass_graph_launch_on(Slot& slot, void* original, const CallFrame& frame) {
  cupti::begin_graph_launch();
  const int result = pass_on(slot, original, frame);
  cupti::end_graph_launch();
  return result;
}

int pass_on_by_kind(const TracedCall& call, Slot& slot, void* original, const CallFrame& frame) {
  if (call.call_class == ring::CallClass::GraphLaunch) return pass_graph_launch_on(slot, original, frame);
  return is_about_capture(call.arguments) ? pass_capture_on(call.arguments, slot, original, frame)
                                          : pass_on(slot, original, frame);
}

int pass_rare_call_on(const TracedCall& call, size_t index, void* original, const CallFrame& frame) {
  Slot& slot = slots[index];
  if (!plan::watches(call)) {
    if (Role planned = Role::Planned; slot.role.compare_exchange_strong(planned, Role::DriverCall))
      coldtrace_shortcuts[index] = original;
    return pass_on_by_kind(call, slot, original, frame);
  }
  auto make_call = [&](void* in_place) {
    if (in_place == nullptr) return pass_on_by_kind(call, slot, original, frame);
    // CUPTI does not see a call that never reaches the driver.
    return slot.role == Role::Planned && recording() ? call_recorded(slot.api, in_place, frame)
                                                     : frame.call(in_place);
  };
  return plan::call_beside_plan(
      call, frame,
      {[](void* self, void* in_place) { return (*static_cast<decltype(make_call)*>(self))(in_place); },
       &make_call});
}

// The first call through an export, or any whose role is not that of a plain driver call.
__attribute__((noinline)) int enter_rarely(size_t index, const CallFrame& frame) {
  std::atomic_thread_fence(std::memory_order_acquire);  // pairs with the one in spare_thunk
  Slot& slot = slots[index];
  if (const Role role = slot.role; role >= Role::DriverCall && role != Role::CuptiClaim)
    return pass_rare_call_on(slot.api.call, index, slot.original, frame);
  void* original = slot.original;
  std::optional<TracedCall> call;
  {
    const KeepErrno keep;
    if (index < kExported.size()) {
      original = find_original(kExported[index].data(), frame.return_address);
      call = find_driver_call(kExported[index]);
    }
    if (original == nullptr) return kNotFound;  // Only a weak reference gets here.
    if (call) {
      fill(index, role_of(*call), *call, original);
    } else {
      cupti::hand_over(index < kExported.size() ? kExported[index] : slot.api.call.name);
    }
  }
  return call ? pass_rare_call_on(*call, index, original, frame) : pass_on(slot, original, frame);
}

}  // namespace

extern "C" __attribute__((hot)) int coldtrace_enter_thunk(uint32_t index, const CallFrame& frame) {
  Slot& slot = slots[index];
  if (slot.role.load(std::memory_order_acquire) != Role::DriverCall) return enter_rarely(index, frame);
  return call_at_current_level(slot.api, slot.original.load(std::memory_order_relaxed), frame);
}

bool claims_cupti(const char* symbol) {
  const std::string_view name = symbol;
  return name.starts_with("cupti") && std::ranges::find(kExported, name) != kExported.end();
}

void* wrap_driver_call(const TracedCall& call, void* original) {
  return spare_thunk(role_of(call), call, original);
}

void* wrap_cupti_claim(const char* symbol, void* original) {
  return spare_thunk(Role::CuptiClaim, {*std::ranges::find(kExported, symbol)}, original);
}

}  // namespace coldtrace::agent
