// Prints what each call returns, around launches that are refused and after a kernel has faulted.
#include "timed_gpu.h"

int main() {
  TimedGpu gpu;
  CUstream stream = TimedGpu::new_stream();
  gpu.spin_often();
  for (int round = 0; round < 20; ++round) {
    errno = EDOM;
    const CUresult empty_grid = gpu.spin(0);
    const CUresult no_config = DRIVER(cuLaunchKernelEx)(nullptr, gpu.kernel, nullptr, nullptr);
    const CUresult good = gpu.spin(30 + round);
    std::printf("%d %d %d %d\n", empty_grid, no_config, good, errno);
  }
  gpu.load(
      ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry work(.param .u64 data) {"
      " .reg .u64 at; ld.param.u64 at, [data]; st.global.u32 [at], 1; ret; }");
  gpu.run_steps(10);
  std::printf("%d\n", gpu.launch_on(8));
  usleep(300'000);
  for (unsigned launch = 2; launch < 8; ++launch) std::printf("%d\n", gpu.spin(launch, stream));
  std::printf("%d\n", Gpu::wait());
  std::printf("%d\n", gpu.spin(9));
}
