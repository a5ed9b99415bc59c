#include "agent/recorder/stacks.h"

#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <climits>
#include <cstdlib>
#include <cstring>
#include <span>

#include "agent/clock.h"
#include "agent/nvtx/ranges.h"
#include "agent/process_guards.h"
#include "agent/python/frames.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/region.h"

namespace coldtrace::agent {
namespace {

ring::DefinitionId program_path = 0;

std::atomic<int> walks;
std::atomic<int> forks;

void before_fork() {
  ++forks;
  const uint64_t deadline = now() + kSecond;
  while (walks > 0 && now() < deadline) nap(20 * kMicrosecond);
}

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* data) {
  auto& trace = *static_cast<Backtrace*>(data);
  trace.frames[trace.count++].place = _Unwind_GetIP(context);
  return trace.count < ring::kMaxNativeFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// The collector has another working directory. Apart, for the room that this takes on the stack.
[[gnu::noinline]] ring::DefinitionId define_absolute_path(const char* path) {
  std::array<char, PATH_MAX> absolute{};
  return define_name(realpath(path, absolute.data()) != nullptr ? absolute.data() : path);
}

ring::DefinitionId define_path(const char* path) {
  if (path[0] == '\0') return program_path;
  return path[0] == '/' ? define_name(path) : define_absolute_path(path);
}

int place_in_binary(dl_phdr_info* binary, size_t /*size*/, void* data) {
  ring::DefinitionId path = 0;
  for (const ElfW(Phdr) & segment : std::span(binary->dlpi_phdr, binary->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    for (ring::Frame& frame : *static_cast<std::span<ring::Frame>*>(data)) {
      const uint64_t in_file = frame.place - binary->dlpi_addr;
      if (frame.file != 0 || in_file - segment.p_vaddr >= segment.p_memsz) continue;
      if (path == 0) path = define_path(binary->dlpi_name);
      frame = {path, binary->dlpi_name[0] == '\0' ? ring::FrameKind::Program : ring::FrameKind::Library,
               in_file};
    }
  }
  return 0;
}

}  // namespace

BinaryWalk::BinaryWalk() { ++walks; }
BinaryWalk::~BinaryWalk() { --walks; }
bool BinaryWalk::allowed() { return forks == 0; }

ring::DefinitionId define_stack(const Backtrace& trace) {
  // The rest of the log is kept for names, which matter more.
  if (trace.count == 0 || shared_region->header.definitions_used > ring::kDefinitionBytes / 4 * 3) return 0;
  return define(ring::DefinitionKind::Stack, trace.frames.data(), trace.count * sizeof(ring::Frame));
}

// Not dladdr: that takes the lock which a library's constructors run under, and those call CUDA.
void place_frames(std::span<ring::Frame> frames) { dl_iterate_phdr(place_in_binary, &frames); }

void prepare_stacks() {
  pthread_atfork(
      before_fork, [] { --forks; }, [] { walks = 0; });
  python::find_interpreter();
  std::array<char, PATH_MAX> path{};
  if (readlink("/proc/self/exe", path.data(), path.size() - 1) > 0) program_path = define_name(path.data());
}

ring::DefinitionId define_current_stack(uintptr_t python_state) {
  const BinaryWalk walk;
  if (!BinaryWalk::allowed()) return 0;
  Backtrace trace;
  _Unwind_Backtrace(add_frame, &trace);
  place_frames({trace.frames.data(), trace.count});
  trace.count += python::read_frames(python_state, {&trace.frames[trace.count], ring::kMaxPythonFrames});
  if (const ring::DefinitionId phase = nvtx::current_phase())
    trace.frames[trace.count++] = {phase, ring::FrameKind::Phase, 0};
  return define_stack(trace);
}

Backtrace read_python_stack(uintptr_t python_state, bool is_whole) {
  // The interpreter runs on, and a frame that returns meanwhile cuts the walk short of the user's own.
  constexpr int kMaxWalks = 12;
  constexpr size_t kMaxWholeFrames = 44;  // The rest are left for native ones.
  constexpr int kStandsStill = 3;         // walks alike, when the stack has no such frame
  Backtrace longest;
  if (python_state == 0) return longest;
  for (int walk = 0, alike = 0; walk < kMaxWalks && alike < kStandsStill; ++walk) {
    Backtrace trace;
    trace.count = python::read_frames(python_state, {trace.frames.data(), kMaxWholeFrames},
                                      is_whole ? python::Depth::Whole : python::Depth::ToCaller);
    if (std::ranges::count(trace.frames, ring::FrameKind::Python, &ring::Frame::kind) > 0) return trace;
    alike = trace == longest ? alike + 1 : 1;
    if (trace.count >= longest.count) longest = trace;
  }
  return longest;
}

ring::DefinitionId define_python_stack(uintptr_t python_state) {
  return define_stack(read_python_stack(python_state));
}

bool is_loaded(const char* part) {
  const BinaryWalk walk;
  const auto holds = [](dl_phdr_info* binary, size_t /*size*/, void* data) -> int {
    return std::strstr(binary->dlpi_name, *static_cast<const char**>(data)) != nullptr;
  };
  return BinaryWalk::allowed() && dl_iterate_phdr(holds, &part) != 0;
}

ring::DefinitionId define_binary_at(uintptr_t address) {
  ring::Frame frame{.place = address};
  if (const BinaryWalk walk; BinaryWalk::allowed()) place_frames({&frame, 1});
  return frame.file;
}

}  // namespace coldtrace::agent
