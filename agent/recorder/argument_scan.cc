#include "agent/recorder/argument_scan.h"

#include <immintrin.h>
#include <sys/random.h>

#include "agent/clock.h"
#include "agent/recorder/allocations.h"
#include "agent/recorder/hash.h"

namespace coldtrace::agent {
namespace {

COLDTRACE_HOT_DATA(salt) uint64_t salt = 0;
COLDTRACE_HOT_DATA(avx2) bool has_avx2 = false;

template <typename Word>
Word load(const std::byte* value) {
  Word word{};
  std::memcpy(&word, value, sizeof word);
  return word;
}

// Each word's digest is weighted by its place. The weight is odd, so no bits are lost.
uint64_t weigh(uint64_t word, uint32_t offset) { return word * (kGoldenRatio + offset * 0x94d049bb133111ea); }

// Sorts words into pointer candidates and the rest. Each method returns the digest of that rest.
class Scan {
 public:
  explicit Scan(ring::LaunchRecord& record) : record_(record) {}

  uint64_t argument(const std::byte* value, Parameter parameter, uint32_t index) const {
    if (parameter.size == sizeof(uint64_t)) [[likely]]
      return weigh(word(load<uint64_t>(value), index, 0), parameter.offset);
    if (parameter.size == sizeof(uint32_t)) return weigh(load<uint32_t>(value), parameter.offset);
    return structure(*this, value, parameter, index);
  }

 private:
  static constexpr uint32_t kBlockBytes = 64;

  uint64_t word(uint64_t value, uint32_t index, uint32_t byte) const {
    if (!range_.contains(value) || !may_be_pointer(value)) return value;
    if (value % ring::kFullAlignment != 0 && record_.call.pointer_count < ring::kMaxPointers) {
      record_.pointers[record_.call.pointer_count++] = {value, index, byte};
    }
    return 0;
  }

  uint64_t words(const std::byte* value, uint32_t from, uint32_t to, uint32_t index) const {
    uint64_t digest = 0;
    for (uint32_t byte = from; byte < to; byte += sizeof(uint64_t))
      digest += weigh(word(load<uint64_t>(value + byte), index, byte), byte);
    return digest;
  }

  // Eight words at a time, and one by one only in the few blocks with a word in the allocated range.
  [[gnu::target("avx2"), gnu::hot]] uint64_t blocks(const std::byte* value, uint32_t size,
                                                    uint32_t index) const {
    using Lanes = uint64_t __attribute__((vector_size(32)));
    using SignedLanes = int64_t __attribute__((vector_size(32)));
    constexpr uint64_t kSign = 1ULL << 63;  // AVX2 compares only signed numbers.
    const uint64_t lowest = range_.lowest + kSign;
    const auto length = static_cast<int64_t>(range_.length + kSign);
    Lanes sum{};
    Lanes sum_of_sums{};  // tells the order of the words
    uint64_t digest = 0;
    for (uint32_t byte = 0; byte < size; byte += kBlockBytes) {
      Lanes low;
      Lanes high;
      std::memcpy(&low, value + byte, sizeof low);
      std::memcpy(&high, value + byte + sizeof low, sizeof high);
      const SignedLanes inside = (reinterpret_cast<SignedLanes>(low - lowest) < length) |
                                 (reinterpret_cast<SignedLanes>(high - lowest) < length);
      if (_mm256_movemask_pd(reinterpret_cast<__m256d>(inside)) != 0) [[unlikely]] {
        digest += words(value, byte, byte + kBlockBytes, index);
      } else {
        sum_of_sums += (sum += low);
        sum_of_sums += (sum += high);
      }
    }
    const Lanes lanes = sum_of_sums + (sum << 23) + (sum >> 41);
    return digest + weigh(lanes[0], 0) + weigh(lanes[1], 8) + weigh(lanes[2], 16) + weigh(lanes[3], 24);
  }

  // By value, so that the caller's copy can stay in registers.
  [[gnu::noinline, gnu::hot]] static uint64_t structure(Scan scan, const std::byte* value,
                                                        Parameter parameter, uint32_t index) {
    uint64_t digest = 0;
    uint32_t byte = 0;
    if (parameter.offset % sizeof(uint64_t) == 0) {
      const uint32_t in_blocks = has_avx2 ? parameter.size - parameter.size % kBlockBytes : 0;
      byte = parameter.size - parameter.size % sizeof(uint64_t);
      if (in_blocks != 0) digest = scan.blocks(value, in_blocks, index);
      digest += scan.words(value, in_blocks, byte, index);
    }
    for (; byte + sizeof(uint32_t) <= parameter.size; byte += sizeof(uint32_t))
      digest += weigh(load<uint32_t>(value + byte), byte);
    for (; byte < parameter.size; ++byte) digest += weigh(load<uint8_t>(value + byte), byte);
    return weigh(mix(digest), parameter.offset);
  }

  ring::LaunchRecord& record_;
  AllocatedRange range_ = allocated_range();
};

// Sixteen bits tell workloads apart, cost little in the file, and are too few to hold a value.
void finish(uint64_t digest, ring::LaunchRecord& record) {
  record.scalars = static_cast<uint16_t>(mix(mix(digest + salt) ^ salt));
  record.call.header.flags |= ring::kArgumentsChecked;
}

// `extra` is a list of (key, value) pairs that ends with a null key.
[[gnu::noinline, gnu::hot]] void scan_packed(const Kernel& kernel, void** extra, ring::LaunchRecord& record) {
  constexpr uintptr_t kBufferKey = 1;
  constexpr uintptr_t kSizeKey = 2;
  const std::byte* data = nullptr;
  size_t size = 0;
  for (; extra != nullptr && extra[0] != nullptr; extra += 2) {
    const auto key = reinterpret_cast<uintptr_t>(extra[0]);
    if (key == kBufferKey) {
      data = static_cast<const std::byte*>(extra[1]);
    } else if (key == kSizeKey && extra[1] != nullptr) {
      size = *static_cast<const size_t*>(extra[1]);
    } else {
      return;
    }
  }
  const Scan scan(record);
  uint64_t digest = 0;
  for (uint32_t index = 0; index < kernel.parameters.size(); ++index) {
    const Parameter parameter = kernel.parameters[index];
    if (data == nullptr || size_t{parameter.offset} + parameter.size > size) return;
    digest += scan.argument(data + parameter.offset, parameter, index);
  }
  finish(digest, record);
}

}  // namespace

void prepare_argument_scan() {
  if (getrandom(&salt, sizeof salt, GRND_NONBLOCK) < 0)
    salt = mix(now() ^ reinterpret_cast<uintptr_t>(&salt));
  __builtin_cpu_init();
  has_avx2 = __builtin_cpu_supports("avx2");
}

void scan_arguments(const Kernel& kernel, const AcceptedLaunch& launch, ring::LaunchRecord& record) {
  if (!kernel.layout_known) [[unlikely]]
    return;
  if (launch.parameters == nullptr) return scan_packed(kernel, launch.extra, record);
  const Scan scan(record);
  uint64_t digest = 0;
  uint32_t index = 0;
  for (const Parameter parameter : kernel.parameters) {
    const auto* value = static_cast<const std::byte*>(launch.parameters[index]);
    if (value == nullptr) [[unlikely]]
      return;
    digest += scan.argument(value, parameter, index++);
  }
  finish(digest, record);
}

}  // namespace coldtrace::agent
