// Containers that never allocate, and whose pages cost nothing until they are used.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "common/hash.h"

namespace coldtrace::agent::code {

template <typename Value, size_t Size>
class FixedMap {
 public:
  // Null if the key is not there. No key may be 0.
  Value* find(uint64_t key) {
    Slot* slot = slot_for(key);
    return slot != nullptr && slot->key == key ? &slot->value : nullptr;
  }

  // False if there is no room.
  bool put(uint64_t key, Value value) {
    Slot* slot = slot_for(key);
    if (slot != nullptr) *slot = {key, value};
    return slot != nullptr;
  }

 private:
  struct Slot {
    uint64_t key;
    Value value;
  };

  Slot* slot_for(uint64_t key) {
    constexpr size_t kProbes = 64;
    for (size_t probe = 0; probe < kProbes; ++probe) {
      Slot& slot = slots_[(mix(key) + probe) % Size];
      if (slot.key == key || slot.key == 0) return &slot;
    }
    return nullptr;
  }

  std::array<Slot, Size> slots_{};
};

template <typename Item, size_t Size>
class FixedArena {
 public:
  // Null if there is no room.
  const Item* copy(std::span<const Item> items) {
    if (items.size() > Size - used_) return nullptr;
    Item* room = items_.data() + used_;
    used_ += items.size();
    std::ranges::copy(items, room);
    return room;
  }

 private:
  std::array<Item, Size> items_{};
  size_t used_ = 0;
};

}  // namespace coldtrace::agent::code
