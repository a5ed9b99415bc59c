#include "agent/opencl/queues.h"

#include <algorithm>
#include <cstring>

#include "agent/opencl/commands.h"
#include "agent/recorder/definitions.h"
#include "agent/session.h"
#include "common/hash.h"

namespace coldtrace::agent::opencl {
namespace {

constexpr Word kProfiling = 2;
constexpr Word kOnDevice = 4;

// Nothing says when a queue is gone, but its handle tends to come back.
constinit std::array<Queue, 4096> queues{};
std::atomic<uint32_t> slots_taken{0};
std::atomic<uint32_t> queues_made{0};
std::atomic<bool> any_hides_profiling{false};

// The handle's slot, or the free one where it would go.
Queue& slot_for(Word handle) {
  for (size_t index = mix(handle);; ++index) {
    Queue& queue = queues[index % queues.size()];
    if (const Word held = queue.handle.load(std::memory_order_acquire); held == handle || held == 0)
      return queue;
  }
}

Queue* claim_slot(Word handle, bool has_room) {
  for (;;) {
    Queue& queue = slot_for(handle);
    if (queue.handle == handle) return &queue;
    if (!has_room) return nullptr;
    if (Word free = 0; queue.handle.compare_exchange_strong(free, handle)) {
      ++slots_taken;
      return &queue;
    }
  }
}

uint32_t ordinal_of(Word device) {
  static std::array<std::atomic<Word>, kMaxDevices> known;
  uint32_t index = 0;
  for (Word free = 0; !known[index].compare_exchange_strong(free, device); free = 0) {
    if (free == device || index == kMaxDevices - 1) return index;
    ++index;
  }
  note_opencl_queue();
  using Text = std::array<char, 256>;
  const ring::Device described{first_opencl_device() + index,
                               define_name(ask<Text>(runtime.device_info, device, kDeviceName).data())};
  define(ring::DefinitionKind::Device, &described, sizeof described);
  const Word platform = ask<Word>(runtime.device_info, device, kDevicePlatform);
  if (const Text name = ask<Text>(runtime.platform_info, platform, kPlatformName); name[0] != 0)
    define_fact("opencl", name.data());
  return index;
}

struct Properties {
  Word flags = 0;
  size_t length = 0;  // with its closing 0
  std::array<Word, 16> given{};
  std::array<Word, 18> with_profiling{};
  bool fits = true;

  explicit Properties(const Word* list) {
    size_t kept = 0;
    for (; list != nullptr && list[length] != 0; length += 2) {
      fits = length + 3 <= given.size();
      if (!fits) return;
      std::copy_n(list + length, 2, &given[length]);
      if (list[length] == kQueueProperties) {
        flags = list[length + 1];
      } else {
        std::copy_n(list + length, 2, &with_profiling[kept]);
        kept += 2;
      }
    }
    length += list != nullptr ? 1 : 0;
    with_profiling[kept] = kQueueProperties;
    with_profiling[kept + 1] = flags | kProfiling;
  }
};

}  // namespace

const Queue* find_queue(Word handle) {
  const Queue& queue = slot_for(handle);
  return handle != 0 && queue.handle.load(std::memory_order_relaxed) == handle ? &queue : nullptr;
}

Word create_queue(void* original, const Words& given, bool from_list, bool wants_times) {
  const Properties properties(from_list ? pointer_at<const Word>(given[2]) : nullptr);
  const Word flags = from_list ? properties.flags : given[2];
  const bool has_room = slots_taken < queues.size() / 2;
  Words changed = given;
  changed[2] = from_list ? word_for(properties.with_profiling.data()) : flags | kProfiling;
  const bool may_change =
      wants_times && has_room && properties.fits && (flags & (kProfiling | kOnDevice)) == 0;
  Word handle = may_change ? call_with(original, changed) : 0;
  const bool is_changed = handle != 0;
  if (!is_changed) handle = call_with(original, given);
  if (handle == 0) return 0;

  const bool is_timed = wants_times && has_room && (is_changed || (flags & kProfiling) != 0);
  if (wants_times && !is_timed && (flags & kOnDevice) == 0)
    define_unavailable("queue-times", reason("queue-not-profiled"));
  if (Queue* queue = claim_slot(handle, has_room)) {
    queue->number = ++queues_made;
    queue->device = ordinal_of(given[1]);
    queue->is_timed = is_timed;
    queue->hides_profiling = is_changed;
    queue->list_length = static_cast<uint8_t>(properties.length);
    queue->list = properties.given;
  }
  if (is_changed) any_hides_profiling = true;
  return handle;
}

Word answer_about_queue(void* original, const Words& given) {
  const Word handle = given[0];
  const int32_t what = narrow(given[1]);
  const size_t size = given[2];
  auto* answer = pointer_at<char>(given[3]);
  auto* needed = pointer_at<size_t>(given[4]);
  const Queue* queue = find_queue(handle);
  if (queue == nullptr || !queue->hides_profiling) return call_with(original, given);
  if (what == kQueuePropertyList) {
    // An older runtime does not know the question.
    size_t ours = 0;
    if (const Word result = call_with(original, {handle, given[1], 0, 0, word_for(&ours)});
        narrow(result) != 0)
      return result;
    const size_t bytes = queue->list_length * sizeof(Word);
    if (answer != nullptr && size < bytes) return kInvalidValue;
    if (answer != nullptr) std::memcpy(answer, queue->list.data(), bytes);
    if (needed != nullptr) *needed = bytes;
    return 0;
  }
  const Word result = call_with(original, given);
  if (narrow(result) == 0 && what == kQueueProperties && answer != nullptr) answer[0] &= ~kProfiling;
  return result;
}

Word answer_about_times(void* original, const Words& given) {
  const Queue* queue =
      any_hides_profiling ? find_queue(ask<Word>(runtime.event_info, given[0], kEventQueue)) : nullptr;
  if (queue != nullptr && queue->hides_profiling) return kProfilingNotAvailable;
  return call_with(original, given);
}

}  // namespace coldtrace::agent::opencl
