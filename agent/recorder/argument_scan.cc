#include "agent/recorder/argument_scan.h"

#include <sys/random.h>

#include "agent/clock.h"
#include "agent/recorder/allocations.h"
#include "agent/recorder/large_struct.h"
#include "common/hash.h"

namespace coldtrace::agent {
namespace {

COLDTRACE_HOT_DATA(salt) uint64_t salt = 0;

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
  Scan(const Kernel& kernel, ring::LaunchRecord& record) : kernel_(kernel), record_(record) {}

  uint64_t argument(const std::byte* value, Parameter parameter, uint32_t index) const {
    if (parameter.size == sizeof(uint64_t)) [[likely]]
      return weigh(word(load<uint64_t>(value), index, 0), parameter.offset);
    if (parameter.size == sizeof(uint32_t)) return weigh(load<uint32_t>(value), parameter.offset);
    if (index != kernel_.large_parameter || parameter.size < kernel_.known_words->bytes)
      return structure(*this, value, parameter, index, 0);
    KnownWords& known = *kernel_.known_words;
    return scan_large_struct(value, index, known, record_) +
           (parameter.size > known.bytes ? structure(*this, value, parameter, index, known.bytes) : 0);
  }

 private:
  uint64_t word(uint64_t value, uint32_t index, uint32_t byte) const {
    if (!range_.contains(value) || !may_be_pointer(value)) return value;
    note_pointer({value, index, byte}, record_);
    return 0;
  }

  // From `byte` on. By value, so that the caller's copy can stay in registers.
  [[gnu::noinline, gnu::hot]] static uint64_t structure(Scan scan, const std::byte* value,
                                                        Parameter parameter, uint32_t index, uint32_t byte) {
    uint64_t digest = 0;
    for (; parameter.offset % sizeof(uint64_t) == 0 && byte + sizeof(uint64_t) <= parameter.size;
         byte += sizeof(uint64_t))
      digest += weigh(scan.word(load<uint64_t>(value + byte), index, byte), byte);
    for (; byte + sizeof(uint32_t) <= parameter.size; byte += sizeof(uint32_t))
      digest += weigh(load<uint32_t>(value + byte), byte);
    for (; byte < parameter.size; ++byte) digest += weigh(load<uint8_t>(value + byte), byte);
    return weigh(mix(digest), parameter.offset);
  }

  const Kernel& kernel_;
  ring::LaunchRecord& record_;
  AllocatedRange range_ = allocated_range();
};

// These few bits tell workloads apart, cost little in the file, and are too few to hold a value.
void finish(uint64_t digest, uint64_t first_digest, ring::LaunchRecord& record) {
  record.scalars = static_cast<uint16_t>(mix(mix(digest + salt) ^ salt)) |
                   static_cast<uint32_t>((first_digest ^ salt) * kGoldenRatio >> 56 << 16);
  record.call.header.flags |= ring::kArgumentsChecked;
}

struct Buffer {
  const std::byte* data = nullptr;
  size_t size = 0;
};

// `extra` is a list of (key, value) pairs that ends with a null key.
Buffer buffer_in(void** extra) {
  constexpr uintptr_t kBufferKey = 1;
  constexpr uintptr_t kSizeKey = 2;
  Buffer buffer;
  for (; extra != nullptr && extra[0] != nullptr; extra += 2) {
    const auto key = reinterpret_cast<uintptr_t>(extra[0]);
    if (key == kBufferKey) {
      buffer.data = static_cast<const std::byte*>(extra[1]);
    } else if (key == kSizeKey && extra[1] != nullptr) {
      buffer.size = *static_cast<const size_t*>(extra[1]);
    } else {
      return {};
    }
  }
  return buffer;
}

[[gnu::noinline, gnu::hot]] void scan_packed(const Kernel& kernel, void** extra, ring::LaunchRecord& record) {
  const auto [data, size] = buffer_in(extra);
  if (data == nullptr && !kernel.parameters.empty()) return;
  const Scan scan(kernel, record);
  uint64_t digest = 0;
  uint64_t first_digest = 0;
  for (uint32_t index = 0; index < kernel.parameters.size(); ++index) {
    // The driver takes a buffer that is shorter than the kernel's parameters.
    Parameter parameter = kernel.parameters[index];
    if (parameter.offset >= size) break;
    parameter.size = static_cast<uint16_t>(std::min<size_t>(parameter.size, size - parameter.offset));
    digest += scan.argument(data + parameter.offset, parameter, index);
    if (index == 0) first_digest = digest;
  }
  finish(digest, first_digest, record);
}

}  // namespace

void prepare_argument_scan() {
  if (getrandom(&salt, sizeof salt, GRND_NONBLOCK) < 0)
    salt = mix(now() ^ reinterpret_cast<uintptr_t>(&salt));
}

void scan_arguments(const Kernel& kernel, const AcceptedLaunch& launch, ring::LaunchRecord& record) {
  if (!kernel.layout_known) [[unlikely]]
    return;
  if (launch.parameters == nullptr) return scan_packed(kernel, launch.extra, record);
  const Scan scan(kernel, record);
  uint64_t digest = 0;
  uint64_t first_digest = 0;
  uint32_t index = 0;
  for (const Parameter parameter : kernel.parameters) {
    const auto* value = static_cast<const std::byte*>(launch.parameters[index]);
    if (value == nullptr) [[unlikely]]
      return;
    digest += scan.argument(value, parameter, index);
    if (index++ == 0) first_digest = digest;
  }
  finish(digest, first_digest, record);
}

}  // namespace coldtrace::agent
