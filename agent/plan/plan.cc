#include "agent/plan/plan.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cstring>

#include "agent/driver.h"
#include "agent/environment.h"
#include "agent/plan/contexts.h"
#include "agent/plan/identity.h"
#include "agent/plan/planned_code.h"
#include "agent/plan/turns.h"

#include "agent/plan/worker.h"
#include "agent/process_guards.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/this_thread.h"
#include "proto/plan_format.h"

namespace coldtrace::agent::plan {
namespace {

enum class Stage : uint8_t { Unread, Unused, Chosen };
std::atomic<Stage> stage{Stage::Unread};
std::string_view file;
// A launcher or a helper inherits the variable too. So the obstacle is told only to a process that makes a
// context.
constinit Choice choice;
constinit std::optional<Message> early_start;
std::atomic<bool> has_started_early{false};

// It is copied, since the file may be replaced meanwhile.
const char* read_whole(const char* path) {
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return errno == ENOENT ? "there is no such file" : "the file cannot be read";
  struct stat status {};
  const bool fits = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
                    static_cast<size_t>(status.st_size) <= plan_format::kMaxBytes;
  void* memory =
      fits ? mmap(nullptr, status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
           : MAP_FAILED;
  if (memory != MAP_FAILED)
    file = {static_cast<char*>(memory),
            static_cast<size_t>(std::max<ssize_t>(read(descriptor, memory, status.st_size), 0))};
  close(descriptor);
  return nullptr;
}

void choose() {
  choice = choose_process(file, identity().data(), program_name());
  const std::optional<Field> early = choice.process.find(field::kEarlyStart);
  early_start = early && !is_worker() ? std::optional(Message(early->bytes)) : std::nullopt;
  list_code(choice.process);
  stage = choice.obstacle == nullptr ? Stage::Chosen : Stage::Unused;
}

void start_early_if_due(EarlyEvents so_far) {
  if (stage != Stage::Chosen || !early_start || so_far.forks < early_start->integer(field::kForks) ||
      so_far.variable_changes < early_start->integer(field::kVariableChanges) ||
      so_far.loading_changes < early_start->integer(field::kLoadingChanges))
    return;
  has_started_early = true;
  start_worker(choice.process, std::nullopt);
}

size_t count_gpus(std::optional<uint32_t> ordinal = std::nullopt) {
  size_t count = 0;
  for (Message rest = choice.process; const std::optional<Message> gpu = rest.next_of(field::kGpus);)
    count += !ordinal || gpu->integer(field::kOrdinal) == *ordinal ? 1 : 0;
  return count;
}

std::atomic<uint64_t> devices_retained{0};

void after_context(const TracedCall& call, uint32_t device) {
  if (choice.obstacle != nullptr)
    complain("is not used: %.*s; make it again with coldtrace plan", choice.obstacle);
  if (stage != Stage::Chosen) return;
  if (const ThisThread thread; thread) define_fact("plan", "used");
  const bool is_primary = call.arguments == Arguments::Device;
  devices_retained |= is_primary && device < plan_format::kMaxGpus ? 1ULL << device : ~uint64_t{0};
  if (!is_primary) return;
  start_worker(choice.process, device);
  note_program_retained(device);
  if (has_started_early && count_gpus(device) == 0) {
    complain("was given up: the program uses another GPU than in the recorded run");
    forget_modules();
    abandon_plan();
  }
}

void before_unload(const TracedCall& call, uint64_t handle) {
  if (unloads_code(call)) return note_unload(handle);
  if (call.name != "cuDevicePrimaryCtxRelease") {
    forget_modules();
    return stop_worker();
  }
  if (!note_program_released(static_cast<uint32_t>(handle))) return;
  // The context ends now, or as soon as the plan is done with it.
  forget_modules();
  if (!holds_context(static_cast<uint32_t>(handle))) stop_worker();
}

int succeed() { return kSuccess; }

int call_about_code(const TracedCall& call, const CallFrame& frame, Wrapped wrapped) {
  const std::optional<Load> load = plain_load(call, frame);
  if (!load && call.arguments != Arguments::Unload && call.arguments != Arguments::Limit)
    return wrapped.call(wrapped.self, nullptr);
  const Hold hold;
  if (call.arguments == Arguments::Unload) before_unload(call, frame.in_registers[0]);
  if (load && hold.is_held() && take_over(*load))
    return wrapped.call(wrapped.self, reinterpret_cast<void*>(succeed));
  const int result = wrapped.call(wrapped.self, nullptr);
  if (load && result == kSuccess) note_own_load(*load);
  return result;
}

int call_about_work(const TracedCall& call, const CallFrame& frame, Wrapped wrapped) {
  if (submits_work(call)) {
    const Hold hold;
    const int result = wrapped.call(wrapped.self, nullptr);
    if (result == kSuccess) note_submission(call, frame);
    return result;
  }
  const uint64_t before = submissions();
  const int result = wrapped.call(wrapped.self, nullptr);
  // With several contexts, a wait does not tell that the plan's own is idle.
  if (result == kSuccess && waits_for_work(call) && std::has_single_bit(devices_retained.load()))
    note_wait(call, frame, before);
  return result;
}

}  // namespace

void read_plan(const char* path, EarlyEvents so_far) {
  const bool is_wanted = path != nullptr && path[0] != '\0' && devices_retained == 0;
  if (is_wanted) choice.obstacle = read_whole(path);
  if (!is_wanted || choice.obstacle != nullptr) {
    stage = Stage::Unused;
    return;
  }
  choose();
  start_early_if_due(so_far);
}

void note_early_event(EarlyEvents so_far, std::string_view variable) {
  if (!has_started_early) return start_early_if_due(so_far);
  if (variable.empty()) {
    complain(
        "started CUDA before a fork that it did not expect, so that child cannot use CUDA; make it again");
  } else {
    complain("started CUDA before the program changed %.*s, which may now have no effect; make it again",
             variable);
  }
}

void start_over_in_child() {
  note_fork_in_child();
  forget_turns_after_fork();

  if (has_worker_started()) {
    stage = Stage::Unused;
  } else if (!file.empty()) {
    stage = Stage::Unread;
  }
  has_started_early = false;
}

bool watches(const TracedCall& call) {
  if (is_about_code(call)) return true;
  return (submits_work(call) || waits_for_work(call)) && stage != Stage::Unused && !has_worker_ended();
}

int call_beside_plan(const TracedCall& call, const CallFrame& frame, Wrapped wrapped) {
  const int result = stage != Stage::Chosen ? wrapped.call(wrapped.self, nullptr)
                     : is_about_code(call)  ? call_about_code(call, frame, wrapped)
                                            : call_about_work(call, frame, wrapped);
  if (result != kSuccess || !is_about_code(call)) return result;
  const KeepErrno keep;
  note_call(call, frame);
  if (call.call_class != ring::CallClass::Context) return result;
  // A forked child looks for its own entry only now, since most never use CUDA.
  if (Stage unread = Stage::Unread; !file.empty() && stage.compare_exchange_strong(unread, Stage::Unused))
    choose();
  if (stage == Stage::Unread) devices_retained = ~uint64_t{0};  // before the agent's constructor
  after_context(call, static_cast<uint32_t>(frame.in_registers[1]));
  return result;
}

}  // namespace coldtrace::agent::plan
