#include "agent/wrap/thunks.h"

#include <algorithm>

#include "agent/cupti/source.h"
#include "agent/driver.h"
#include "agent/manners.h"
#include "agent/recorder/region.h"
#include "agent/wrap/light_source.h"
#include "agent/wrap/loader.h"
#include "agent/wrap/thunk_layout.h"

namespace coldtrace::agent {
namespace {

static_assert(static_cast<int>(ring::Level::Light) == COLDTRACE_LEVEL_LIGHT);

constexpr auto kExported = std::to_array<std::string_view>({
#define WRAPPED(name) #name,
#include "wrapped_symbols.inc"
});
constexpr size_t kThunks = kExported.size() + COLDTRACE_SPARE_THUNKS;

constexpr int kNotFound = 500;

enum class Role : uint8_t { Unset, BeingSet, DriverCall, CuptiClaim };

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
  return coldtrace_thunks + index * COLDTRACE_THUNK_BYTES;
}

// The first call through an export, or any call that claims CUPTI.
__attribute__((noinline)) int enter_rarely(size_t index, const CallFrame& frame) {
  void* original = slots[index].original;
  std::optional<TracedCall> call;
  {
    const KeepErrno keep;
    if (index < kExported.size()) {
      original = find_original(kExported[index].data(), frame.return_address);
      call = find_driver_call(kExported[index]);
    }
    if (original == nullptr) return kNotFound;  // Only a weak reference gets here.
    if (call) {
      fill(index, Role::DriverCall, *call, original);
    } else {
      cupti::hand_over();
    }
  }
  const bool recorded = slots[index].role == Role::DriverCall && current_level == ring::Level::Light;
  return recorded ? call_recorded(slots[index].api, original, frame) : frame.call(original);
}

}  // namespace

extern "C" __attribute__((hot)) int coldtrace_enter_thunk(uint32_t index, const CallFrame& frame) {
  Slot& slot = slots[index];
  if (slot.role.load(std::memory_order_acquire) != Role::DriverCall) return enter_rarely(index, frame);
  return call_recorded(slot.api, slot.original.load(std::memory_order_relaxed), frame);
}

bool claims_cupti(const char* symbol) {
  const std::string_view name = symbol;
  return name.starts_with("cupti") && std::ranges::find(kExported, name) != kExported.end();
}

void* wrap_driver_call(const TracedCall& call, void* original) {
  return spare_thunk(Role::DriverCall, call, original);
}

void* wrap_cupti_claim(void* original) { return spare_thunk(Role::CuptiClaim, {}, original); }

}  // namespace coldtrace::agent
