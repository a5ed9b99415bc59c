// Uses NVTX before CUDA starts, in every form, and with more names than can be kept.
#include <nvtx3/nvToolsExt.h>

#include <string>

#include "gpu.h"

nvtxEventAttributes_t named(nvtxDomainHandle_t domain, const char* name) {
  nvtxEventAttributes_t event{
      .version = NVTX_VERSION, .size = sizeof event, .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
  event.message.registered = nvtxDomainRegisterStringA(domain, name);
  return event;
}

int main() {
  nvtxRangePop();
  REQUIRE(nvtxRangePushA("start-up") == NVTX_NO_PUSH_POP_TRACKING);
  const Gpu gpu;
  nvtxRangePop();

  nvtxDomainHandle_t library = nvtxDomainCreateA("cuBLAS");
  const nvtxEventAttributes_t inner = named(library, "gemm");
  const nvtxRangeId_t range = nvtxRangeStartW(L"wide");
  nvtxDomainRangePushEx(library, &inner);
  REQUIRE(gpu.launch_on(gpu.memory) == CUDA_SUCCESS);
  nvtxDomainRangePop(library);
  nvtxRangeEnd(range);

  nvtxDomainHandle_t own = nvtxDomainCreateA("server");
  const nvtxEventAttributes_t request = named(own, "request");
  nvtxDomainRangePushEx(own, &request);
  REQUIRE(Gpu::wait() == CUDA_SUCCESS);
  nvtxDomainRangePop(own);

  nvtxRangePushA("for ever");
  for (int depth = 0; depth < 100; ++depth) nvtxRangePushA(nullptr);
  for (int depth = 0; depth < 100; ++depth) nvtxRangePop();
  for (int step = 0; step < 10000; ++step) {
    nvtxRangePushA(("step " + std::to_string(step)).c_str());
    nvtxRangePop();
  }
  for (int name = 0; name < 4096; ++name) {
    nvtxRangePushA(std::string{static_cast<char>('a' + name % 26), static_cast<char>('a' + name / 26 % 26),
                               static_cast<char>('a' + name / 676)}
                       .c_str());
    nvtxRangePop();
  }
  for (int flood = 0; flood < 2'000'000; ++flood) {
    nvtxRangePushA("start-up");
    nvtxRangePop();
  }
  nvtxMarkA("ready");
  gpu.run_steps(1);
}
