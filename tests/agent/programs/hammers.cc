// Keeps the allocator and the loader busy on many threads until SIGTERM, with traps for an injector.
// One more thread waits, and checks that its wait is undisturbed: hammers PLUGIN
// epoll|sleep|read|condition|none
#include <sys/epoll.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <random>
#include <string_view>
#include <thread>
#include <vector>

#include "tests/agent/programs/gpu.h"

namespace {

std::atomic<bool> ending;
int wake_pipe[2];
std::mutex mutex;
std::condition_variable ended;

void allocate() {
  std::minstd_rand random;
  std::vector<void*> held(256);
  while (!ending) {
    void*& place = held[random() % held.size()];
    std::free(place);
    place = std::malloc(2048 + random() % 200000);
  }
}

void load(const char* plugin) {
  while (!ending) {
    void* library = dlopen(plugin, RTLD_NOW);
    REQUIRE(library != nullptr && dlclose(library) == 0);
  }
}

void wait_once(std::string_view how) {
  constexpr int kOwnError = 12345;
  errno = kOwnError;
  sigset_t before;
  sigset_t after;
  pthread_sigmask(SIG_SETMASK, nullptr, &before);
  epoll_event event{.events = EPOLLIN};
  const int waiting = epoll_create1(0);
  epoll_ctl(waiting, EPOLL_CTL_ADD, wake_pipe[0], &event);
  if (how == "epoll") REQUIRE(epoll_wait(waiting, &event, 1, -1) == 1);
  if (char byte = 0; how == "read") REQUIRE(read(wake_pipe[0], &byte, 1) == 1 && byte == '!');
  if (std::unique_lock lock(mutex); how == "condition") ended.wait(lock, [] { return ending.load(); });
  while (how == "sleep" && !ending) {
    const auto start = std::chrono::steady_clock::now();
    REQUIRE(usleep(50000) == 0 && std::chrono::steady_clock::now() - start >= std::chrono::milliseconds(50));
  }
  pthread_sigmask(SIG_SETMASK, nullptr, &after);
  REQUIRE(errno == kOwnError && std::memcmp(&before, &after, sizeof(uint64_t)) == 0);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const Gpu gpu;
  REQUIRE(pipe(wake_pipe) == 0);
  // This sleeps wherever it has interrupted, which is mostly inside the allocator.
  std::signal(SIGUSR1, [](int /*signal*/) { usleep(2000); });
  std::signal(SIGTERM, [](int /*signal*/) { ending = true; });
  sigset_t term;
  sigemptyset(&term);
  sigaddset(&term, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &term, nullptr);
  std::vector<std::thread> threads;
  for (int pair = 0; pair < 3; ++pair) {
    threads.emplace_back(allocate);
    threads.emplace_back(load, argv[1]);
  }
  threads.emplace_back(wait_once, argv[2]);
  pthread_sigmask(SIG_UNBLOCK, &term, nullptr);
  std::puts("ready");
  std::fflush(stdout);

  for (uint64_t round = 0; !ending; ++round) {
    if (round % 64 == 0) pthread_kill(threads[0].native_handle(), SIGUSR1);
    gpu.run_steps(1);
    for (int query = 0; query < 2000; ++query) gpu.enter();
  }
  REQUIRE(write(wake_pipe[1], "!", 1) == 1);
  { const std::lock_guard lock(mutex); }
  ended.notify_all();
  for (std::thread& thread : threads) thread.join();
}
