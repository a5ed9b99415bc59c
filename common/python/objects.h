// Reads CPython's objects through the kernel, in this process or another. So a stale pointer or an unexpected
// build gives zeros, and never a crash. The agent shares this code, so it does not allocate.
#pragma once

#include <sys/uio.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "common/python/layout.h"
#include "common/python/line_table.h"

namespace coldtrace::cpython {

struct Interpreter {
  const Layout* layout = nullptr;
  uintptr_t code_type = 0;
  uintptr_t string_type = 0;
  pid_t pid = 0;
};

// A copy of the start of an object. What could not be read is zero.
template <size_t Size>
class Copy {
 public:
  Copy(const Interpreter& interpreter, uintptr_t address) { read(interpreter, address); }

  void read(const Interpreter& interpreter, uintptr_t address) {
    const iovec to{bytes_.data(), Size};
    const iovec from{reinterpret_cast<void*>(address), to.iov_len};
    if (address != 0) size_ = std::max<ssize_t>(process_vm_readv(interpreter.pid, &to, 1, &from, 1, 0), 0);
  }

  template <typename Value = uintptr_t>
  Value at(size_t offset) const {
    Value value{};
    if (offset + sizeof value <= size_) std::memcpy(&value, &bytes_[offset], sizeof value);
    return value;
  }
  bool empty() const { return size_ == 0; }

 private:
  std::array<uint8_t, Size> bytes_;
  size_t size_ = 0;
};

using Code = Copy<144>;
using Frame = Copy<104>;

// 3.14 keeps flags in the low bits.
inline uintptr_t code_of(const Interpreter& interpreter, const Frame& frame) {
  return frame.at(interpreter.layout->frame_code) & ~uintptr_t{7};
}

// A Python string as UTF-8, cut short if need be.
class Text {
 public:
  [[gnu::noinline]] Text(const Interpreter& interpreter, uintptr_t address) {
    const Copy<kMaxRead> string(interpreter, address);
    const auto state = string.at<uint8_t>(kStringState);
    const size_t width = (state >> 2) & 7;
    const bool compact = (state & 0x20) != 0;
    if (string.at(kObjectType) != interpreter.string_type || !compact) return;
    size_t offset = (state & 0x40) != 0 ? interpreter.layout->ascii_text : interpreter.layout->other_text;
    for (size_t left = string.at(kObjectLength);
         left > 0 && size_ + 4 <= kLongest && offset + width <= kMaxRead; --left, offset += width) {
      append(width == 1   ? string.at<uint8_t>(offset)
             : width == 2 ? string.at<uint16_t>(offset)
                          : string.at<uint32_t>(offset));
    }
  }

  std::string_view view() const { return {text_.data(), size_}; }

 private:
  static constexpr size_t kLongest = 400;
  static constexpr size_t kMaxRead = 640;

  void append(uint32_t letter) {
    int more = letter < 0x80 ? 0 : letter < 0x800 ? 1 : letter < 0x10000 ? 2 : 3;
    text_[size_++] = static_cast<char>(more == 0 ? letter : (0xff80U >> more) | (letter >> (6 * more)));
    while (more-- > 0) text_[size_++] = static_cast<char>(0x80 | ((letter >> (6 * more)) & 63));
  }

  std::array<char, kLongest> text_;
  size_t size_ = 0;
};

// Packages, the standard library, and code that they generate.
inline bool is_installed(std::string_view file) {
  const auto has = [file](std::string_view part) { return file.find(part) != std::string_view::npos; };
  return file.starts_with('<') || has("-packages/") || has("/lib/python3") || has("/lib64/python3") ||
         has("/torchinductor_");
}

// A bytes object, read a piece at a time: it may be long, and the thread may have little stack.
class Bytes {
 public:
  Bytes(const Interpreter& interpreter, uintptr_t address)
      : interpreter_(interpreter),
        data_(address + kBytesData),
        size_(std::min<size_t>(Copy<kBytesData>(interpreter, address).at(kObjectLength), kLongest)) {}

  size_t size() const { return size_; }
  uint8_t operator[](size_t index) {
    if (index - start_ >= kPiece) piece_.read(interpreter_, data_ + (start_ = index));
    return piece_.at<uint8_t>(index - start_);
  }

 private:
  static constexpr size_t kPiece = 1024;
  static constexpr size_t kLongest = 1U << 20;

  const Interpreter& interpreter_;
  uintptr_t data_;
  size_t size_;
  size_t start_ = 0;
  Copy<kPiece> piece_{interpreter_, data_};
};

[[gnu::noinline]] inline uint32_t line_of(const Interpreter& interpreter, const Frame& frame,
                                          const Code& code) {
  const Layout& layout = *interpreter.layout;
  const int64_t instruction =
      layout.minor == 10 ? frame.at<int32_t>(layout.frame_instruction)
                         : static_cast<int64_t>(frame.at(layout.frame_instruction) -
                                                code_of(interpreter, frame) - layout.code_instructions) /
                               2;
  Bytes table(interpreter, code.at(layout.code_line_table));
  const auto first_line = code.at<int32_t>(layout.code_first_line);
  return layout.minor == 10 ? line_in_3_10(table, first_line, instruction)
                            : line_since_3_11(table, first_line, instruction);
}

inline uintptr_t innermost_frame(const Interpreter& interpreter, uintptr_t thread_state) {
  const Layout& layout = *interpreter.layout;
  const uintptr_t address = Copy<80>(interpreter, thread_state).at(layout.thread_frame);
  return layout.c_frame_frame != kNone ? Copy<16>(interpreter, address).at(layout.c_frame_frame) : address;
}

}  // namespace coldtrace::cpython
