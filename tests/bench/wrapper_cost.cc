// What the agent adds to a launch, in microseconds. Bursts through its wrapper alternate with bursts
// straight into the driver, within one process: processes differ by more than the wrapper costs.
#include <chrono>
#include <numeric>
#include <vector>

#include "tests/agent/programs/gpu.h"
#include "tests/bench/alternating.h"

namespace {

using Launch = decltype(&cuLaunchKernel);

struct Arguments {
  void** list = nullptr;
  void** extra = nullptr;
  uint64_t* changing = nullptr;  // a word that goes through `mask` + 1 values
  uint64_t mask = 0;
};

double time_burst(Launch launch, CUfunction kernel, const Arguments& arguments) {
  constexpr int kBurst = 100;
  const auto start = std::chrono::steady_clock::now();
  for (int index = 0; index < kBurst; ++index) {
    *arguments.changing = (*arguments.changing + 1) & arguments.mask;
    launch(kernel, 1, 1, 1, 32, 1, 1, 0, nullptr, arguments.list, arguments.extra);
  }
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  REQUIRE(Gpu::wait() == CUDA_SUCCESS);
  return time.count() / kBurst;
}

void measure(const char* name, const Gpu& gpu, void* entry, const Arguments& arguments) {
  const auto direct = reinterpret_cast<Launch>(entry);
  const auto burst = [&](bool is_wrapped) {
    return time_burst(is_wrapped ? DRIVER(cuLaunchKernel) : direct, gpu.kernel, arguments);
  };
  std::printf("%s=%f\n", name, added_by_wrapper(burst));
}

}  // namespace

int main() {
  Gpu gpu;
  auto* unhooked_dlsym =
      reinterpret_cast<decltype(&dlsym)>(dlvsym(dlopen("libc.so.6", RTLD_NOW), "dlsym", "GLIBC_2.34"));
  auto* find = reinterpret_cast<decltype(&cuGetProcAddress)>(
      unhooked_dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2"));
  void* direct = nullptr;
  REQUIRE(find("cuLaunchKernel", &direct, 12000, 0, nullptr) == CUDA_SUCCESS);

  std::vector<uint64_t> words(215);
  std::iota(words.begin(), words.end(), 0);
  words[0] = gpu.memory;
  words[1] = gpu.memory + 16;
  std::vector<void*> arguments = {words.data(), &words[1], &words[2]};
  gpu.load(PTX(".param .u64 out, .param .u64 in, .param .u64 count"));
  measure("three arguments", gpu, direct, {arguments.data(), nullptr, &words[100]});

  // As cuBLAS passes it.
  size_t size = words.size() * sizeof words[0];
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, words.data(), CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  gpu.load(PTX(".param .align 8 .b8 all[1720]"));
  measure("one 1,720-byte argument", gpu, direct, {nullptr, extra, &words[100]});
  measure("the same, with two sizes in turn", gpu, direct, {nullptr, extra, &words[100], 1});
  measure("the same, with a number that never repeats", gpu, direct,
          {nullptr, extra, &words[100], UINT64_MAX});
}
