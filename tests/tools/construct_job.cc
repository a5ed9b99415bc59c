// Writes the traces of a job that never ran, one file for each rank, with eight ranks to a host.
//   construct_job FOLDER RANKS STEPS LATE_RANK LATE_US SCATTER_US
// The late rank works for that much longer on the host in each step. The ends of a collective scatter among
// the ranks, and each host's clock is off by up to 2 s, and drifts.
#include <fcntl.h>
#include <unistd.h>

#include <iostream>

#include "collector/trace/trace_writer.h"
#include "common/hash.h"

namespace coldtrace {
namespace {

constexpr uint32_t kRanksOnHost = 8;
constexpr uint32_t kKernels = 20;
constexpr Nanos kHostWork = 4 * kMillisecond;
constexpr Nanos kKernel = 500 * kMicrosecond;
constexpr Nanos kLaunch = 10 * kMicrosecond;
constexpr Nanos kTransfer = 2 * kMillisecond;
constexpr Nanos kStart = 1000 * kSecond;
constexpr uint64_t kCommunicator = 0xc0ffee;
enum Name : NameId { kLaunchApi = 1, kWaitApi, kAllReduce, kInit, kNcclKernel, kFirstKernel };

struct Shape {
  uint32_t ranks = 0;
  uint32_t steps = 0;
  uint32_t late_rank = 0;
  Nanos lateness = 0;
  Nanos scatter = 0;
};

class Rank {
 public:
  Rank(const Shape& shape, uint32_t rank)
      : shape_(shape), rank_(rank), batch_{.process = rank + uint64_t{1}} {}

  void write(trace::TraceWriter& writer) {
    describe();
    for (uint32_t step = 0; step < shape_.steps; ++step) {
      add_step(step);
      if (step % 10 != 9 && step + 1 != shape_.steps) continue;
      batch_.complete_until = on_own_clock(now_);
      batch_.status.emitted += batch_.size();
      if (step + 1 == shape_.steps) batch_.status.state = ProcessState::Exited;
      writer.write(batch_);
      batch_ = {.process = batch_.process, .status = batch_.status};
    }
    writer.finish();
  }

 private:
  Nanos on_own_clock(Nanos time) const {
    const uint64_t host = mix(rank_ / kRanksOnHost);
    return time + static_cast<Nanos>(host % (2 * kSecond)) +
           (time - kStart) * static_cast<Nanos>(host % 100) / 1'000'000;
  }
  Nanos noise(uint32_t step, Nanos most) const {
    return static_cast<Nanos>(mix(mix(uint64_t{step} << 32 | rank_) + most) %
                              static_cast<uint64_t>(most + 1));
  }

  void describe() {
    constexpr Nanos kDate = 1'700'000'000 * kSecond;
    batch_.info = {1000 + rank_,
                   on_own_clock(kStart),
                   kDate + on_own_clock(kStart),
                   "full",
                   {{0, "Constructed GPU", 9, 0}}};
    batch_.info->facts = {{"program", "constructed"},
                          {"host", "host" + std::to_string(rank_ / kRanksOnHost)},
                          {"SLURM_JOB_ID", "constructed"},
                          {"SLURM_PROCID", std::to_string(rank_)},
                          {"SLURM_STEP_NUM_TASKS", std::to_string(shape_.ranks)}};
    batch_.definitions.names = {{kLaunchApi, "cuLaunchKernel"},
                                {kWaitApi, "cudaStreamSynchronize"},
                                {kAllReduce, "ncclAllReduce"},
                                {kInit, "ncclCommInitRank"},
                                {kNcclKernel, "ncclDevKernel_AllReduce"}};
    for (uint32_t kernel = 0; kernel < kKernels; ++kernel)
      batch_.definitions.names[kFirstKernel + kernel] = "layer" + std::to_string(kernel);
    batch_.definitions.sites = {{1, {"train", "constructed.py", 10}},
                                {2, {"log_samples", "constructed.py", 20}}};
    batch_.spans.push_back({on_own_clock(now_), on_own_clock(now_), 1, SpanKind::Communicator, kInit, 0,
                            kCommunicator, uint64_t{shape_.ranks} << 32 | rank_});
  }

  void work(Nanos time, StackId stack) {
    const Nanos middle = on_own_clock(now_ + time / 2);
    batch_.host_samples.push_back(HostSample::of(
        middle, middle, 1, host_sample::StackSample{stack, 0, static_cast<int64_t>(SampleTrigger::Steady)}));
    now_ += time;
  }

  void launch(NameId kernel, Nanos start, Nanos end) {
    batch_.calls.push_back({on_own_clock(now_), on_own_clock(now_ + kLaunch), 1, ++correlation_, kLaunchApi,
                            CallKind::Launch, 0, 0, kernel});
    batch_.device_ops.push_back(
        {on_own_clock(start), on_own_clock(end), correlation_, DeviceOpKind::Kernel, kernel});
    now_ += kLaunch;
  }

  void add_step(uint32_t step) {
    constexpr Nanos kJitter = 100 * kMicrosecond;
    const Nanos until_last =
        kHostWork + kJitter + shape_.scatter + shape_.lateness + kLaunch + kKernels * kKernel;
    const Nanos ends_at = kStart + (step + 1) * (until_last + kTransfer);
    const Nanos extra = rank_ == shape_.late_rank ? shape_.lateness : 0;
    // The samples of a gap are as many as its work is long.
    work(kHostWork + extra + noise(step, kJitter), noise(step, kHostWork + extra) < extra ? 2 : 1);
    Nanos free_at = now_ + kLaunch;
    for (uint32_t kernel = 0; kernel < kKernels; ++kernel, free_at += kKernel)
      launch(kFirstKernel + kernel, free_at, free_at + kKernel);
    batch_.spans.push_back({on_own_clock(now_), on_own_clock(now_ + kLaunch), 1, SpanKind::Collective,
                            kAllReduce, 0, kCommunicator, 64U << 20, "", step + uint64_t{1}, 1});
    const Nanos end = ends_at + noise(step, shape_.scatter);
    launch(kNcclKernel, free_at, end);
    batch_.calls.push_back(
        {on_own_clock(now_), on_own_clock(end), 1, ++correlation_, kWaitApi, CallKind::Sync});
    now_ = end;
  }

  const Shape& shape_;
  uint32_t rank_;
  Batch batch_;
  Nanos now_ = kStart;
  uint32_t correlation_ = 0;
};

}  // namespace
}  // namespace coldtrace

int main(int argc, char** argv) try {
  using namespace coldtrace;
  if (argc != 7) return 2;
  const auto number = [argv](int index) { return static_cast<uint32_t>(std::stoul(argv[index])); };
  const Shape shape{number(2), number(3), number(4), number(5) * kMicrosecond, number(6) * kMicrosecond};
  for (uint32_t rank = 0; rank < shape.ranks; ++rank) {
    const int file = open((argv[1] + ("/rank" + std::to_string(rank)) + ".ctrace").c_str(),
                          O_WRONLY | O_CREAT | O_TRUNC, 0600);
    trace::TraceWriter writer(file, UINT64_MAX);
    Rank(shape, rank).write(writer);
    close(file);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
