#include "agent/x86_64/frame_rule.h"

#include <link.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

namespace coldtrace::agent::sampler {
namespace {

// As DWARF numbers them.
constexpr uint64_t kFramePointer = 6;
constexpr uint64_t kStackPointer = 7;
constexpr uint64_t kReturnAddress = 16;

// The one encoding of addresses that linkers use on x86-64: 4 bytes, relative to their own place.
constexpr uint8_t kRelative32 = 0x1b;

// Reads within one mapped segment. What lies outside it reads as zero.
class Cursor {
 public:
  Cursor(uintptr_t start, uintptr_t end) : start_(start), at_(start), end_(end) {}

  uintptr_t at() const { return at_; }
  bool is_done() const { return at_ < start_ || at_ >= end_; }
  void skip(uint64_t bytes) { at_ += std::min(bytes, end_ - at_); }

  Cursor moved_to(uintptr_t address) const {
    Cursor moved = *this;
    moved.at_ = address;
    return moved;
  }

  // The entry that begins here with its length.
  Cursor entry() const {
    Cursor inner = *this;
    const uint64_t length = inner.take<uint32_t>();
    inner.end_ = std::min(end_, inner.at_ + length);
    return inner;
  }

  template <typename Value = uint8_t>
  Value take() {
    Value value{};
    if (!is_done() && end_ - at_ >= sizeof value)
      std::memcpy(&value, reinterpret_cast<const void*>(at_), sizeof value);
    at_ += sizeof value;
    return value;
  }

  uint64_t take_unsigned() { return take_leb128(false); }
  int64_t take_signed() { return static_cast<int64_t>(take_leb128(true)); }

 private:
  uint64_t take_leb128(bool is_signed) {
    uint64_t value = 0;
    for (int shift = 7; shift < 64; shift += 7) {
      const uint8_t byte = take();
      value |= uint64_t{byte & 0x7fU} << (shift - 7);
      if ((byte & 0x80) == 0) return is_signed && (byte & 0x40) != 0 ? value | (UINT64_MAX << shift) : value;
    }
    return value;
  }

  uintptr_t start_;
  uintptr_t at_;
  uintptr_t end_;
};

// Runs call frame instructions as far as one address. It follows only the CFA and the frame pointer.
class Interpreter {
 public:
  Interpreter(uintptr_t function, uintptr_t instruction)
      : rule_{function}, location_(function), instruction_(instruction) {}

  FrameRule run(Cursor common, Cursor own) {
    for (Cursor code : {common, own}) {
      while (!code.is_done() && location_ <= instruction_) {
        if (!step(code)) return {rule_.function};
      }
    }
    return rule_;
  }

 private:
  enum Operation : uint8_t {
    kNop = 0x00,
    kAdvance1 = 0x02,
    kAdvance2 = 0x03,
    kAdvance4 = 0x04,
    kUndefined = 0x07,
    kRegister = 0x09,
    kRemember = 0x0a,
    kRestoreState = 0x0b,
    kDefineCfa = 0x0c,
    kCfaRegister = 0x0d,
    kCfaOffset = 0x0e,
    kCfaExpression = 0x0f,
    kExpression = 0x10,
    kArgumentsSize = 0x2e,
    // These hold an operand in their low six bits.
    kAdvance = 0x40,
    kOffset = 0x80,
    kRestore = 0xc0,
  };

  void set_base(uint64_t number) {
    using enum FrameRule::Base;
    rule_.base = number == kStackPointer ? StackPointer : number == kFramePointer ? FramePointer : Unknown;
  }

  // False for an instruction that compilers do not emit.
  bool step(Cursor& code) {
    const uint8_t byte = code.take();
    const uint8_t operand = byte & 0x3f;
    switch (byte >= kAdvance ? byte - operand : byte) {
      case kNop:
        return true;
      case kAdvance:
        location_ += operand;
        return true;
      case kAdvance1:
        location_ += code.take();
        return true;
      case kAdvance2:
        location_ += code.take<uint16_t>();
        return true;
      case kAdvance4:
        location_ += code.take<uint32_t>();
        return true;
      case kOffset:
        if (const auto slots = static_cast<uint32_t>(code.take_unsigned()); operand == kFramePointer)
          rule_.saved_frame_pointer = -8 * int64_t{slots};
        return true;
      case kRestore:
        if (operand == kFramePointer) rule_.saved_frame_pointer = 0;
        return true;
      case kUndefined:
        rule_.is_outermost = code.take_unsigned() == kReturnAddress || rule_.is_outermost;
        return true;
      case kRegister:
        code.take_unsigned();
        [[fallthrough]];
      case kArgumentsSize:
        code.take_unsigned();
        return true;
      case kRemember:
        if (depth_ == remembered_.size()) return false;
        remembered_[depth_++] = rule_;
        return true;
      case kRestoreState:
        if (depth_ == 0) return false;
        rule_ = remembered_[--depth_];
        return true;
      case kDefineCfa:
        set_base(code.take_unsigned());
        [[fallthrough]];
      case kCfaOffset:
        rule_.offset = static_cast<uint32_t>(code.take_unsigned());
        return true;
      case kCfaRegister:
        set_base(code.take_unsigned());
        return true;
      case kCfaExpression:
        rule_.base = FrameRule::Base::Unknown;
        code.skip(code.take_unsigned());
        return true;
      case kExpression:
        code.take_unsigned();
        code.skip(code.take_unsigned());
        return true;
      default:
        return false;
    }
  }

