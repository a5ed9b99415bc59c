#include "agent/plan/worker.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "agent/clock.h"
#include "agent/driver.h"
#include "agent/own_threads.h"
#include "agent/plan/contexts.h"
#include "agent/plan/plan_driver.h"
#include "agent/plan/planned_code.h"
#include "agent/plan/turns.h"
#include "agent/process_guards.h"
#include "agent/recorder/this_thread.h"
#include "agent/standard_error.h"
#include "common/settings.h"

namespace coldtrace::agent::plan {
namespace {

// For a library that the program is yet to open, or for its GPU to go idle.
constexpr uint64_t kMaxWait = 300 * kSecond;

constinit Message planned;
std::optional<uint32_t> programs_device;
bool logs_counts = false;
std::atomic<pid_t> worker_pid{0};
std::atomic<bool> is_stopped{false};
std::atomic<bool> is_abandoned{false};
std::atomic<bool> has_ended{false};

// False if the plan is to end.
bool wait_since(uint64_t start) {
  const uint64_t waited = now() - start;
  nap(std::clamp(waited / 100, 200 * kMicrosecond, 50 * kMillisecond));
  return !is_stopped && waited < kMaxWait && !has_main_thread_ended();
}

// True if the step was taken, and succeeded.
template <typename Step>
bool in_turn(Step step) {
  for (const uint64_t start = now(); !try_to_begin_step();) {
    if (!wait_since(start)) return false;
  }
  const bool has_succeeded = !is_stopped && step();
  end_step();
  return has_succeeded;
}

// The program is told of a missing driver by its own calls.
bool start_driver() {
  if (!cuda.open()) return false;
  const bool has_started = cuda.init(0) == kSuccess;
  // Handlers run last in, first out, so this one comes before those that the driver has just added.
  atexit(stop_for_exit);
  int relaxed = 2;
  return has_started && cuda.exchange_capture_mode(&relaxed) == kSuccess;
}

bool is_planned_gpu(uint32_t device, const Message& gpu) {
  std::array<char, 256> name{};
  const std::string_view wanted = gpu.bytes(field::kGpuName);
  if (cuda.device_name(name.data(), name.size() - 1, static_cast<int>(device)) == kSuccess &&
      wanted == name.data())
    return true;
  complain("is not used: it was made for another GPU (%.*s); make it again here", wanted);
  return false;
}

// Returns the first, or null.
void* make_contexts() {
  void* first = nullptr;
  Message rest = planned;
  while (const std::optional<Message> gpu = rest.next_of(field::kGpus)) {
    const uint32_t device = programs_device.value_or(static_cast<uint32_t>(gpu->integer(field::kOrdinal)));
    void* context = nullptr;
    if (!in_turn(
            [&] { return is_planned_gpu(device, *gpu) && (context = retain_context(device)) != nullptr; }))
      return nullptr;
    if (first == nullptr) first = context;
    if (programs_device) break;
  }
  return first;
}

bool enter_context(void* context) {
  constexpr int kStackSize = 0;
  if (cuda.set_context(context) != kSuccess) return false;
  const uint64_t wanted = planned.integer(field::kStackBytes);
  if (size_t bytes = 0; cuda.limit(&bytes, kStackSize) == kSuccess && bytes < wanted)
    cuda.set_limit(kStackSize, wanted);
  return true;
}

void load_code(void* context) {
  for (uint64_t last_step_at = now();;) {
    find_new_binaries();
    if (!has_step_to_take()) {
      if (!awaits_binaries() || !wait_since(last_step_at)) return;
      continue;
    }
    if (!in_turn([context] { return take_step(context), true; })) return;
    last_step_at = now();
  }
}

void report_counts() {
  const CodeCounts counts = code_counts();
  if (counts.stale > 0) {
    std::array<char, 256> text{};
    snprintf(text.data(), text.size(), "%u of its %u pieces of code were skipped, since %.*s", counts.stale,
             counts.listed, static_cast<int>(std::min<size_t>(counts.stale_binary.size(), 128)),
             counts.stale_binary.data());
    complain("is stale: %.*s has changed; make it again", text.data());
  }
  if (logs_counts)
    warn("the plan loaded %u of its %u pieces of code, and %u kernels", counts.loaded, counts.listed,
         counts.kernels);
}

void* run_worker(void* /*unused*/) {
  pthread_setname_np(pthread_self(), "coldtrace-plan");
  ThisThread::never_record();
  void* context = in_turn(start_driver) ? make_contexts() : nullptr;
  if (context != nullptr && in_turn([context] { return enter_context(context); })) load_code(context);
  report_counts();
  finish_with_contexts(is_abandoned);
  has_ended = true;
  if (is_abandoned) finish_with_contexts(true);  // if that came just now
  return nullptr;
}

}  // namespace

void start_worker(Message process, std::optional<uint32_t> device) {
  if (pid_t none = 0; !worker_pid.compare_exchange_strong(none, getpid())) return;
  const SignalBlocker blocker;
  planned = process;
  programs_device = device;
  logs_counts = is_word(setting("COLDTRACE_LOG"), "debug");
  if (pthread_t thread{}; pthread_create(&thread, nullptr, run_worker, nullptr) == 0) {
    pthread_detach(thread);
    atexit(stop_for_exit);
  } else {
    has_ended = true;
  }
}

bool has_worker_started() { return worker_pid != 0; }

bool has_worker_ended() { return has_ended; }

bool is_worker_in_this_process() { return worker_pid != 0 && worker_pid == getpid(); }

void stop_worker() { is_stopped = true; }

void abandon_plan() {
  is_abandoned = is_stopped = true;
  if (has_ended) finish_with_contexts(true);
}

void stop_for_exit() {
  if (!is_worker_in_this_process()) return;
  stop_worker();
  const Hold hold;
  // It may still be giving its contexts back.
  for (const uint64_t deadline = now() + kSecond; !has_ended && hold.is_held() && now() < deadline;)
    nap(100 * kMicrosecond);
}

void complain(const char* format, std::string_view detail) {
  static std::atomic<pid_t> complained_in{0};
  if (complained_in.exchange(getpid()) == getpid()) return;
  std::array<char, 400> text{};
  snprintf(text.data(), text.size(), format, static_cast<int>(std::min<size_t>(detail.size(), 256)),
           detail.data());
  // A plan's text may come from anywhere.
  for (char& letter : text) letter = letter != '\0' && (letter < ' ' || letter > '~') ? '?' : letter;
  warn("the plan in COLDTRACE_PLAN %s", text.data());
}

}  // namespace coldtrace::agent::plan
