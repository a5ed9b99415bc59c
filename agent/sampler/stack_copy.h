#pragma once

#include <array>

#include "agent/own_memory.h"

namespace coldtrace::agent::sampler {

// Another thread's stack, copied a page at a time as a walk reaches it.
class StackCopy {
 public:
  uintptr_t at(uintptr_t address) {
    const uintptr_t page = address - address % sizeof words_;
    if (page != page_) {
      page_ = page;
      if (read_memory(page, words_.data(), sizeof words_) != sizeof words_) words_ = {};
    }
    return words_[(address - page) / sizeof(uintptr_t)];
  }

 private:
  std::array<uintptr_t, 512> words_{};
  uintptr_t page_ = 0;
};

}  // namespace coldtrace::agent::sampler
