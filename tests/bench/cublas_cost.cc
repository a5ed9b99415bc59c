// What the agent adds to cuBLAS's own launches, in microseconds.
#include <chrono>
#include <functional>

#include "tests/agent/programs/gpu.h"
#include "tests/bench/alternating.h"
#include "tests/bench/launch_switch.h"

namespace {

double time_burst(bool wrapped, const std::function<void(int)>& multiply) {
  constexpr int kBurst = 48;
  through_wrapper = wrapped;
  const auto start = std::chrono::steady_clock::now();
  for (int index = 0; index < kBurst; ++index) multiply(index);
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  REQUIRE(Gpu::wait() == CUDA_SUCCESS);
  return time.count() / kBurst;
}

void measure(const char* name, const std::function<void(int)>& multiply) {
  const double added = added_by_wrapper([&](bool is_wrapped) { return time_burst(is_wrapped, multiply); });
  REQUIRE(switch_was_used);
  std::printf("%s=%f\n", name, added);
}

}  // namespace

int main() {
  const Gpu gpu;
  void* cublas = dlopen("libcublas.so.13", RTLD_NOW);
  if (cublas == nullptr) cublas = dlopen("libcublas.so.12", RTLD_NOW);
  REQUIRE(cublas != nullptr);
  void* handle = nullptr;
  REQUIRE(reinterpret_cast<int (*)(void**)>(dlsym(cublas, "cublasCreate_v2"))(&handle) == 0);
  const auto gemm =
      reinterpret_cast<int (*)(void*, int, int, int, int, int, const float*, CUdeviceptr, int, int,
                               CUdeviceptr, int, int, const float*, CUdeviceptr, int, int, int, int)>(
          dlsym(cublas, "cublasGemmEx"));
  constexpr size_t kMatrixBytes = 1U << 20;
  CUdeviceptr matrices = 0;
  REQUIRE(DRIVER(cuMemAlloc)(&matrices, 12 * kMatrixBytes) == CUDA_SUCCESS);

  // Four sets of operands take turns, as the layers of a model do.
  const auto multiply = [&](int turn, int depth) {
    constexpr int kBfloat16 = 14;
    constexpr int kComputeInFloat = 68;
    constexpr int kSide = 256;
    const float one = 1;
    const float zero = 0;
    const CUdeviceptr left = matrices + 3 * kMatrixBytes * (turn % 4);
    REQUIRE(gemm(handle, 0, 0, kSide, kSide, depth, &one, left, kBfloat16, kSide, left + kMatrixBytes,
                 kBfloat16, depth, &zero, left + 2 * kMatrixBytes, kBfloat16, kSide, kComputeInFloat,
                 -1) == 0);
  };
  measure("cuBLAS, one size", [&](int turn) { multiply(turn, 256); });
  measure("cuBLAS, two sizes in turn", [&](int turn) { multiply(turn, 256 + 64 * (turn % 2)); });
  measure("cuBLAS, twelve sizes in turn", [&](int turn) { multiply(turn, 256 + 8 * (turn % 12)); });
}
