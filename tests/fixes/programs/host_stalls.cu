// A loop that the host holds up now and then.
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <mutex>
#include <thread>

#include "pair.cuh"

constexpr int kSteps = 3000;
constexpr int kEvery = 200;

void pin_to(int cpu) {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(cpu, &cpus);
  CHECK(sched_setaffinity(0, sizeof cpus, &cpus));
}

double preempted(bool fixed) {
  const int cpu = sched_getcpu();
  const pid_t rival = fork();
  if (rival == 0) {
    pin_to(cpu);
    for (int turn = 0; turn < 200; ++turn, usleep(60'000)) busy_for(13);
    _exit(0);
  }
  const Loop loop;
  // The CPU that the report named may be the rival's in this run.
  const int spare =
      fixed && parameter("cpu") != cpu ? parameter("cpu") : (cpu + 2) % sysconf(_SC_NPROCESSORS_ONLN);
  pin_to(fixed ? spare : cpu);
  const float result = loop.run(2 * kSteps, [](int /*step*/) {});
  kill(rival, SIGKILL);
  waitpid(rival, nullptr, 0);
  return result;
}

double fresh_memory(bool fixed) {
  constexpr size_t kBytes = 16 << 20;
  const auto map = [] {
    void* memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, kBytes, MADV_NOHUGEPAGE);
    return static_cast<char*>(memory);
  };
  const auto touch = [](volatile char* memory) {
    for (size_t offset = 0; offset < kBytes; offset += 4096) memory[offset] = 1;
  };
  char* kept = map();
  if (fixed) touch(kept);
  return Loop().run(kSteps, [&](int step) {
    if (step % kEvery != 0) return;
    char* memory = fixed ? kept : map();
    touch(memory);
    if (!fixed) munmap(memory, kBytes);
  });
}

double cold_file(bool fixed) {
  constexpr size_t kPart = 256 << 10;
  constexpr size_t kBytes = kPart * (kSteps / kEvery + 1);
  const int file = open(".", O_TMPFILE | O_RDWR, 0600);
  const std::vector<char> ones(kBytes, 1);
  CHECK(write(file, ones.data(), kBytes) != kBytes || fsync(file));
  CHECK(posix_fadvise(file, 0, kBytes, POSIX_FADV_DONTNEED));
  void* mapped = mmap(nullptr, kBytes, PROT_READ, MAP_SHARED, file, 0);
  CHECK(madvise(mapped, kBytes, MADV_RANDOM));
  const auto read = [mapped](size_t from, size_t bytes) {
    int sum = 0;
    for (size_t offset = from; offset < from + bytes; offset += 4096)
      sum += static_cast<volatile char*>(mapped)[offset];
    return sum;
  };
  if (fixed) read(0, kBytes);
  int sum = 0;
  const float result = Loop().run(
      kSteps, [&](int step) { sum += step % kEvery == 0 ? read(step / kEvery * kPart, kPart) : 0; });
  return result + sum;
}

double now_and_then(bool in_background, void (*chore)()) {
  std::vector<std::thread> threads;
  const float result = Loop().run(kSteps, [&](int step) {
    if (step % kEvery != 0) return;
    if (in_background) {
      threads.emplace_back(chore);
    } else {
      chore();
    }
  });
  for (std::thread& thread : threads) thread.join();
  return result;
}

void rebuild_index() { busy_for(10); }
void flush_log() { usleep(10'000); }
void ask_child() { CHECK(std::system("sleep 0.02")); }

double held_lock(bool fixed) {
  const Loop loop;
  std::mutex mutex;
  std::atomic<int> reloads = 0;
  std::atomic<bool> done = false;
  std::thread reloader([&] {
    for (int served = 0; !done; usleep(200)) {
      if (served == reloads) continue;
      ++served;
      if (fixed) busy_for(10);
      const std::lock_guard lock(mutex);
      if (!fixed) busy_for(10);
    }
  });
  const float result = loop.run(kSteps, [&](int step) {
    reloads += step % kEvery == kEvery / 2 ? 1 : 0;
    const std::lock_guard lock(mutex);
  });
  done = true;
  reloader.join();
  return result;
}

// Only the requests are timed, and not the pauses between them.
double after_pauses(bool fixed) {
  const Loop loop;
  const auto request = [&] {
    damp<<<1, 32, 0, loop.stream>>>(loop.state);
    CHECK(cudaStreamSynchronize(loop.stream));
  };
  for (int step = 0; step < 600; ++step) {
    if (step % 10 == 9 && !fixed) usleep(20'000 + step % 7 * 3000);
    for (int poll = 0; step % 10 == 9 && fixed && poll < 40; ++poll) {
      busy_for(0.5);
      advance<<<1, 32, 0, loop.stream>>>(loop.state, 0);
      CHECK(cudaStreamSynchronize(loop.stream));
    }
    timed(request);
  }
  return first_of(loop.state);
}

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"preempted", preempted},
                       {"fresh-memory", fresh_memory},
                       {"cold-file", cold_file},
                       {"work", [](bool fixed) { return now_and_then(fixed, rebuild_index); }},
                       {"wait", [](bool fixed) { return now_and_then(fixed, flush_log); }},
                       {"child", [](bool fixed) { return now_and_then(fixed, ask_child); }},
                       {"lock", held_lock},
                       {"pauses", after_pauses}});
}
