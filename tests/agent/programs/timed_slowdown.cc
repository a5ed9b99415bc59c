// A loop whose kernel takes 300 µs, and later four times as long, with the same grid and arguments.
#include "timed_gpu.h"

namespace {

// For each block of its grid it runs for a microsecond, and for as many more as the byte at `data` says.
constexpr const char* kCode = R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry work(.param .u64 data) {
  .reg .u64 at, end, time; .reg .u32 blocks, extra; .reg .pred more;
  ld.param.u64 at, [data]; ld.global.u8 extra, [at];
  mov.u32 blocks, %nctaid.x; mad.lo.u32 blocks, blocks, extra, blocks;
  mov.u64 end, %globaltimer; mad.wide.u32 end, blocks, 1000, end;
AGAIN: mov.u64 time, %globaltimer; setp.lt.u64 more, time, end; @more bra AGAIN;
  ret;
})";

}  // namespace

int main() {
  TimedGpu gpu;
  gpu.load(kCode);
  for (const unsigned char extra : {0, 3}) {
    REQUIRE(DRIVER(cuMemsetD8)(gpu.memory, extra, 1) == CUDA_SUCCESS);
    for (int step = 0; step < 3000; ++step)
      REQUIRE(gpu.spin(300) == CUDA_SUCCESS && Gpu::wait() == CUDA_SUCCESS);
  }
}
