#include "collector/host/unwinder.h"

#include <elfutils/libdwfl.h>

#include "collector/host/target.h"
#include "common/processor.h"

namespace coldtrace {
namespace {

struct Walk {
  bool whole;
  std::vector<NativeFrame> frames;
};

// libdw gives its callback for files nothing of ours.
thread_local std::string root_of_files;

int find_binary(Dwfl_Module* binary, void** data, const char* name, Dwarf_Addr base, char** path, Elf** elf) {
  return dwfl_linux_proc_find_elf(binary, data, (name[0] == '/' ? root_of_files + name : name).c_str(), base,
                                  path, elf);
}

const Snapshot& snapshot_in(void* argument) { return **static_cast<const Snapshot**>(argument); }

// Unwinding needs only the binaries themselves, and the usual search would go out to the network.
int find_no_debug_info(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*, GElf_Word,
                       char**) {
  return -1;
}

constexpr Dwfl_Callbacks kFiles{.find_elf = find_binary, .find_debuginfo = find_no_debug_info};

constexpr Dwfl_Thread_Callbacks kState{
    .next_thread = [](Dwfl*, void*, void**) -> pid_t { return 0; },
    .get_thread =
        [](Dwfl*, pid_t, void* argument, void** thread_argument) {
          *thread_argument = argument;
          return true;
        },
    .memory_read =
        [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* argument) {
          const Snapshot& snapshot = snapshot_in(argument);
          const uint64_t index =
              (address - snapshot.registers[Snapshot::kStackPointer].value_or(0)) / sizeof *word;
          if (index < snapshot.stack.size()) *word = without_signature(snapshot.stack[index]);
          return index < snapshot.stack.size();
        },
    .set_initial_registers =
        [](Dwfl_Thread* thread, void* argument) {
          const auto& registers = snapshot_in(argument).registers;
          for (int number = 0; number < std::ssize(registers); ++number) {
            const std::optional<uint64_t> value = registers[number];
            const Dwarf_Word word = without_signature(value.value_or(0));
            if (value) dwfl_thread_state_registers(thread, number, 1, &word);
          }
          dwfl_thread_state_register_pc(thread, registers[Snapshot::kInstruction].value_or(0));
          return true;
        }};

std::optional<NativeFrame> frame_at(Dwfl* binaries, uint64_t address, uint64_t past) {
  Dwfl_Module* binary = dwfl_addrmodule(binaries, address);
  if (binary == nullptr) return std::nullopt;
  Dwarf_Addr bias = 0;
  const char* path = dwfl_module_info(binary, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  const bool is_file = path != nullptr && path[0] == '/' && dwfl_module_getelf(binary, &bias) != nullptr;
  return is_file ? NativeFrame{path, address - bias + past} : NativeFrame{};
}

int add_frame(Dwfl_Frame* state, void* argument) {
  auto& [whole, frames] = *static_cast<Walk*>(argument);
  Dwarf_Addr address = 0;
  bool was_interrupted = false;
  if (!dwfl_frame_pc(state, &address, whole ? &was_interrupted : nullptr) ||
      (was_interrupted && !frames.empty()))
    return DWARF_CB_ABORT;
  // The innermost address is that of an instruction, not of what follows a call.
  const auto frame = frame_at(dwfl_thread_dwfl(dwfl_frame_thread(state)), address, frames.empty() ? 1 : 0);
  if (!frame) return DWARF_CB_ABORT;
  frames.push_back(*frame);
  return frames.size() < (whole ? 1024 : Unwinder::kMaxFrames) ? DWARF_CB_OK : DWARF_CB_ABORT;
}

std::vector<uint64_t> addresses_by_frame_pointer(const Snapshot& snapshot) {
  std::vector<uint64_t> addresses = {snapshot.registers[Snapshot::kInstruction].value_or(0)};
  const uint64_t stack_pointer = snapshot.registers[Snapshot::kStackPointer].value_or(0);
  for (uint64_t record = snapshot.registers[Snapshot::kFramePointer].value_or(0);
       addresses.size() < Unwinder::kMaxFrames;) {
    const uint64_t index = (record - stack_pointer) / sizeof record;
    if (index + 1 >= snapshot.stack.size()) break;
    addresses.push_back(without_signature(snapshot.stack[index + 1]));
    record = snapshot.stack[index];
  }
  return addresses;
}

}  // namespace

Unwinder::~Unwinder() { dwfl_end(binaries_); }

bool Unwinder::read_binaries() {
  dwfl_end(binaries_);
  read_at_ = monotonic_now();
  root_ = root_of(pid_);
  binaries_ = dwfl_begin(&kFiles);
  if (binaries_ != nullptr && dwfl_linux_proc_report(binaries_, pid_) == 0 &&
      dwfl_report_end(binaries_, nullptr, nullptr) == 0 &&
      dwfl_attach_state(binaries_, nullptr, pid_, &kState, static_cast<void*>(&snapshot_))) {
    return true;
  }
  dwfl_end(std::exchange(binaries_, nullptr));
  return false;
}

std::vector<NativeFrame> Unwinder::unwind(const Snapshot& snapshot) {
  std::vector<NativeFrame> frames = walk(snapshot, false);
  // On aarch64 the kernel's code for reading the clock has no unwind tables, and libdw soon goes astray.
  const bool is_astray = kElfMachine == EM_AARCH64 && !frames.empty() && frames.front().binary.empty();
  return is_astray ? locate(addresses_by_frame_pointer(snapshot)) : std::move(frames);
}

std::vector<NativeFrame> Unwinder::unwind_whole(const Snapshot& snapshot) { return walk(snapshot, true); }

std::vector<NativeFrame> Unwinder::locate(std::span<const uint64_t> addresses) {
  std::vector<NativeFrame> frames;
  for (const uint64_t address : addresses) {
    const std::optional<NativeFrame> frame = knows(address) ? frame_at(binaries_, address, 0) : std::nullopt;
    if (!frame) break;
    frames.push_back(*frame);
  }
  return frames;
}

// Reading the process's map holds up its own calls to mmap, so it waits for an address that is new.
bool Unwinder::knows(uint64_t address) {
  const bool is_known = binaries_ != nullptr && dwfl_addrmodule(binaries_, address) != nullptr;
  if (!is_known && (monotonic_now() < read_at_ + kSecond || !read_binaries())) return false;
  root_of_files = root_;
  return true;
}

std::vector<NativeFrame> Unwinder::walk(const Snapshot& snapshot, bool whole) {
  const std::optional<uint64_t> instruction = snapshot.registers[Snapshot::kInstruction];
  if (!instruction || !knows(*instruction)) return {};
  Walk walk{whole};
  snapshot_ = &snapshot;
  if (dwfl_getthread_frames(binaries_, pid_, add_frame, &walk) != 0 && whole) return {};
  return std::move(walk.frames);
}

}  // namespace coldtrace
