#include "agent/recorder/stack_limit.h"

#include <array>
#include <atomic>

#include "agent/driver.h"

namespace coldtrace::agent {
namespace {

constexpr uint32_t kUsualLimit = 1024;

struct Known {
  std::atomic<void*> context;
  std::atomic<uint32_t> limit;
};
std::array<Known, 64> known;

}  // namespace

uint32_t stack_limit_if_raised(void* context) {
  constexpr int kStackSize = 0;
  size_t limit = 0;
  if (driver.limit == nullptr || driver.limit(&limit, kStackSize) != kSuccess) return 0;
  for (Known& entry : known) {
    if (void* held = nullptr; !entry.context.compare_exchange_strong(held, context) && held != context)
      continue;
    const uint32_t before = entry.limit.exchange(static_cast<uint32_t>(limit));
    return limit > (before != 0 ? before : kUsualLimit) ? static_cast<uint32_t>(limit) : 0;
  }
  return 0;
}

}  // namespace coldtrace::agent
