#include "agent/recorder/kernels.h"

#include <new>

#include "agent/code/kernel_origins.h"
#include "agent/driver.h"
#include "agent/hot.h"
#include "agent/process_guards.h"
#include "agent/processor.h"
#include "agent/recorder/definitions.h"
#include "common/hash.h"

namespace coldtrace::agent {
namespace {

constexpr size_t kProbes = 64;

COLDTRACE_HOT_DATA(epoch) std::atomic<uint32_t> epoch;
std::atomic<void*> first_context;
COLDTRACE_HOT_DATA(context) std::atomic<void*> only_context;
std::array<std::atomic<Kernel*>, 32768> kernels;

// Kernels are never freed, so a reader needs no lock.
alignas(Kernel) std::array<std::byte, 8U << 20> arena;
std::atomic<size_t> arena_used;
std::atomic<bool> out_of_room;

std::atomic<Kernel*>& slot_for(const AcceptedLaunch& launch, size_t probe) {
  const uint64_t hash =
      mix(reinterpret_cast<uintptr_t>(launch.function) + reinterpret_cast<uintptr_t>(launch.context));
  return kernels[(hash + probe) % kernels.size()];
}

[[gnu::noinline]] void* ask_for_context() {
  const KeepErrno keep;
  void* context = nullptr;
  if (driver.current_context != nullptr) driver.current_context(&context);
  return context;
}

bool same_handle(const Kernel& kernel, const AcceptedLaunch& launch) {
  return kernel.function == launch.function && kernel.context == launch.context;
}

// Returns the number of parameters, or -1 if the driver will not say.
int query_layout(void* function, std::span<Parameter> layout) {
  // The runtime launches a CUkernel and most others a CUfunction; each query refuses the other kind. It
  // may do so with the error that also marks the end of the parameters, so an empty list proves nothing yet.
  int count = -1;
  for (const auto query : {driver.function_parameter, driver.kernel_parameter}) {
    if (query == nullptr) continue;
    for (size_t index = 0; index < layout.size(); ++index) {
      size_t offset = 0;
      size_t size = 0;
      const int result = query(function, index, &offset, &size);
      if (result == kInvalidValue && index > 0) return static_cast<int>(index);
      if (result == kInvalidValue) count = 0;
      if (result != kSuccess || offset + size > UINT16_MAX) break;
      layout[index] = {static_cast<uint16_t>(offset), static_cast<uint16_t>(size)};
    }
  }
  return count;
}

ring::DefinitionId define_kernel_name(const AcceptedLaunch& launch, const code::KernelOrigin& origin) {
  if (launch.name != 0) return launch.name;
  if (!origin.name.empty()) return define_name(origin.name);
  const char* name = name_of_kernel(launch.function);
  if (name == nullptr && driver.function_name == nullptr) {
    define_unavailable("kernel-names", reason("driver-lacks-names"));
  }
  return name != nullptr ? define_name(name) : 0;
}

Kernel* store(const AcceptedLaunch& launch, ring::DefinitionId name, bool layout_known,
              std::span<const Parameter> layout, uint32_t checked_in_epoch) {
  const auto largest = std::ranges::max_element(layout, {}, &Parameter::size);
  const bool is_large = !layout.empty() && largest->size >= KnownWords::kFewestBytes &&
                        largest->offset % 8 == 0 && has_vectors();
  const size_t for_words = is_large ? sizeof(KnownWords) : 0;
  const size_t for_layout = (layout.size_bytes() + alignof(Kernel) - 1) & -alignof(Kernel);
  const size_t size = sizeof(Kernel) + for_layout + for_words;
  const size_t offset = arena_used.fetch_add(size);
  if (offset + size > arena.size()) return nullptr;
  std::byte* room = arena.data() + offset;
  auto* copy = reinterpret_cast<Parameter*>(room + sizeof(Kernel));
  std::copy(layout.begin(), layout.end(), copy);
  return new (room)
      Kernel{launch.function,
             launch.context,
             name,
             layout_known,
             {copy, layout.size()},
             checked_in_epoch,
             is_large ? static_cast<uint32_t>(largest - layout.begin()) : UINT32_MAX,
             is_large ? new (room + size - for_words) KnownWords{static_cast<uint16_t>(largest->size & ~7)}
                      : nullptr};
}

}  // namespace

const Kernel* find_kernel(const AcceptedLaunch& launch) {
  for (size_t probe = 0; probe < kProbes; ++probe) {
    const Kernel* kernel = slot_for(launch, probe).load(std::memory_order_acquire);
    if (kernel == nullptr) [[unlikely]]
      break;
    if (same_handle(*kernel, launch)) [[likely]]
      return kernel->checked_in_epoch == epoch ? kernel : nullptr;
  }
  return nullptr;
}

bool is_current(const Kernel* kernel, const AcceptedLaunch& launch) {
  // With one branch, which the compiler then lays out in a straight line.
  return kernel != nullptr &&
         ((reinterpret_cast<uintptr_t>(kernel->function) ^ reinterpret_cast<uintptr_t>(launch.function)) |
          (reinterpret_cast<uintptr_t>(kernel->context) ^ reinterpret_cast<uintptr_t>(launch.context)) |
          (kernel->checked_in_epoch ^ epoch)) == 0;
}

LearnedKernel learn_kernel(const AcceptedLaunch& launch) {
  if (out_of_room) return {nullptr, false};
  const uint32_t current_epoch = epoch;
  std::array<Parameter, kMaxParameters> buffer{};
  const int count = query_layout(launch.function, buffer);
  const code::KernelOrigin origin =
      code::is_needed() ? code::origin_of(launch.function) : code::KernelOrigin();
  const std::span<const Parameter> layout =
      origin.layout.value_or(std::span(buffer).first(std::max(count, 0)));
  const ring::DefinitionId name = define_kernel_name(launch, origin);
  if (driver.function_parameter == nullptr && !origin.layout) {
    define_unavailable("kernel-arguments", reason("driver-lacks-arguments"));
  }

  for (size_t probe = 0; probe < kProbes; ++probe) {
    std::atomic<Kernel*>& slot = slot_for(launch, probe);
    Kernel* held = slot.load();
    if (held != nullptr && !same_handle(*held, launch)) continue;
    if (held != nullptr && held->name == name && std::ranges::equal(held->parameters, layout)) {
      held->checked_in_epoch = current_epoch;
      return {held, false};
    }
    Kernel* fresh = store(launch, name, count >= 0 || origin.layout, layout, current_epoch);
    if (fresh == nullptr) break;
    // If another thread wins the slot, this copy still serves this launch.
    slot.compare_exchange_strong(held, fresh);
    return {fresh, true};
  }
  out_of_room = true;
  define_unavailable("kernel-arguments", reason("too-many-kernels"));
  return {nullptr, false};
}

void forget_misalignments() {
  for (const std::atomic<Kernel*>& slot : kernels) {
    if (const Kernel* kernel = slot.load()) kernel->misalignments_seen = 0;
  }
}

void note_context(void* context) {
  static std::atomic<bool> several{false};
  if (void* first = nullptr; first_context.compare_exchange_strong(first, context)) {
    only_context = context;
  } else if (first != context) {
    several = true;
  }
  if (several) only_context = nullptr;
}

void* current_context() {
  void* only = only_context.load(std::memory_order_relaxed);
  return only != nullptr ? only : ask_for_context();
}

void distrust_kernel_handles() { ++epoch; }

}  // namespace coldtrace::agent
