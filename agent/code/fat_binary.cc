#include "agent/code/fat_binary.h"

#include <algorithm>

namespace coldtrace::agent::code {
namespace {

struct Header {
  static constexpr uint32_t kMagic = 0xba55ed50;

  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t size;
};

struct Entry {
  static constexpr uint16_t kCubin = 2;
  static constexpr uint64_t kLz4 = 0x2000;
  static constexpr uint64_t kZstd = 0x8000;

  uint16_t kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t padded_size;
  uint32_t packed_size;
  uint32_t options;
  uint32_t code_version;
  uint32_t architecture;
  uint64_t name;
  uint64_t flags;
  uint64_t reserved;
  uint64_t unpacked_size;
};

// A short text of PTX differs from it before its end.
bool starts_with(const uint8_t* image, uint32_t magic) {
  return std::strncmp(reinterpret_cast<const char*>(image), reinterpret_cast<const char*>(&magic),
                      sizeof magic) == 0;
}

// A length of 15 goes on in more bytes, until one is not 255.
size_t read_length(size_t length, Bytes packed, size_t& at) {
  for (bool goes_on = length == 15; goes_on && at < packed.size(); goes_on = packed[at++] == 255)
    length += packed[at];
  return length;
}

// Removes the first entry, and returns its content.
Bytes take_entry(Bytes& entries, Entry& entry) {
  entry = value_at<Entry>(entries, 0);
  const Bytes content =
      entry.header_size >= sizeof entry ? part_of(entries, entry.header_size, entry.padded_size) : Bytes();
  entries = content.empty() ? Bytes() : entries.subspan(entry.header_size + content.size());
  return content;
}

// The newest that is not newer than the GPU, or else the oldest.
Architecture best_for(Architecture gpu, Bytes entries) {
  Architecture best = 0;
  Architecture oldest = UINT32_MAX;
  for (Entry entry{}; !take_entry(entries, entry).empty();) {
    if (entry.kind != Entry::kCubin) continue;
    oldest = std::min(oldest, entry.architecture);
    if (entry.architecture <= gpu) best = std::max(best, entry.architecture);
  }
  return best != 0 ? best : oldest;
}

}  // namespace

bool CubinsIn::enter_next_binary() {
  constexpr size_t kAlignment = 8;
  while (rest_.size() >= sizeof(Header) && value_at<uint64_t>(rest_, 0) == 0)
    rest_ = rest_.subspan(kAlignment);
  const auto header = value_at<Header>(rest_, 0);
  if (header.magic != Header::kMagic || header.header_size < sizeof header) return false;
  entries_ = part_of(rest_, header.header_size, header.size);
  const size_t end = (header.header_size + entries_.size() + kAlignment - 1) & -kAlignment;
  rest_ = rest_.subspan(std::min(end, rest_.size()));
  architecture_ = best_for(gpu_, entries_);
  return true;
}

std::optional<PackedCubin> CubinsIn::next() {
  while (!entries_.empty() || enter_next_binary()) {
    Entry entry{};
    const Bytes content = take_entry(entries_, entry);
    if (content.empty() || entry.kind != Entry::kCubin || entry.architecture != architecture_) continue;
    if ((entry.flags & (Entry::kLz4 | Entry::kZstd)) == 0)
      return PackedCubin{PackedCubin::Packing::None, content, content.size()};
    return PackedCubin{
        (entry.flags & Entry::kZstd) != 0 ? PackedCubin::Packing::Zstd : PackedCubin::Packing::Lz4,
        part_of(content, 0, entry.packed_size), entry.unpacked_size};
  }
  return std::nullopt;
}

Bytes fat_binary_at(const uint8_t* image) {
  constexpr uint32_t kWrapperMagic = 0x466243b1;
  constexpr size_t kCodeInWrapper = 8;
  if (starts_with(image, kWrapperMagic)) std::memcpy(&image, image + kCodeInWrapper, sizeof image);
  if (image == nullptr || !starts_with(image, Header::kMagic)) return {};
  const auto header = value_at<Header>({image, sizeof(Header)}, 0);
  return {image, header.header_size + header.size};
}

// Each sequence has a byte with two lengths, that many literal bytes, and the distance of earlier bytes to
// repeat.
bool unpack_lz4(Bytes packed, std::span<uint8_t> unpacked) {
  constexpr size_t kShortestMatch = 4;
  size_t filled = 0;
  for (size_t at = 0; at < packed.size();) {
    const uint8_t lengths = packed[at++];
    const size_t literals = read_length(lengths >> 4, packed, at);
    if (literals > packed.size() - at || literals > unpacked.size() - filled) return false;
    std::copy_n(packed.data() + at, literals, unpacked.data() + filled);
    at += literals;
    filled += literals;
    if (filled == unpacked.size()) return true;
    const auto distance = value_at<uint16_t>(packed, at);
    at += sizeof distance;
    const size_t match = kShortestMatch + read_length(lengths & 15, packed, at);
    if (distance == 0 || distance > filled || match > unpacked.size() - filled) return false;
    // It may overlap what it writes.
    for (const size_t end = filled + match; filled < end; ++filled)
      unpacked[filled] = unpacked[filled - distance];
  }
  return filled == unpacked.size();
}

}  // namespace coldtrace::agent::code
