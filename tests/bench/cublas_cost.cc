// What the agent adds to cuBLAS's own launches, in microseconds. cuBLAS is given entry points that lead
// either through the agent's wrappers or past them, and bursts of each alternate.
#include <chrono>
#include <functional>
#include <string_view>

#include "tests/agent/programs/gpu.h"
#include "tests/bench/alternating.h"

namespace {

bool through_wrapper = true;
bool switch_was_used = false;
decltype(&cuGetProcAddress) wrapped_find;
decltype(&cuGetProcAddress) direct_find;

decltype(&dlsym) unhooked_dlsym() {
  return reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34"));
}

// One for each of the default stream's two meanings.
template <typename Function, bool PerThread>
struct Switch;

template <typename... Args, bool PerThread>
struct Switch<CUresult(Args...), PerThread> {
  static inline void* ways[2];
  static CUresult call(Args... args) {
    switch_was_used = true;
    return reinterpret_cast<CUresult (*)(Args...)>(ways[through_wrapper])(args...);
  }

  static void* install(void* direct, void* wrapped) {
    ways[0] = direct;
    ways[1] = wrapped;
    return reinterpret_cast<void*>(call);
  }
};

template <bool PerThread>
void* switched(std::string_view name, void* direct, void* wrapped) {
  if (name.ends_with("_ptsz")) return switched<true>(name.substr(0, name.size() - 5), direct, wrapped);
  if (name == "cuLaunchKernel") return Switch<decltype(cuLaunchKernel), PerThread>::install(direct, wrapped);
  return name == "cuLaunchKernelEx" ? Switch<decltype(cuLaunchKernelEx), PerThread>::install(direct, wrapped)
                                    : wrapped;
}

CUresult find_switched(const char* name, void** address, int version, cuuint64_t flags,
                       CUdriverProcAddressQueryResult* status) {
  void* direct = nullptr;
  direct_find(name, &direct, version, flags, nullptr);
  const CUresult result = wrapped_find(name, address, version, flags, status);
  *address = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? switched<true>(name, direct, *address)
                                                                    : switched<false>(name, direct, *address);
  if (std::string_view(name) == "cuGetProcAddress" && version >= 12000)
    *address = reinterpret_cast<void*>(find_switched);
  return result;
}

CUresult find_switched_without_status(const char* name, void** address, int version, cuuint64_t flags) {
  return find_switched(name, address, version, flags, nullptr);
}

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

// Comes before the agent's own.
extern "C" void* dlsym(void* handle, const char* name) noexcept {
  void* found = reinterpret_cast<decltype(&dlsym)>(unhooked_dlsym()(RTLD_NEXT, "dlsym"))(handle, name);
  const std::string_view wanted = name;
  if (found == nullptr || !wanted.starts_with("cu")) return found;
  if (wanted == "cuGetProcAddress") return reinterpret_cast<void*>(find_switched_without_status);
  if (wanted != "cuGetProcAddress_v2") return switched<false>(wanted, unhooked_dlsym()(handle, name), found);
  wrapped_find = reinterpret_cast<decltype(wrapped_find)>(found);
  direct_find = reinterpret_cast<decltype(direct_find)>(unhooked_dlsym()(handle, name));
  return reinterpret_cast<void*>(find_switched);
}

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
