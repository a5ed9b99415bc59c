#include "agent/python/gil.h"

#include <utility>

#include "agent/own_memory.h"
#include "agent/python/frames.h"
#include "agent/python/threads.h"

namespace coldtrace::agent::python {
namespace {

// The start of struct _gil_runtime_state, which is the same in every version. A condition variable follows,
// then a mutex, and then another of each.
struct Gil {
  uint64_t switch_interval_us;
  uintptr_t last_holder;
  int32_t locked;
  uint64_t switches;
};
constexpr uintptr_t kGilSize = sizeof(Gil) + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t));

uintptr_t gil_address = 0;
bool has_searched = false;

uintptr_t runtime_address() { return reinterpret_cast<uintptr_t>(runtime_state().data()); }

// Its place in _PyRuntime moves between patch releases, so it is recognised by its contents.
bool is_gil(uintptr_t address, uintptr_t thread_state) {
  constexpr uint64_t kMaxSwitchIntervalUs = 1'000'000'000;
  if (address < runtime_address() || address - runtime_address() + sizeof(Gil) > runtime_state().size())
    return false;
  const auto gil = read_value<Gil>(address);
  const auto interpreter = read_value<uintptr_t>(thread_state + cpython::kThreadInterpreter);
  return gil.switch_interval_us < kMaxSwitchIntervalUs && (gil.locked == 0 || gil.locked == 1) &&
         interpreter != 0 &&
         read_value<uintptr_t>(gil.last_holder + cpython::kThreadInterpreter) == interpreter;
}

// The futex helps only once a sample has caught a thread waiting, which short waits may never allow.
void search_for_gil(uintptr_t thread_state) {
  constexpr uint64_t kDefaultSwitchIntervalUs = 5000;
  std::array<uint64_t, 512> words{};
  const uintptr_t end = runtime_address() + runtime_state().size();
  for (uintptr_t start = runtime_address(); start < end; start += sizeof words) {
    const size_t count =
        read_memory(start, words.data(), std::min(sizeof words, end - start)) / sizeof(uint64_t);
    for (size_t index = 0; index < count; ++index) {
      const uintptr_t candidate = start + index * sizeof(uint64_t);
      if (words[index] == kDefaultSwitchIntervalUs && is_gil(candidate, thread_state)) {
        gil_address = candidate;
        return;
      }
    }
  }
}

}  // namespace

uintptr_t gil_holder_state(uintptr_t thread_state) {
  if (gil_address == 0 && !std::exchange(has_searched, true)) search_for_gil(thread_state);
  if (gil_address == 0) return 0;
  // It lies in Python's static data, and a read through the kernel would add half to the sampler's cost.
  const auto& gil = *reinterpret_cast<const Gil*>(gil_address);
  return __atomic_load_n(&gil.locked, __ATOMIC_RELAXED) == 1
             ? __atomic_load_n(&gil.last_holder, __ATOMIC_RELAXED)
             : 0;
}

std::optional<GilHolder> find_gil_holder(uintptr_t thread_state, uintptr_t futex) {
  if (thread_state == 0) return std::nullopt;
  // Which word of a condition variable is the futex depends on the C library.
  for (uintptr_t word = 0; gil_address == 0 && word < sizeof(pthread_cond_t); word += 8) {
    const uintptr_t candidate = futex - futex % 8 - word - sizeof(Gil);
    if (is_gil(candidate, thread_state) && read_value<Gil>(candidate).locked == 1) gil_address = candidate;
  }
  if (gil_address == 0 || futex - gil_address >= kGilSize) return std::nullopt;
  const auto gil = read_value<Gil>(gil_address);
  if (gil.locked != 1 || gil.last_holder == thread_state) return GilHolder{};
  return GilHolder{thread_of(gil.last_holder), gil.last_holder};
}

}  // namespace coldtrace::agent::python
