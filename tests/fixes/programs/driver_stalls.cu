// A loop that the driver or the GPU holds up, now and then or in every step.
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <numeric>
#include <thread>

#include "pair.cuh"

__global__ void bump(float* values, size_t count) {
  for (size_t index = blockIdx.x * blockDim.x + threadIdx.x; index < count; index += gridDim.x * blockDim.x)
    values[index] += 1;
}

__global__ void add_from(float* total, const float* amount) { total[threadIdx.x] += *amount; }

__global__ void add_through(volatile float* scratch, float* total, float amount) {
  scratch[threadIdx.x] = amount;
  total[threadIdx.x] += scratch[threadIdx.x];
}

// Runs `chore` on a second thread in every 300th step. It gets its number.
float beside(const Loop& loop, const std::function<void(int)>& chore) {
  std::atomic<int> due = 0;
  std::atomic<bool> done = false;
  std::thread helper([&] {
    for (int served = 0; !done || served < due; usleep(200)) {
      while (served < due) chore(++served);
    }
  });
  const float result = loop.run(3000, [&](int step) { due += step % 300 == 100 ? 1 : 0; });
  done = true;
  helper.join();
  return result;
}

double default_stream(bool fixed) {
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) CHECK(cudaStreamCreate(&stream));
  cudaStream_t own = new_stream();
  float* other = zeroed<float>(32);
  float* counters = zeroed<float>(1024);
  const float result = beside(Loop(streams[0]), [&](int chore) {
    advance<<<1, 32, 0, streams[1]>>>(other, 7'000'000);
    const int byte = 0x3A + chore;  // Four of the last make a float of some hundreds.
    CHECK(fixed ? cudaMemsetAsync(counters, byte, 4096, own) : cudaMemset(counters, byte, 4096));
  });
  CHECK(cudaStreamSynchronize(own));
  return result + first_of(counters);
}

double other_thread(bool fixed) {
  constexpr size_t kBytes = 128 << 20;
  const Loop loop;
  char* kept = nullptr;
  if (fixed) CHECK(cudaMallocHost(&kept, kBytes));
  int sum = 0;
  const float result = beside(loop, [&](int chore) {
    char* buffer = kept;
    if (!fixed) CHECK(cudaMallocHost(&buffer, kBytes));
    std::memset(buffer, chore, 4096);
    sum = std::accumulate(buffer, buffer + 4096, sum);
    if (!fixed) CHECK(cudaFreeHost(buffer));
  });
  return result + sum;
}

// With no second GPU to hand, the fix is that the other process stays off this one.
double shared_gpu(bool fixed) {
  int orders[2];
  CHECK(pipe(orders));
  const pid_t other = fork();
  char order = 0;
  if (other == 0) {
    if (read(orders[0], &order, 1) != 1 || fixed) _exit(0);
    const Loop loop;
    while (true) loop.step();
  }
  const float result = Loop().run(5800, [&](int step) {
    if (step == 2500) CHECK(write(orders[1], &order, 1) != 1);
    if (step == 5500) kill(other, SIGKILL);
  });
  waitpid(other, nullptr, 0);
  return result;
}

double managed(bool fixed) {
  constexpr size_t kCount = 8 << 20;
  const Loop loop;
  float* values = nullptr;
  CHECK(cudaMallocManaged(&values, kCount * sizeof(float)));
  std::memset(values, 0, kCount * sizeof(float));
  const auto move_to = [&](cudaMemLocationType type) {
    if (fixed) CHECK(cudaMemPrefetchAsync(values, kCount * sizeof(float), {type, 0}, 0, loop.stream));
  };
  const auto on_gpu = [&] { bump<<<512, 256, 0, loop.stream>>>(values, kCount); };
  for (int step = 0; step < 20; ++step, loop.step()) on_gpu();
  const float result = loop.run(2000, [&](int step) {
    if (step % 200 == 0) {
      move_to(cudaMemLocationTypeHost);
      CHECK(cudaStreamSynchronize(loop.stream));
      for (size_t index = 0; index < kCount; index += 1024) values[index] += 1;
      move_to(cudaMemLocationTypeDevice);
    }
    on_gpu();
  });
  return result + values[0];
}

double allocate(bool fixed) {
  constexpr size_t kBytes = 64 << 20;
  const Loop loop;
  float* scratch = zeroed<float>(kBytes / sizeof(float));
  add_through<<<1, 32, 0, loop.stream>>>(scratch, loop.total, 0);
  return loop.run(500, [&](int step) {
    if (!fixed) {
      CHECK(cudaFree(scratch));
      CHECK(cudaMalloc(&scratch, kBytes));
    }
    add_through<<<1, 32, 0, loop.stream>>>(scratch, loop.total, step);
  });
}

double pageable(bool fixed) {
  constexpr size_t kCount = 8 << 20;
  const Loop loop;
  std::vector<float> host(kCount, 1);
  float* device = zeroed<float>(kCount);
  if (fixed) CHECK(cudaHostRegister(host.data(), kCount * sizeof(float), cudaHostRegisterDefault));
  add_from<<<1, 32, 0, loop.stream>>>(loop.total, device);
  CHECK(cudaStreamSynchronize(loop.stream));
  return loop.run(100, [&](int step) {
    host.back() = step;
    CHECK(cudaMemcpyAsync(device, host.data(), kCount * sizeof(float), cudaMemcpyHostToDevice, loop.stream));
    add_from<<<1, 32, 0, loop.stream>>>(loop.total, device + kCount - 1);
  });
}

double synchronous_copy(bool fixed) {
  constexpr size_t kBytes = 48 << 20;
  const Loop loop;
  constexpr size_t kLast = kBytes / sizeof(float) - 1;
  float* host = nullptr;
  CHECK(cudaMallocHost(&host, kBytes));
  float* device = zeroed<float>(kLast + 1);
  add_from<<<1, 32, 0, loop.stream>>>(loop.total, device);
  CHECK(cudaStreamSynchronize(loop.stream));
  return loop.run(200, [&](int step) {
    host[kLast] = step;
    CHECK(fixed ? cudaMemcpyAsync(device, host, kBytes, cudaMemcpyHostToDevice, loop.stream)
                : cudaMemcpy(device, host, kBytes, cudaMemcpyHostToDevice));
    busy_for(0.6);
    add_from<<<1, 32, 0, loop.stream>>>(loop.total, device + kLast);
  });
}

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"default-stream", default_stream},
                       {"other-thread", other_thread},
                       {"shared", shared_gpu},
                       {"managed", managed},
                       {"allocate", allocate},
                       {"pageable", pageable},
                       {"synchronous", synchronous_copy}});
}
