#include "agent/plan/variables.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <span>

#include "agent/clock.h"
#include "agent/plan/turns.h"
#include "agent/plan/worker.h"
#include "agent/process_guards.h"

namespace coldtrace::agent::plan {
namespace {

std::atomic_flag is_changing;

bool has_name(std::string_view entry, std::string_view name) {
  return entry.size() > name.size() && entry.starts_with(name) && entry[name.size()] == '=';
}

// Returns true if it added the name.
bool publish_copy(std::string_view name, bool removes) {
  size_t count = 0;
  while (environ != nullptr && environ[count] != nullptr) ++count;
  const std::span<char*> entries(environ, count);
  const auto is_named = [name](const char* entry) { return has_name(entry, name); };
  if (std::ranges::any_of(entries, is_named) != removes) return false;
  const size_t list_bytes = (count + 2) * sizeof(char*);
  auto* memory = static_cast<char*>(calloc(list_bytes + name.size() + 2, 1));
  if (memory == nullptr) return false;
  auto** copy = reinterpret_cast<char**>(memory);
  char** end = std::ranges::remove_copy_if(entries, copy, is_named).out;
  if (!removes) {
    *end = memory + list_bytes;
    *std::ranges::copy(name, *end).out = '=';
  }
  __atomic_store_n(&environ, copy, __ATOMIC_RELEASE);
  return !removes;
}

}  // namespace

VariableChange::VariableChange(std::string_view name, bool removes) {
  if (!is_worker_in_this_process() || has_worker_ended() || name.empty() || name.find('=') != name.npos)
    return;
  const KeepErrno keep;
  while (is_changing.test_and_set(std::memory_order_acquire)) nap(kMicrosecond);
  is_locked_ = true;
  if (keep_next_step_back()) has_added_ = publish_copy(name, removes);
}

VariableChange::~VariableChange() {
  if (!is_locked_) return;
  let_next_step_go();
  is_changing.clear(std::memory_order_release);
}

}  // namespace coldtrace::agent::plan
