#include "agent/nvtx/collectives.h"

#include "agent/recorder/stacks.h"
#include "common/hash.h"

namespace coldtrace::agent::nvtx {
namespace {

struct Communicator {
  std::atomic<uint64_t> hash;  // 0 for a slot that was never used
  std::atomic<uint64_t> calls;
  std::atomic<uint32_t> local_ranks;
};
std::array<Communicator, 1024> communicators;
constexpr uint64_t kDestroyed = 1;

// Null if the table is full.
Communicator* find_or_add(uint64_t hash) {
  for (const uint64_t free : {hash, kDestroyed, uint64_t{0}}) {
    for (size_t step = 0; step < communicators.size(); ++step) {
      Communicator& slot = communicators[(mix(hash) + step) % communicators.size()];
      uint64_t held = slot.hash;
      if (held == hash || (held == free && (slot.hash.compare_exchange_strong(held, hash) || held == hash)))
        return &slot;
      if (held == 0) break;
    }
  }
  return nullptr;
}

// The upper half of an entry tells the calls apart, and the lower is the stack.
std::array<std::atomic<uint64_t>, 8192> stacks;
thread_local std::array<uint64_t, 2> earlier_calls{};

// Sizes that change in every step make every call new. Stacks may then take one part in this many of the
// time, after a reserve.
constexpr uint64_t kStackRest = 400;
constexpr uint64_t kStackReserve = 25 * kMillisecond;
std::atomic<uint64_t> spent_until;

}  // namespace

void note_communicator(uint64_t communicator, uint32_t local_ranks) {
  if (Communicator* slot = communicator != 0 ? find_or_add(communicator) : nullptr)
    slot->local_ranks += local_ranks;
}

void forget_communicator(uint64_t communicator) {
  Communicator* slot = find_or_add(communicator);
  if (slot == nullptr || slot->local_ranks > 1) return;
  slot->calls = 0;
  slot->local_ranks = 0;
  slot->hash = kDestroyed;
}

uint64_t next_sequence(uint64_t communicator) {
  Communicator* slot = communicator != 0 ? find_or_add(communicator) : nullptr;
  return slot != nullptr && slot->local_ranks <= 1 ? ++slot->calls : 0;
}

CollectiveStack stack_of_collective(uint64_t call, ThreadRecorder& recorder) {
  const uint64_t key = mix(mix(mix(earlier_calls[0]) + earlier_calls[1]) + call);
  earlier_calls = {earlier_calls[1], call};
  std::atomic<uint64_t>& entry = stacks[key % stacks.size()];
  if (const uint64_t known = entry; known >> 32 == key >> 32) return {static_cast<uint32_t>(known), false};
  const uint64_t start = now();
  if (spent_until > start + kStackReserve * kStackRest) return {0, true};
  recorder.note_python_state();
  const ring::DefinitionId stack = define_current_stack(recorder.python_state());
  entry = (key >> 32 << 32) | stack;
  spent_until = std::max<uint64_t>(spent_until, start) + std::min(now() - start, kMillisecond) * kStackRest;
  recorder.record_own_cost(start);
  return {stack, true};
}

}  // namespace coldtrace::agent::nvtx
