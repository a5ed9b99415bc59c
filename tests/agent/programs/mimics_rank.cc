// One of two ranks that make NCCL's NVTX calls: mimics_rank RANK STEPS ENDING
// The ranks do not really meet. After its steps, each does what its ending says:
//   waits      calls one more all-reduce, and waits for it for ever
//   gathers    the same with an all-gather
//   blocks     waits for ever on the host
//   saves      writes a file for ever
//   exits      prints what a collective has cost it
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>

#include <array>
#include <string>

#include "gpu.h"
#include "own_timings.h"

#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>

namespace {

constexpr uint64_t kWorld = 0xfeedfacecafebeef;

class Function {
 public:
  explicit Function(const char* name) {
    event_.message.registered = nvtxDomainRegisterStringA(domain_, name);
  }

  // NCCL's own calls are in a library, and so are not the program's place.
  template <size_t Words>
  [[gnu::always_inline]] void call(const std::array<uint64_t, Words>& payload) {
    const nvtxPayloadData_t data{1 << 24, sizeof payload, &payload};
    event_.payload.ullValue = reinterpret_cast<uintptr_t>(&data);
    nvtxDomainRangePushEx(domain_, &event_);
    nvtxDomainRangePop(domain_);
  }

 private:
  nvtxDomainHandle_t domain_ = nvtxDomainCreateA("NCCL");
  nvtxEventAttributes_t event_{.version = NVTX_VERSION,
                               .size = sizeof event_,
                               .payloadType = static_cast<int32_t>(NVTX_PAYLOAD_TYPE_EXT),
                               .reserved0 = 1,
                               .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
};

[[gnu::noinline]] void wait_for_batch() { REQUIRE(pause() == 0); }

[[noreturn]] void save() {
  const int file = open("/dev/null", O_WRONLY);
  for (const std::string piece(100'000, 'x');; usleep(100'000))
    REQUIRE(write(file, piece.data(), piece.size()) > 0);
}

}  // namespace

int main(int argc, char** argv) {
  REQUIRE(argc == 4);
  const std::string ending = argv[3];
  const int steps = std::stoi(argv[2]);
  const Gpu gpu;
  Function all_reduce("ncclAllReduce");
  Function("ncclCommInitRank").call<3>({kWorld, std::stoull(argv[1]) << 32 | 2, 0});
  int64_t in_collectives = 0;
  for (int step = 0; step < steps; ++step) {
    const int64_t start = now_ns();
    all_reduce.call<3>({kWorld, 4096, 0});
    in_collectives += now_ns() - start;
    gpu.run_steps(1);
    spin_until(start + 20'000);
  }
  if (ending == "exits") return std::printf("collective_ns=%ld\n", in_collectives / steps) < 0 ? 1 : 0;
  std::puts("paused");
  std::fflush(stdout);
  if (ending == "blocks") wait_for_batch();
  if (ending == "saves") save();
  ending == "gathers" ? Function("ncclAllGather").call<2>({kWorld, 512})
                      : all_reduce.call<3>({kWorld, 4096, 0});
  REQUIRE(setenv("STANDIN_HANG", "1", 1) == 0);
  gpu.run_steps(1);
}
#else
int main() { return 77; }
#endif
