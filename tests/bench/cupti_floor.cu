// What CUPTI itself adds to a launch, with no agent and with callbacks that do nothing. Each layer is
// switched on in turn within one process, round after round, so that all meet the same noise.
#include <cupti.h>

#include <map>

#include "tests/cases/case.cuh"

__global__ void touch(float* memory, int count) {
  if (count > 0) *memory = 0;
}

double time_launch(float* memory) {
  constexpr int kBurst = 200;
  std::vector<double> samples;
  for (int burst = 0; burst < 12; ++burst) {
    const double start = now_ms();
    for (int launch = 0; launch < kBurst; ++launch) touch<<<1, 32>>>(memory, 0);
    samples.push_back((now_ms() - start) * 1000 / kBurst);
    CHECK(cudaDeviceSynchronize());
  }
  return median(samples);
}

void CUPTIAPI give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  alignas(8) static uint8_t buffers[32][128 << 10];
  static size_t next = 0;
  *buffer = buffers[next++ % 32];
  *size = sizeof buffers[0];
  *most_records = 0;
}

int main() {
  float* memory = nullptr;
  CHECK(cudaMalloc(&memory, 4096));
  std::map<std::string, std::vector<double>> added;
  for (int round = 0; round < 40; ++round) {
    double before = time_launch(memory);
    const auto layer = [&](const char* name) {
      const double after = time_launch(memory);
      added[name].push_back(after - before);
      before = after;
    };
    CUpti_SubscriberHandle subscriber = nullptr;
    CHECK(cuptiSubscribe(
        &subscriber, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr));
    CHECK(cuptiActivityRegisterCallbacks(give_buffer, [](CUcontext, uint32_t, uint8_t*, size_t, size_t) {}));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_JIT));
    layer("1 CUPTI attached");
    CHECK(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                              CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
    layer("2 a driver callback");
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    layer("3 a kernel record");
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_OVERHEAD));
    layer("4 overhead records");
    CHECK(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API));
    layer("5 runtime callbacks (not used on launches)");
    CHECK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    CHECK(cuptiFinalize());
  }
  for (const auto& [name, samples] : added) tell(name, median(samples));
}
