// Starts a CUPTI profiler of its own, which must then see every kernel: profiles_itself first|later|dlsym
#include <cupti.h>

#include <atomic>
#include <cstring>
#include <string_view>

#include "gpu.h"

namespace {

std::atomic<int> kernels;

void CUPTIAPI give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *size = 1U << 20;
  *buffer = static_cast<uint8_t*>(std::malloc(*size));
  std::memset(*buffer, 0xa5, *size);
  *most_records = 0;
}

void CUPTIAPI take_buffer(CUcontext /*unused*/, uint32_t /*unused*/, uint8_t* buffer, size_t /*unused*/,
                          size_t used) {
  for (CUpti_Activity* record = nullptr;
       cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
    REQUIRE(record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    ++kernels;
  }
  std::free(buffer);  // Fatal if it is one of the agent's.
}

void start_profiler(bool by_look_up) {
  auto* subscribe = &cuptiSubscribe;
  if (by_look_up)
    subscribe =
        reinterpret_cast<decltype(subscribe)>(dlsym(dlopen("libcupti.so.13", RTLD_NOW), "cuptiSubscribe"));
  CUpti_SubscriberHandle subscriber = nullptr;
  REQUIRE(subscribe(
              &subscriber, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr) ==
          CUPTI_SUCCESS);
  REQUIRE(cuptiActivityRegisterCallbacks(give_buffer, take_buffer) == CUPTI_SUCCESS);
  REQUIRE(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string_view when = argv[1];
  if (when == "first") start_profiler(false);
  const Gpu gpu;
  gpu.run_steps(100);
  if (when != "first") start_profiler(when == "dlsym");
  gpu.run_steps(200);
  REQUIRE(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) == CUPTI_SUCCESS);
  REQUIRE(kernels == (when == "first" ? 300 : 200));
}
