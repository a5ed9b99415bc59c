// Buffers for CUPTI's activity records. Fresh or large ones make spikes of their own each time CUPTI
// changes buffers, so these are small, zeroed, and reused lowest first, which keeps them paged in.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>

namespace coldtrace::agent::cupti {

class BufferPool {
 public:
  static constexpr size_t kBufferBytes = 128U << 10;

  // Pages in the buffers that a steady run cycles through.
  void prefault() {
    for (size_t index = 0; index < kUsualBuffers; ++index)
      std::memset(buffers_[index].data(), 0, kBufferBytes);
  }

  // Null if CUPTI holds them all.
  uint8_t* take() {
    for (size_t index = 0; index < kBuffers; ++index) {
      if (!taken_[index].load(std::memory_order_relaxed) && !taken_[index].exchange(true)) {
        return buffers_[index].data();
      }
    }
    return nullptr;
  }

  bool is_any_taken() const {
    return std::ranges::any_of(taken_, [](const std::atomic<bool>& taken) { return taken.load(); });
  }

  // False for a buffer of another CUPTI client.
  bool owns(const uint8_t* buffer) const { return index_of(buffer) < kBuffers; }

  void give_back(uint8_t* buffer) {
    std::memset(buffer, 0, kBufferBytes);
    taken_[index_of(buffer)] = false;
  }

 private:
  static constexpr size_t kBuffers = 512;
  static constexpr size_t kUsualBuffers = 8;

  size_t index_of(const uint8_t* buffer) const {
    return (reinterpret_cast<uintptr_t>(buffer) - reinterpret_cast<uintptr_t>(buffers_.data())) /
           kBufferBytes;
  }

  alignas(4096) std::array<std::array<uint8_t, kBufferBytes>, kBuffers> buffers_;
  std::array<std::atomic<bool>, kBuffers> taken_;
};

}  // namespace coldtrace::agent::cupti
