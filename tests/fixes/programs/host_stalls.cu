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
  const auto touch = [](volatile char* memory, int value) {
    int sum = 0;
    for (size_t offset = 0; offset < kBytes; offset += 4096) {
      memory[offset] = static_cast<char>(value);
      sum += memory[offset];
    }
    return sum;
  };
  char* kept = map();
  if (fixed) touch(kept, 0);
  int sum = 0;
  const float result = Loop().run(kSteps, [&](int step) {
    if (step % kEvery != 0) return;
    char* memory = fixed ? kept : map();
    sum += touch(memory, step / kEvery);
    if (!fixed) munmap(memory, kBytes);
  });
  return result + sum;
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

double now_and_then(bool in_background, int (*chore)(int)) {
  std::atomic<int> sum = 0;
  std::vector<std::thread> threads;
  const float result = Loop().run(kSteps, [&](int step) {
    if (step % kEvery != 0) return;
    if (in_background) {
      threads.emplace_back([&, step] { sum += chore(step); });
    } else {
      sum += chore(step);
    }
  });
  for (std::thread& thread : threads) thread.join();
  return result + sum;
}

int rebuild_index(int step) {
  busy_for(10);
  return step;
}

int flush_log(int step) {
  usleep(10'000);
  return step / 2;
}

int ask_child(int step) {
  const int status = std::system(("sleep 0.02; exit " + std::to_string(step / kEvery)).c_str());
  return WEXITSTATUS(status);
}

double held_lock(bool fixed) {
  const Loop loop;
  std::mutex mutex;
  std::atomic<int> reloads = 0;
  std::atomic<bool> done = false;
  int table = 0;
  std::thread reloader([&] {
    for (int served = 0; !done || served < reloads; usleep(200)) {
      if (served == reloads) continue;
      ++served;
      if (fixed) busy_for(10);
      const std::lock_guard lock(mutex);
      if (!fixed) busy_for(10);
      table += served * served;
    }
  });
  const float result = loop.run(kSteps, [&](int step) {
    reloads += step % kEvery == kEvery / 2 ? 1 : 0;
    const std::lock_guard lock(mutex);
  });
  done = true;
  reloader.join();
  return result + table;
}

// Only the requests are timed, and not the pauses between them.
double after_pauses(bool fixed) {
  const Loop loop;
  const auto request = [&] {
    add<<<1, 32, 0, loop.stream>>>(loop.total, 1);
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
  return first_of(loop.total);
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
