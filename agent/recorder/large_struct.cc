#include "agent/recorder/large_struct.h"

#include <bit>

#include "agent/processor.h"
#include "agent/recorder/allocations.h"
#include "common/hash.h"

namespace coldtrace::agent {
namespace {

using Lanes = uint64_t __attribute__((vector_size(32)));
constexpr uint32_t kWord = sizeof(uint64_t);
constexpr uint32_t kBlock = 4 * sizeof(Lanes);
constexpr int kSumShift = 23;
static_assert(KnownWords::kFewestBytes > kBlock);

constexpr uint64_t lane_weight(uint32_t lane) { return kGoldenRatio + lane * 0x94d049bb133111ea; }

uint64_t word_at(const std::byte* data) {
  uint64_t word = 0;
  std::memcpy(&word, data, sizeof word);
  return word;
}

[[COLDTRACE_VECTORS, gnu::always_inline]] inline Lanes lanes_at(const std::byte* data) {
  Lanes lanes;
  std::memcpy(&lanes, data, sizeof lanes);
  return lanes;
}

// Of each word times its weight. The last block ends with the struct, so it may overlap the one before.
[[COLDTRACE_VECTORS, gnu::always_inline]] inline uint64_t weighted_sum(const std::byte* data,
                                                                       uint32_t bytes) {
  Lanes sum{};
  Lanes sum_of_sums{};  // tells the order of the words
  for (uint32_t byte = 0; byte < bytes; byte += kBlock) {
    const std::byte* block = data + std::min(byte, bytes - kBlock);
#pragma GCC unroll 4
    for (uint32_t part = 0; part < kBlock; part += sizeof(Lanes))
      sum_of_sums += (sum += lanes_at(block + part));
  }
  const Lanes lanes = sum_of_sums + (sum << kSumShift);
  return lanes[0] * lane_weight(0) + lanes[1] * lane_weight(1) + lanes[2] * lane_weight(2) +
         lanes[3] * lane_weight(3);
}

uint64_t weight_of(uint32_t byte, uint32_t bytes) {
  const uint32_t before_last = (bytes - 1) / kBlock * kBlock;
  const auto at_turn = [&](uint32_t added) {
    return ((before_last + kBlock - added + sizeof(Lanes) - kWord) / sizeof(Lanes) + (1ULL << kSumShift)) *
           lane_weight(added / kWord % 4);
  };
  return (byte < before_last ? at_turn(byte) : 0) +
         (byte >= bytes - kBlock ? at_turn(before_last + byte - (bytes - kBlock)) : 0);
}

// Unless there is no room, or another thread is at it.
void remember(uint32_t byte, uint64_t weight, KnownWords& known) {
  const auto is_wanted = [&] {
    const std::span places(known.places.data(), known.count.load(std::memory_order_acquire));
    return places.size() < known.places.size() && std::ranges::find(places, byte) == places.end();
  };
  if (!is_wanted() || known.growing.exchange(true)) return;
  if (is_wanted()) {
    known.places[known.count] = static_cast<uint16_t>(byte);
    known.weights[known.count] = weight;
    ++known.count;
  }
  known.growing = false;
}

std::atomic<uint64_t>& slot_for(uint64_t digest, KnownWords& known) {
  return known.clean_digests[digest * kGoldenRatio >> 58];
}

[[COLDTRACE_VECTORS, gnu::noinline]] uint64_t search(const std::byte* data, uint32_t argument,
                                                     uint64_t digest, KnownWords& known,
                                                     ring::LaunchRecord& record) {
  constexpr uint64_t kSign = 1ULL << 63;  // AVX2 compares only signed numbers.
  const AllocatedRange range = allocated_range();
  const auto length = static_cast<int64_t>(range.length + kSign);
  const uint32_t bytes = known.bytes;
  for (uint32_t from = 0; from < bytes; from += sizeof(Lanes)) {
    const uint32_t start = std::min<uint32_t>(from, bytes - sizeof(Lanes));
    const auto above = reinterpret_cast<SignedLanes>(lanes_at(data + start) - (range.lowest + kSign));
    for (unsigned inside = sign_bits(above < length); inside != 0; inside &= inside - 1) {
      const uint32_t byte = start + kWord * std::countr_zero(inside);
      const uint64_t word = word_at(data + byte);
      if (byte < from || !may_be_pointer(word)) continue;
      const uint64_t weight = weight_of(byte, bytes);
      digest -= word * weight;
      note_pointer({word, argument, byte}, record);
      remember(byte, weight, known);
    }
  }
  slot_for(digest, known).store(digest, std::memory_order_relaxed);
  return digest;
}

}  // namespace

[[COLDTRACE_VECTORS, gnu::hot]] uint64_t scan_large_struct(const std::byte* data, uint32_t argument,
                                                           KnownWords& known, ring::LaunchRecord& record) {
  const uint64_t sum = weighted_sum(data, known.bytes);
  const AllocatedRange range = allocated_range();
  const uint8_t found_before = record.call.pointer_count;
  uint64_t digest = sum;
  for (uint32_t index = 0, count = known.count.load(std::memory_order_acquire); index < count; ++index) {
    const uint64_t word = word_at(data + known.places[index]);
    if (!range.contains(word) || !may_be_pointer(word)) continue;
    digest -= word * known.weights[index];
    note_pointer({word, argument, known.places[index]}, record);
  }
  if (slot_for(digest, known).load(std::memory_order_relaxed) == digest) [[likely]]
    return digest;
  record.call.pointer_count = found_before;
  return search(data, argument, sum, known, record);
}

}  // namespace coldtrace::agent
