#include "collector/attach/remote_python.h"

#include <cstring>

#include "collector/host/system.h"

namespace coldtrace {

std::optional<RemotePython> RemotePython::find(const LiveProcess& process) {
  RemoteMemory memory(process);
  for (const Mapping& mapping : memory ? process.mappings() : std::vector<Mapping>()) {
    if (mapping.offset != 0 || !(mapping.is_library("python") || mapping.is_library("libpython"))) continue;
    const auto address_of = [&](const char* name) {
      return memory.find_export(mapping.begin, name).value_or(0);
    };
    const uint64_t runtime = address_of("_PyRuntime");
    if (runtime == 0 || address_of("_Py_DecRefShared") != 0) continue;
    const uint64_t version = address_of("Py_Version");
    const uint32_t minor = version != 0                   ? memory.read<uint32_t>(version) >> 16 & 0xff
                           : address_of("Py_NewRef") != 0 ? 10
                                                          : 0;
    const auto* layout = std::ranges::find(cpython::kLayouts, minor, &cpython::Layout::minor);
    const cpython::Interpreter interpreter{layout, address_of("PyCode_Type"), address_of("PyUnicode_Type"),
                                           process.pid()};
    if (layout == cpython::kLayouts.end() || cpython::Copy<8>(interpreter, runtime).empty())
      return std::nullopt;
    const std::vector<std::string> pids = process.status("NSpid:");
    return RemotePython(std::move(memory), interpreter, runtime,
                        pids.empty() ? process.pid() : number_in(pids.back()));
  }
  return std::nullopt;
}

uint64_t RemotePython::find_main_state() const {
  const cpython::Layout& layout = *interpreter_.layout;
  if (layout.minor == 10) {
    // The runtime points at the main interpreter, and that at a list of states that ends with the oldest.
    constexpr uint64_t kMainInterpreter = 40;
    constexpr uint64_t kNext = 8;
    constexpr int kMaxThreads = 256;
    auto state = memory_.read<uint64_t>(memory_.read<uint64_t>(runtime_ + kMainInterpreter) + kNext);
    for (int count = 0; count < kMaxThreads && memory_.read<uint64_t>(state + kNext) != 0; ++count)
      state = memory_.read<uint64_t>(state + kNext);
    return state;
  }
  // Since 3.11 it lies inside the runtime, at a place that moves between patch releases. So it is known by
  // its content: the thread's id, and the address of the interpreter around it.
  constexpr size_t kMaxRuntimeBytes = 1U << 20;
  const std::string bytes = memory_.read(runtime_, kMaxRuntimeBytes);
  const auto word_at = [&bytes](size_t offset) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[offset], sizeof word);
    return word;
  };
  for (size_t state = 0; state + layout.thread_id + sizeof(uint64_t) <= bytes.size();
       state += sizeof(uint64_t)) {
    if (word_at(state + layout.thread_id) == main_thread_ &&
        word_at(state + cpython::kThreadInterpreter) - runtime_ < state)
      return runtime_ + state;
  }
  return 0;
}

bool RemotePython::walk(std::vector<StackFrame>& stack) {
  constexpr size_t kMaxFrames = 2000;
  const cpython::Layout& layout = *interpreter_.layout;
  // Deep stacks repeat a few functions. A name is trusted for one walk only, since its address may be reused.
  std::unordered_map<uintptr_t, std::string> texts;
  const auto text_at = [&](uintptr_t address) {
    const auto [entry, is_new] = texts.try_emplace(address);
    if (is_new) entry->second = cpython::Text(interpreter_, address).view();
    return entry->second;
  };
  // Since 3.12 a frame of the interpreter's own lies under the script's.
  const auto is_last = [&](uintptr_t next) {
    return next == 0 ||
           (layout.minor >= 12 && cpython::Frame(interpreter_, next).at(layout.frame_previous) == 0);
  };
  uintptr_t address = cpython::innermost_frame(interpreter_, main_state_);
  for (size_t depth = 0; address != 0 && depth < kMaxFrames; ++depth) {
    const cpython::Frame frame(interpreter_, address);
    if (frame.empty()) return false;
    address = frame.at(layout.frame_previous);
    const cpython::Code code(interpreter_, cpython::code_of(interpreter_, frame));
    if (code.at(cpython::kObjectType) != interpreter_.code_type) continue;
    std::string file = text_at(code.at(layout.code_file));
    if (file.empty() || file == "<shim>") continue;
    const bool is_installed = cpython::is_installed(file);
    stack.push_back({.kind = is_installed ? ring::FrameKind::InstalledPython : ring::FrameKind::Python,
                     .file = std::move(file),
                     .function = text_at(code.at(layout.code_name))});
    if (is_installed) continue;
    runs_users_script_ = runs_users_script_ || is_last(address);
    return true;
  }
  // With no frame of the user's, the outermost is one that the interpreter itself calls.
  return address == 0 && !runs_users_script_ &&
         (stack.empty() || stack.back().file.starts_with('<') || stack.back().function == "<module>");
}

std::vector<StackFrame> RemotePython::whole_stack(uint64_t state) const {
  constexpr size_t kMaxDepth = 200;
  const cpython::Layout& layout = *interpreter_.layout;
  std::vector<StackFrame> stack;
  uintptr_t address = cpython::innermost_frame(interpreter_, state);
  for (size_t depth = 0; address != 0 && depth < kMaxDepth; ++depth) {
    const cpython::Frame frame(interpreter_, address);
    address = frame.at(layout.frame_previous);
    const cpython::Code code(interpreter_, cpython::code_of(interpreter_, frame));
    const std::string file(cpython::Text(interpreter_, code.at(layout.code_file)).view());
    if (code.at(cpython::kObjectType) != interpreter_.code_type || file.empty() || file == "<shim>") continue;
    stack.push_back(
        {.kind = cpython::is_installed(file) ? ring::FrameKind::InstalledPython : ring::FrameKind::Python,
         .file = file,
         .function = std::string(cpython::Text(interpreter_, code.at(layout.code_name)).view()),
         .line = cpython::line_of(interpreter_, frame, code)});
  }
  return stack;
}

std::map<ThreadId, std::vector<StackFrame>> RemotePython::whole_stacks() {
  constexpr int kMaxStates = 1024;
  if (main_state_ == 0) main_state_ = find_main_state();
  std::map<ThreadId, std::vector<StackFrame>> stacks;
  uint64_t state = main_state_;
  for (int count = 0; state != 0 && count < kMaxStates; ++count) {
    const auto id = memory_.read<uint64_t>(state + interpreter_.layout->thread_id);
    stacks[interpreter_.layout->minor == 10 ? memory_.read<uint32_t>(id + kIdInPthread)
                                            : static_cast<ThreadId>(id)] = whole_stack(state);
    state = memory_.read<uint64_t>(state + cpython::kThreadYounger);
  }
  return stacks;
}

std::optional<std::vector<StackFrame>> RemotePython::main_stack() {
  constexpr int kMaxWalks = 6;
  if (main_state_ == 0) main_state_ = find_main_state();
  for (int count = 0; count < kMaxWalks; ++count) {
    if (std::vector<StackFrame> stack; main_state_ == 0 || walk(stack)) return stack;
  }
  return std::nullopt;
}

}  // namespace coldtrace
