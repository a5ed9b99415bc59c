// Uploads, filters and downloads frames on three streams, with events between them and two frames in flight.

#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "tests/real/injector.h"

#define CHECK(call)                                                                       \
  do {                                                                                    \
    if (cudaError_t error = (call); error != cudaSuccess) {                               \
      std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(error)); \
      std::exit(1);                                                                       \
    }                                                                                     \
  } while (0)

constexpr int kPixels = 32 << 20;
constexpr size_t kBytes = kPixels * sizeof(float);
constexpr int kPasses = 48;
constexpr int kSlots = 2;
constexpr int kThreads = 256;

struct Slot {
  float *host_frame, *host_result, *frame, *work;
  cudaEvent_t uploaded, filtered, downloaded;
};

struct Streams {
  cudaStream_t upload, compute, download;
};

__global__ void blend(float4* result, const float4* frame, float weight, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  float4 a = result[i], b = frame[i];
  result[i] = make_float4(a.x + weight * (b.x - a.x), a.y + weight * (b.y - a.y), a.z + weight * (b.z - a.z),
                          a.w + weight * (b.w - a.w));
}

Slot make_slot() {
  Slot slot;
  CHECK(cudaMallocHost(&slot.host_frame, kBytes));
  CHECK(cudaMallocHost(&slot.host_result, kBytes));
  CHECK(cudaMalloc(&slot.frame, kBytes));
  CHECK(cudaMalloc(&slot.work, kBytes + real::kSlackBytes));
  CHECK(cudaMemset(slot.work, 0, kBytes + real::kSlackBytes));
  std::fill_n(slot.host_frame, kPixels, 1.0f);
  slot.host_result[0] = 0;
  for (cudaEvent_t* event : {&slot.uploaded, &slot.filtered, &slot.downloaded}) {
    CHECK(cudaEventCreateWithFlags(event, cudaEventDisableTiming));
  }
  return slot;
}

void free_slot(const Slot& slot) {
  for (cudaEvent_t event : {slot.uploaded, slot.filtered, slot.downloaded}) CHECK(cudaEventDestroy(event));
  for (float* buffer : {slot.frame, slot.work}) CHECK(cudaFree(buffer));
  for (float* buffer : {slot.host_frame, slot.host_result}) CHECK(cudaFreeHost(buffer));
}

void upload(const Slot& slot, const Streams& streams) {
  CHECK(cudaMemcpyAsync(slot.frame, slot.host_frame, kBytes, cudaMemcpyHostToDevice, streams.upload));
  CHECK(cudaEventRecord(slot.uploaded, streams.upload));
}

void filter(const Slot& slot, float* result, const Streams& streams) {
  constexpr int kCount = kPixels / 4;
  CHECK(cudaStreamWaitEvent(streams.compute, slot.uploaded));
  for (int pass = 0; pass < kPasses; ++pass) {
    blend<<<kCount / kThreads, kThreads, 0, streams.compute>>>(
        reinterpret_cast<float4*>(result), reinterpret_cast<const float4*>(slot.frame), 0.1f, kCount);
  }
  CHECK(cudaGetLastError());
  CHECK(cudaEventRecord(slot.filtered, streams.compute));
}

void download(const Slot& slot, const float* result, const Streams& streams) {
  CHECK(cudaStreamWaitEvent(streams.download, slot.filtered));
  CHECK(cudaMemcpyAsync(slot.host_result, result, kBytes, cudaMemcpyDeviceToHost, streams.download));
  CHECK(cudaEventRecord(slot.downloaded, streams.download));
}

int main() {
  real::Run run("stream_pipeline");
  Streams streams;
  for (cudaStream_t* stream : {&streams.upload, &streams.compute, &streams.download}) {
    CHECK(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
  }
  Slot slots[kSlots];
  for (Slot& slot : slots) slot = make_slot();
  CHECK(cudaDeviceSynchronize());

  double checksum = 0;
  for (int step = 0; step < run.steps(); ++step) {
    run.begin_step();
    nvtxRangePushA("frame");
    const Slot& slot = slots[step % kSlots];
    CHECK(cudaEventSynchronize(slot.downloaded));
    checksum += slot.host_result[0];
    float* result = run.view(slot.work);
    upload(slot, streams);
    run.mid_step();
    filter(slot, result, streams);
    download(slot, result, streams);
    nvtxRangePop();
    run.end_step();
  }
  CHECK(cudaDeviceSynchronize());
  std::printf("result: checksum %.17g\n", checksum);

  for (const Slot& slot : slots) free_slot(slot);
  for (cudaStream_t stream : {streams.upload, streams.compute, streams.download})
    CHECK(cudaStreamDestroy(stream));
  run.finish();
}
