#include "agent/python/frames.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "agent/python/layout.h"
#include "agent/python/line_table.h"
#include "agent/recorder/definitions.h"
#include "agent/wrap/loader.h"

namespace coldtrace::agent::python {
namespace {

constexpr const char* kSourceName = "python-lines";
constexpr int kDeepest = 400;

struct Interpreter {
  const Layout* layout = nullptr;
  void* (*thread_state)() = nullptr;
  uintptr_t code_type = 0;
  uintptr_t string_type = 0;
  std::span<const std::byte> runtime;
  pid_t pid = 0;
} interpreter;

// A copy of the start of an object. What could not be read is zero.
template <size_t Size>
class Copy {
 public:
  explicit Copy(uintptr_t address) { read(address); }

  void read(uintptr_t address) {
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

// A Python string as UTF-8, cut short if need be.
class Text {
 public:
  [[gnu::noinline]] explicit Text(uintptr_t address) {
    const Copy<kMaxRead> string(address);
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
bool is_installed(std::string_view file) {
  const auto has = [file](std::string_view part) { return file.find(part) != std::string_view::npos; };
  return file.starts_with('<') || has("-packages/") || has("/lib/python3") || has("/lib64/python3") ||
         has("/torchinductor_");
}

// A bytes object, read a piece at a time: it may be long, and the thread may have little stack.
class Bytes {
 public:
  explicit Bytes(uintptr_t address)
      : data_(address + kBytesData),
        size_(std::min<size_t>(Copy<kBytesData>(address).at(kObjectLength), kLongest)) {}

  size_t size() const { return size_; }
  uint8_t operator[](size_t index) {
    if (index - start_ >= kPiece) piece_.read(data_ + (start_ = index));
    return piece_.at<uint8_t>(index - start_);
  }

 private:
  static constexpr size_t kPiece = 1024;
  static constexpr size_t kLongest = 1U << 20;

  uintptr_t data_;
  size_t size_;
  size_t start_ = 0;
  Copy<kPiece> piece_{data_};
};

[[gnu::noinline]] uint32_t line_of(const Code& code, int64_t instruction) {
  const Layout& layout = *interpreter.layout;
  Bytes table(code.at(layout.code_line_table));
  const auto first_line = code.at<int32_t>(layout.code_first_line);
  return layout.minor == 10 ? line_in_3_10(table, first_line, instruction)
                            : line_since_3_11(table, first_line, instruction);
}

uint32_t minor_version() {
  if (const void* version = real_dlsym(RTLD_DEFAULT, "Py_Version")) {
    const unsigned long number = *static_cast<const unsigned long*>(version);
    return number >> 24 == 3 ? (number >> 16) & 0xff : 0;
  }
  return real_dlsym(RTLD_DEFAULT, "Py_NewRef") != nullptr ? 10 : 0;
}

// A lambda or a comprehension goes by the function of its file that it runs under.
uint32_t own_function(uintptr_t code_address, uintptr_t caller) {
  constexpr int kMaxCallers = 8;
  const Layout& layout = *interpreter.layout;
  const Code own(code_address);
  const auto is_anonymous = [](std::string_view name) { return name.starts_with('<') && name != "<module>"; };
  const Text name(own.at(layout.code_name));
  for (int depth = 0; is_anonymous(name.view()) && caller != 0 && depth < kMaxCallers; ++depth) {
    const Copy<104> frame(caller);
    caller = frame.at(layout.frame_previous);
    const Code code(frame.at(layout.frame_code) & ~uintptr_t{7});
    if (code.at(kObjectType) != interpreter.code_type ||
        code.at(layout.code_file) != own.at(layout.code_file))
      continue;
    if (const Text outer(code.at(layout.code_name)); !is_anonymous(outer.view()))
      return define_name(outer.view());
  }
  return define_name(name.view());
}

uintptr_t innermost_frame(uintptr_t thread_state) {
  const Layout& layout = *interpreter.layout;
  const uintptr_t address = Copy<80>(thread_state).at(layout.thread_frame);
  return layout.c_frame_frame != kNone ? Copy<16>(address).at(layout.c_frame_frame) : address;
}

std::span<const std::byte> find_object(const char* name) {
  void* address = real_dlsym(RTLD_DEFAULT, name);
  Dl_info info{};
  void* symbol = nullptr;
  if (dladdr1(address, &info, &symbol, RTLD_DL_SYMENT) == 0 || symbol == nullptr) return {};
  return {static_cast<const std::byte*>(address), static_cast<const Elf64_Sym*>(symbol)->st_size};
}

}  // namespace

void find_interpreter() {
  void* thread_state = real_dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
  if (thread_state == nullptr) return;
  const auto* layout = std::ranges::find(kLayouts, minor_version(), &Layout::minor);
  const bool free_threaded = real_dlsym(RTLD_DEFAULT, "_Py_DecRefShared") != nullptr;
  if (layout == kLayouts.end() || free_threaded) {
    return define_unavailable(kSourceName, reason("python-unsupported"));
  }
  interpreter.pid = getpid();
  if (Copy<8>(reinterpret_cast<uintptr_t>(&interpreter)).empty()) {
    return define_unavailable(kSourceName, reason("memory-reads-denied"));
  }
  interpreter.code_type = reinterpret_cast<uintptr_t>(real_dlsym(RTLD_DEFAULT, "PyCode_Type"));
  interpreter.string_type = reinterpret_cast<uintptr_t>(real_dlsym(RTLD_DEFAULT, "PyUnicode_Type"));
  interpreter.runtime = find_object("_PyRuntime");
  interpreter.layout = layout;
  interpreter.thread_state = reinterpret_cast<void* (*)()>(thread_state);
}

const Layout& current_layout() { return *interpreter.layout; }

std::span<const std::byte> runtime_state() { return interpreter.runtime; }

// The one call into Python. It reads a thread-specific key, and is meant for threads without the GIL.
uintptr_t this_thread_state() {
  return interpreter.thread_state != nullptr ? reinterpret_cast<uintptr_t>(interpreter.thread_state()) : 0;
}

uintptr_t place_of(uintptr_t thread_state) {
  const Layout& layout = *interpreter.layout;
  const Copy<104> frame(innermost_frame(thread_state));
  return frame.at(layout.frame_code) ^ (uintptr_t{frame.at<uint32_t>(layout.frame_instruction)} << 32);
}

size_t read_frames(uintptr_t thread_state, std::span<ring::Frame> frames) {
  if (thread_state == 0) return 0;
  const Layout& layout = *interpreter.layout;
  uintptr_t address = innermost_frame(thread_state);

  std::array<uintptr_t, ring::kMaxPythonFrames> files{};
  const size_t room = std::min(frames.size(), files.size());
  size_t count = 0;
  for (int depth = 0; address != 0 && depth < kDeepest && count < room; ++depth) {
    const Copy<104> frame(address);
    address = frame.at(layout.frame_previous);
    const uintptr_t code_address = frame.at(layout.frame_code) & ~uintptr_t{7};  // 3.14 keeps flags there.
    const Code code(code_address);
    const uintptr_t file_address = code.at(layout.code_file);
    if (code.at(kObjectType) != interpreter.code_type ||
        std::ranges::find(files, file_address) != files.end())
      continue;
    const Text file(file_address);
    const bool installed = is_installed(file.view());
    const bool last_place = count + 1 == room;  // It is kept for the user's own frame.
    if (file.view().empty() || file.view() == "<shim>" || (installed && last_place)) continue;

    const int64_t instruction = layout.minor == 10
                                    ? frame.at<int32_t>(layout.frame_instruction)
                                    : static_cast<int64_t>(frame.at(layout.frame_instruction) - code_address -
                                                           layout.code_instructions) /
                                          2;
    const uint64_t function =
        installed ? define_name(Text(code.at(layout.code_name)).view()) : own_function(code_address, address);
    files[count] = file_address;
    frames[count++] = {define_name(file.view()),
                       installed ? ring::FrameKind::InstalledPython : ring::FrameKind::Python,
                       function << 32 | line_of(code, instruction)};
    if (!installed) break;
  }
  return count;
}

}  // namespace coldtrace::agent::python
