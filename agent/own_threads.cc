#include "agent/own_threads.h"

#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

#include "common/scheduling.h"

namespace coldtrace::agent {
namespace {

sigset_t program_mask;
cpu_set_t own_cpus;
std::atomic<nlink_t> permanent_threads{0};

// It opens no file: the descriptor could take a number that the program is about to use or close.
bool only_own_threads_are_left() {
  constexpr nlink_t kDotsAndMain = 3;  // The folder has a link for each thread, the ended main one too.
  struct stat threads {};
  return has_main_thread_ended() && stat("/proc/self/task", &threads) == 0 &&
         threads.st_nlink == kDotsAndMain + permanent_threads;
}

void* exit_as_last_thread(void* /*unused*/) {
  pthread_sigmask(SIG_SETMASK, &program_mask, nullptr);
  std::exit(0);
}

}  // namespace

void note_program_mask(const sigset_t& mask) { program_mask = mask; }

void choose_own_cpus() {
  reset_scheduling();
  sched_getaffinity(0, sizeof own_cpus, &own_cpus);
}

void move_to_own_cpus(pthread_t thread) {
  pthread_setaffinity_np(thread, sizeof own_cpus, &own_cpus);
  const sched_param ordinary{};
  pthread_setschedparam(thread, SCHED_OTHER, &ordinary);
}

bool has_main_thread_ended() {
  char link = 0;
  return readlink("/proc/self/exe", &link, 1) < 0 && errno == ENOENT;
}

void count_permanent_thread() { ++permanent_threads; }

void exit_if_program_has_ended() {
  // On a new thread, since the exit handlers need the calling one to hand over the last records.
  if (pthread_t thread{}; only_own_threads_are_left())
    pthread_create(&thread, nullptr, exit_as_last_thread, nullptr);
}

}  // namespace coldtrace::agent