  FrameRule rule_;
  uintptr_t location_;
  uintptr_t instruction_;
  std::array<FrameRule, 4> remembered_{};
  size_t depth_ = 0;
};

// Moves past the header of a common information entry (CIE). False if it is not of the usual kind.
bool skip_common_header(Cursor& common) {
  common.take<uint32_t>();
  common.take();  // the version
  if (common.take() != 'z') return false;
  while (common.take() != 0) {
  }
  if (common.take_unsigned() != 1 || common.take_signed() != -8 || common.take_unsigned() != kReturnAddress)
    return false;
  common.skip(common.take_unsigned());
  return true;
}

// From the frame description entry (FDE) of the function that begins at `function`.
FrameRule rule_from_entry(const Cursor& place, uintptr_t function, uintptr_t instruction) {
  Cursor own = place.entry();
  const uintptr_t link = own.at();
  Cursor common = place.moved_to(link - own.take<uint32_t>()).entry();
  const uintptr_t origin = own.at();
  if (origin + own.take<int32_t>() != function || instruction - function >= own.take<uint32_t>() ||
      !skip_common_header(common))
    return {};
  own.skip(own.take_unsigned());
  return Interpreter(function, instruction).run(common, own);
}

// `header` is at .eh_frame_hdr, which holds a table sorted by function.
FrameRule rule_from_table(Cursor header, uintptr_t instruction) {
  constexpr std::array<uint8_t, 4> kUsualEncodings{1, kRelative32, 0x03, 0x3b};
  struct Row {
    int32_t function;
    int32_t entry;
  };
  const uintptr_t origin = header.at();
  if (header.take<std::array<uint8_t, 4>>() != kUsualEncodings) return {};
  header.take<int32_t>();
  size_t high = header.take<uint32_t>();
  const auto row = [&](size_t index) {
    return header.moved_to(header.at() + index * sizeof(Row)).take<Row>();
  };
  size_t low = 0;
  while (high - low > 1) {
    const size_t middle = low + (high - low) / 2;
    (origin + row(middle).function <= instruction ? low : high) = middle;
  }
  return rule_from_entry(header.moved_to(origin + row(low).entry), origin + row(low).function, instruction);
}

struct Search {
  uintptr_t instruction;
  FrameRule rule;
};

// The loader cannot unmap a binary during this callback, so all reading is done here.
int search_binary(dl_phdr_info* binary, size_t /*size*/, void* data) {
  auto& search = *static_cast<Search*>(data);
  const std::span segments(binary->dlpi_phdr, binary->dlpi_phnum);
  const auto segment_at = [&](uint64_t address) {
    return std::ranges::find_if(segments, [address](const Elf64_Phdr& one) {
      return one.p_type == PT_LOAD && address - one.p_vaddr < one.p_memsz;
    });
  };
  if (segment_at(search.instruction - binary->dlpi_addr) == segments.end()) return 0;
  const auto table = std::ranges::find(segments, Elf64_Word{PT_GNU_EH_FRAME}, &Elf64_Phdr::p_type);
  const auto mapped = table != segments.end() ? segment_at(table->p_vaddr) : table;
  if (mapped == segments.end() || (mapped->p_flags & PF_R) == 0) return 1;
  const uintptr_t start = binary->dlpi_addr + mapped->p_vaddr;
  search.rule =
      rule_from_table(Cursor(start, start + mapped->p_filesz).moved_to(binary->dlpi_addr + table->p_vaddr),
                      search.instruction);
  return 1;
}

constinit std::array<Search, 1024> cache{};
uint64_t cached_for = 0;

int read_loader_changes(dl_phdr_info* binary, size_t /*size*/, void* data) {
  *static_cast<uint64_t*>(data) = binary->dlpi_adds + binary->dlpi_subs;
  return 1;
}

}  // namespace

FrameRule find_frame_rule(uintptr_t instruction) {
  uint64_t changes = 0;
  dl_iterate_phdr(read_loader_changes, &changes);
  if (changes != cached_for) {
    cache = {};
    cached_for = changes;
  }
  Search& search = cache[instruction % cache.size()];
  if (search.instruction != instruction) {
    search = {instruction, {}};
    dl_iterate_phdr(search_binary, &search);
  }
  return search.rule;
}

}  // namespace coldtrace::agent::sampler
