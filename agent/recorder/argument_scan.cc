#include "agent/recorder/argument_scan.h"

#include <sys/random.h>

#include "agent/clock.h"
#include "agent/recorder/allocations.h"
#include "agent/recorder/hash.h"

namespace coldtrace::agent {
namespace {

uint64_t salt = 0;

struct PackedArguments {
  const std::byte* data = nullptr;
  size_t size = 0;
};

// `extra` is a list of (key, value) pairs that ends with a null key.
PackedArguments unpack_extra(void** extra) {
  constexpr uintptr_t kBufferKey = 1;
  constexpr uintptr_t kSizeKey = 2;
  PackedArguments packed;
  for (; extra != nullptr && extra[0] != nullptr; extra += 2) {
    const auto key = reinterpret_cast<uintptr_t>(extra[0]);
    if (key == kBufferKey) {
      packed.data = static_cast<const std::byte*>(extra[1]);
    } else if (key == kSizeKey && extra[1] != nullptr) {
      packed.size = *static_cast<const size_t*>(extra[1]);
    } else {
      return {};
    }
  }
  return packed;
}

// Returns the argument's share of the digest.
uint64_t scan_argument(const std::byte* value, Parameter parameter, uint32_t index,
                       ring::LaunchRecord& record) {
  const AllocatedRange range =
      parameter.offset % sizeof(uint64_t) == 0 ? allocated_range() : AllocatedRange{};
  uint64_t digest = 0;
  uint64_t weight = kGoldenRatio * (2 * index + 1);  // stays odd, so no word's bits are lost
  uint32_t byte = 0;
#pragma GCC unroll 4
  for (; byte + sizeof(uint64_t) <= parameter.size; byte += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, value + byte, sizeof word);
    weight += 0x94d049bb133111ea;
    if (!range.contains(word) || !may_be_pointer(word)) [[likely]] {
      digest += word * weight;
    } else if (word % ring::kFullAlignment != 0 && record.call.pointer_count < ring::kMaxPointers) {
      record.pointers[record.call.pointer_count++] = {word, index, byte};
    }
  }
  uint64_t rest = parameter.offset;
  for (; byte < parameter.size; ++byte) rest = (rest << 8) | static_cast<uint8_t>(value[byte]);
  return digest + mix(rest);
}

}  // namespace

void choose_digest_salt() {
  if (getrandom(&salt, sizeof salt, GRND_NONBLOCK) < 0)
    salt = mix(now() ^ reinterpret_cast<uintptr_t>(&salt));
}

void scan_arguments(const Kernel& kernel, const AcceptedLaunch& launch, ring::LaunchRecord& record) {
  if (!kernel.layout_known) return;
  const PackedArguments packed =
      launch.parameters == nullptr ? unpack_extra(launch.extra) : PackedArguments{};
  uint64_t digest = salt;
  for (uint32_t index = 0; index < kernel.parameters.size(); ++index) {
    const Parameter parameter = kernel.parameters[index];
    const std::byte* value = nullptr;
    if (launch.parameters != nullptr) {
      value = static_cast<const std::byte*>(launch.parameters[index]);
    } else if (packed.data != nullptr && size_t{parameter.offset} + parameter.size <= packed.size) {
      value = packed.data + parameter.offset;
    }
    if (value == nullptr) return;
    digest += scan_argument(value, parameter, index, record);
  }
  // Sixteen bits tell workloads apart, cost little in the file, and are too few to hold a value.
  record.scalars = static_cast<uint16_t>(mix(mix(digest) ^ salt));
  record.call.header.flags |= ring::kArgumentsChecked;
}

}  // namespace coldtrace::agent
