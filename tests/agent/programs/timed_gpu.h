// Kernels that take a known time, or that wait for each other, for the hazards of sampled device times.
#pragma once

#include <string>

#include "gpu.h"

// It runs for a microsecond for each block of its grid.
constexpr const char* kSpinCode = R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry work(.param .u64 data) {
  .reg .u64 end, time; .reg .u32 blocks; .reg .pred more;
  mov.u32 blocks, %nctaid.x; mov.u64 end, %globaltimer; mad.wide.u32 end, blocks, 1000, end;
AGAIN: mov.u64 time, %globaltimer; setp.lt.u64 more, time, end; @more bra AGAIN;
  ret;
})";

struct TimedGpu : Gpu {
  TimedGpu() { load(kSpinCode); }

  CUresult spin(unsigned microseconds, CUstream stream = nullptr) const {
    CUdeviceptr address = memory;
    void* argument = &address;
    return DRIVER(cuLaunchKernel)(kernel, microseconds, 1, 1, 1, 1, 1, 0, stream, &argument, nullptr);
  }

  // It ends with samples still unread.
  void spin_often(CUstream stream = nullptr) const {
    for (unsigned launch = 1; launch <= 2000; ++launch) {
      REQUIRE(spin(10 + launch % 7, stream) == CUDA_SUCCESS);
      if (launch % 300 == 0) REQUIRE(DRIVER(cuStreamSynchronize)(stream) == CUDA_SUCCESS);
    }
  }

  static CUstream new_stream() {
    CUstream stream = nullptr;
    REQUIRE(DRIVER(cuStreamCreate)(&stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS);
    return stream;
  }
};

// The first kernel ends only once the second has begun, or else after 2 ms, and counts a miss.
struct Rendezvous {
  CUfunction first = nullptr;
  CUfunction second = nullptr;
  CUdeviceptr words = 0;
  uint32_t round = 0;

  Rendezvous(const Gpu& gpu, bool is_dependent) : words(gpu.memory) {
    const std::string code = std::string(".version 7.8\n.target ") + (is_dependent ? "sm_90" : "sm_75") + R"(
.address_size 64
.visible .entry second(.param .u64 data, .param .u32 round) {
  .reg .u64 at; .reg .u32 own;
  ld.param.u64 at, [data]; ld.param.u32 own, [round]; st.volatile.global.u32 [at], own;
  ret;
}
.visible .entry first(.param .u64 data, .param .u32 round) {
  .reg .u64 at, end, time; .reg .u32 own, seen; .reg .pred met, more;
  ld.param.u64 at, [data]; ld.param.u32 own, [round]; mov.u64 end, %globaltimer; add.u64 end, end, 2000000;
)" + (is_dependent ? "griddepcontrol.launch_dependents;" : "") +
                             R"(
AGAIN: ld.volatile.global.u32 seen, [at]; setp.eq.u32 met, seen, own; @met ret;
  mov.u64 time, %globaltimer; setp.lt.u64 more, time, end; @more bra AGAIN;
  red.global.add.u32 [at+4], 1;
  ret;
})";
    CUmodule module = nullptr;
    REQUIRE(DRIVER(cuModuleLoadData)(&module, code.c_str()) == CUDA_SUCCESS);
    REQUIRE(DRIVER(cuModuleGetFunction)(&first, module, "first") == CUDA_SUCCESS);
    REQUIRE(DRIVER(cuModuleGetFunction)(&second, module, "second") == CUDA_SUCCESS);
    reset();
  }

  void launch_first(CUstream stream) {
    void* arguments[] = {&words, &round};
    REQUIRE(DRIVER(cuLaunchKernel)(first, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr) == CUDA_SUCCESS);
  }

  void launch_second(CUstream stream, bool is_dependent) {
    void* arguments[] = {&words, &round};
    CUlaunchAttribute overlap{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
    overlap.value.programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, stream, &overlap, is_dependent ? 1U : 0U};
    REQUIRE(DRIVER(cuLaunchKernelEx)(&config, second, arguments, nullptr) == CUDA_SUCCESS);
  }

  void meet(CUstream of_first, CUstream of_second, bool is_dependent) {
    ++round;
    launch_first(of_first);
    launch_second(of_second, is_dependent);
    for (CUstream stream : {of_first, of_second})
      REQUIRE(DRIVER(cuStreamSynchronize)(stream) == CUDA_SUCCESS);
  }

  void reset() const {
    REQUIRE(DRIVER(cuMemsetD8)(words, 0, 8) == CUDA_SUCCESS && Gpu::wait() == CUDA_SUCCESS);
  }
  void print_misses() const {
    uint32_t misses = 0;
    REQUIRE(DRIVER(cuMemcpy)(reinterpret_cast<CUdeviceptr>(&misses), words + 4, 4) == CUDA_SUCCESS);
    std::printf("misses=%u\n", misses);
  }
};
