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

// Sorts words into pointer candidates and the rest, which it digests.
class Scan {
 public:
  explicit Scan(ring::LaunchRecord& record) : record_(record) {}

  void argument(const std::byte* value, Parameter parameter, uint32_t index) {
    if (parameter.size == sizeof(uint64_t)) [[likely]]
      return word(load<uint64_t>(value), index, 0);
    if (parameter.size == sizeof(uint32_t)) return digest(load<uint32_t>(value));
    structure(value, parameter, index);
  }

  uint64_t result() const { return digest_; }

 private:
  template <typename Word>
  static Word load(const std::byte* value) {
    Word word = 0;
    std::memcpy(&word, value, sizeof word);
    return word;
  }

  // The weight stays odd, so no word's bits are lost.
  void digest(uint64_t word) { digest_ += word * (weight_ += 0x94d049bb133111ea); }

  void word(uint64_t value, uint32_t index, uint32_t byte) {
    if (!range_.contains(value) || !may_be_pointer(value)) return digest(value);
    if (value % ring::kFullAlignment != 0 && record_.call.pointer_count < ring::kMaxPointers) {
      record_.pointers[record_.call.pointer_count++] = {value, index, byte};
    }
  }

  void structure(const std::byte* value, Parameter parameter, uint32_t index) {
    uint32_t byte = 0;
    const uint32_t whole_words = parameter.size - parameter.size % sizeof(uint64_t);
    const bool holds_pointers = parameter.offset % sizeof(uint64_t) == 0;
    for (; byte < whole_words; byte += sizeof(uint64_t)) {
      const auto content = load<uint64_t>(value + byte);
      if (range_.contains(content) && holds_pointers) [[unlikely]] {
        word(content, index, byte);
      } else {
        digest(content);
      }
    }
    for (; byte < parameter.size; ++byte) digest(load<uint8_t>(value + byte));
  }

  ring::LaunchRecord& record_;
  AllocatedRange range_ = allocated_range();
  uint64_t digest_ = salt;
  uint64_t weight_ = kGoldenRatio;
};

}  // namespace

void choose_digest_salt() {
  if (getrandom(&salt, sizeof salt, GRND_NONBLOCK) < 0)
    salt = mix(now() ^ reinterpret_cast<uintptr_t>(&salt));
}

void scan_arguments(const Kernel& kernel, const AcceptedLaunch& launch, ring::LaunchRecord& record) {
  if (!kernel.layout_known) return;
  const PackedArguments packed =
      launch.parameters == nullptr ? unpack_extra(launch.extra) : PackedArguments{};
  Scan scan(record);
  for (uint32_t index = 0; index < kernel.parameters.size(); ++index) {
    const Parameter parameter = kernel.parameters[index];
    const std::byte* value = nullptr;
    if (launch.parameters != nullptr) {
      value = static_cast<const std::byte*>(launch.parameters[index]);
    } else if (packed.data != nullptr && size_t{parameter.offset} + parameter.size <= packed.size) {
      value = packed.data + parameter.offset;
    }
    if (value == nullptr) return;
    scan.argument(value, parameter, index);
  }
  // Sixteen bits tell workloads apart, cost little in the file, and are too few to hold a value.
  record.scalars = static_cast<uint16_t>(mix(mix(scan.result()) ^ salt));
  record.call.header.flags |= ring::kArgumentsChecked;
}

}  // namespace coldtrace::agent
