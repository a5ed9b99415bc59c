#include "agent/python/frames.h"

#include <dlfcn.h>
#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "agent/recorder/definitions.h"
#include "agent/wrap/loader.h"
#include "common/python/objects.h"

namespace coldtrace::agent::python {
namespace {

constexpr const char* kSourceName = "python-lines";
constexpr int kDeepest = 400;

using namespace cpython;

Interpreter interpreter;
void* (*own_thread_state)() = nullptr;
std::span<const std::byte> runtime;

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
  const Code own(interpreter, code_address);
  const auto is_anonymous = [](std::string_view name) { return name.starts_with('<') && name != "<module>"; };
  const Text name(interpreter, own.at(layout.code_name));
  for (int depth = 0; is_anonymous(name.view()) && caller != 0 && depth < kMaxCallers; ++depth) {
    const Frame frame(interpreter, caller);
    caller = frame.at(layout.frame_previous);
    const Code code(interpreter, code_of(interpreter, frame));
    if (code.at(kObjectType) != interpreter.code_type ||
        code.at(layout.code_file) != own.at(layout.code_file))
      continue;
    if (const Text outer(interpreter, code.at(layout.code_name)); !is_anonymous(outer.view()))
      return define_name(outer.view());
  }
  return define_name(name.view());
}

// Only its file, so that it does not multiply the stacks.
ring::Frame calling_library(uintptr_t address, uintptr_t own_file) {
  constexpr int kMaxCallers = 8;
  const Layout& layout = *interpreter.layout;
  for (int depth = 0; address != 0 && depth < kMaxCallers; ++depth) {
    const Frame frame(interpreter, address);
    address = frame.at(layout.frame_previous);
    const Code code(interpreter, code_of(interpreter, frame));
    if (code.at(kObjectType) != interpreter.code_type || code.at(layout.code_file) == own_file) continue;
    own_file = code.at(layout.code_file);
    if (const Text file(interpreter, own_file); file.view() != "<shim>" && is_installed(file.view()))
      return {define_name(file.view()), ring::FrameKind::InstalledPython, 0};
  }
  return {};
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
  if (Copy<8>(interpreter, reinterpret_cast<uintptr_t>(&interpreter)).empty()) {
    return define_unavailable(kSourceName, reason("memory-reads-denied"));
  }
  interpreter.code_type = reinterpret_cast<uintptr_t>(real_dlsym(RTLD_DEFAULT, "PyCode_Type"));
  interpreter.string_type = reinterpret_cast<uintptr_t>(real_dlsym(RTLD_DEFAULT, "PyUnicode_Type"));
  runtime = find_object("_PyRuntime");
  interpreter.layout = layout;
  own_thread_state = reinterpret_cast<void* (*)()>(thread_state);
}

const cpython::Layout& current_layout() { return *interpreter.layout; }

std::span<const std::byte> runtime_state() { return runtime; }

// The one call into Python. It reads a thread-specific key, and is meant for threads without the GIL.
uintptr_t this_thread_state() {
  return own_thread_state != nullptr ? reinterpret_cast<uintptr_t>(own_thread_state()) : 0;
}

uintptr_t place_of(uintptr_t thread_state) {
  const Layout& layout = *interpreter.layout;
  const Frame frame(interpreter, innermost_frame(interpreter, thread_state));
  return frame.at(layout.frame_code) ^ (uintptr_t{frame.at<uint32_t>(layout.frame_instruction)} << 32);
}

size_t read_frames(uintptr_t thread_state, std::span<ring::Frame> frames, Depth reach) {
  if (thread_state == 0) return 0;
  const bool is_whole = reach == Depth::Whole;
  const Layout& layout = *interpreter.layout;
  uintptr_t address = innermost_frame(interpreter, thread_state);

  std::array<uintptr_t, ring::kMaxPythonFrames> files{};
  const size_t room = is_whole ? frames.size() : std::min(frames.size(), files.size());
  size_t count = 0;
  bool has_own = false;
  for (int depth = 0; address != 0 && depth < kDeepest && count < room; ++depth) {
    const Frame frame(interpreter, address);
    address = frame.at(layout.frame_previous);
    const uintptr_t code_address = code_of(interpreter, frame);
    const Code code(interpreter, code_address);
    const uintptr_t file_address = code.at(layout.code_file);
    if (code.at(kObjectType) != interpreter.code_type ||
        std::ranges::find(files, file_address) != files.end())
      continue;
    const Text file(interpreter, file_address);
    const bool installed = is_installed(file.view());
    const bool last_place = count + 1 == room && !has_own;  // It is kept for the user's own frame.
    if (file.view().empty() || file.view() == "<shim>" || (installed && last_place)) continue;

    const uint64_t function = installed ? define_name(Text(interpreter, code.at(layout.code_name)).view())
                                        : own_function(code_address, address);
    if (!is_whole) files[count] = file_address;
    frames[count++] = {define_name(file.view()),
                       installed ? ring::FrameKind::InstalledPython : ring::FrameKind::Python,
                       function << 32 | line_of(interpreter, frame, code)};
    has_own = has_own || !installed;
    if (has_own && !is_whole) break;
  }
  if (reach == Depth::ToCaller && has_own && count < room) {
    frames[count] = calling_library(address, files[count - 1]);
    count += frames[count].kind == ring::FrameKind::InstalledPython ? 1 : 0;
  }
  return count;
}

}  // namespace coldtrace::agent::python
