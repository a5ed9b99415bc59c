// For the stand-in CUPTI. With STANDIN_LATECOMER, a program's only working thread is in a callback at the
// first detach, and then gets no processor until the second is over: either while still `waiting` in the
// callback, or, for a moment only, when `returning` from it.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <string_view>

namespace latecomer {

inline const char* const way = getenv("STANDIN_LATECOMER");
inline std::atomic<int> detaches;
inline std::atomic<pthread_t> thread;
inline std::atomic<int> crossings;  // Odd while the thread is in a callback.

inline bool is_wanted() { return way != nullptr; }

inline void sleep_through_next_detach(int most_milliseconds) {
  while (detaches < 2 && most_milliseconds-- > 0) usleep(1000);
}

inline void enter_callback() {
  if (!is_wanted()) return;
  thread = pthread_self();
  ++crossings;
}

inline void leave_callback() {
  if (!is_wanted()) return;
  ++crossings;
  if (detaches == 1 && way == std::string_view("returning")) sleep_through_next_detach(200);
}

inline void await_one() {
  if (!is_wanted() || detaches > 0) return;
  for (int before = 0; before % 2 == 0 || before != crossings; usleep(100'000)) before = crossings;
  if (way != std::string_view("waiting")) return;
  signal(SIGUSR1, [](int) { sleep_through_next_detach(60'000); });
  pthread_kill(thread, SIGUSR1);
}

}  // namespace latecomer
