// Times the ring, the collector and the analysis on one core, with no GPU, and leaves a trace.
//   bench_pipeline MILLION_EVENTS TRACE [LAUNCHES_IN_STEP DISTINCT_KERNELS [requests]]
#include <fcntl.h>
#include <sys/mman.h>

#include <cstdio>
#include <random>

#include "agent/recorder/ring_writer.h"
#include "collector/analysis/analysis.h"
#include "collector/ingest/traced_process.h"
#include "collector/trace/trace_writer.h"

namespace coldtrace {
namespace {

struct Model {
  uint32_t launches = 150;  // in a step
  uint32_t kernels = 40;
  bool has_requests = false;
};

// A model's steps: launches with jittery times, and a wait.
class Workload {
 public:
  Workload(ring::Region& region, Model model)
      : model_(model),
        calls_(region, agent::RingWriter::claim(region, 1)),
        device_(region, agent::RingWriter::claim(region, 2)) {}

  // Writes the next launch, and the wait if that ends a step. Returns the number of events.
  uint64_t launch() {
    const uint32_t index = launched_ % model_.kernels;
    ring::LaunchRecord launch{
        next_call(ring::CallClass::Launch, 4000), {1 + index, 1, 1}, {128, 1, 1}, 0, index};
    launch.call.header = {offsetof(ring::LaunchRecord, pointers), ring::RecordType::Launch,
                          ring::kArgumentsChecked};
    launch.call.subject = 10 + index;
    calls_.write(&launch, launch.call.header.size);
    const uint64_t start = time_ + jitter();
    const ring::DeviceOpRecord kernel{{sizeof kernel, ring::RecordType::DeviceOp, 0},
                                      ring::DeviceOpKind::Kernel,
                                      start,
                                      start + 2000 + jitter(),
                                      correlation_,
                                      launch.call.subject};
    device_.write(&kernel, sizeof kernel);
    launched_ = (launched_ + 1) % model_.launches;
    if (launched_ != 0) return 2;
    const ring::CallRecord wait = next_call(ring::CallClass::Sync, random_() % 5000 == 0 ? 5'000'000 : 6000);
    calls_.write(&wait, sizeof wait);
    return 3;
  }

  Nanos time() const { return static_cast<Nanos>(time_); }

 private:
  uint64_t jitter() { return random_() % 1000; }

  ring::CallRecord next_call(ring::CallClass call_class, uint64_t length) {
    const uint64_t start = time_ + 2000 + jitter();
    time_ = start + length + jitter();
    return {{sizeof(ring::CallRecord), ring::RecordType::Call, 0},
            static_cast<uint32_t>(call_class),
            start,
            time_,
            ++correlation_,
            0,
            call_class};
  }

  Model model_;
  uint32_t launched_ = 0;
  agent::RingWriter calls_;
  agent::RingWriter device_;
  std::minstd_rand random_;
  uint64_t time_ = kSecond;
  uint32_t correlation_ = 0;
};

// Each step gets a range, and ends a request that began with the step before.
class Annotator {
 public:
  // Returns the number of events that it has added.
  uint64_t annotate(Batch& batch) {
    constexpr NameId kStep = 1'000'000;
    constexpr NameId kRequest = kStep + 1;
    batch.definitions.names.insert({{kStep, "step"}, {kRequest, "request #"}});
    for (const Call& call : batch.calls) {
      if (call.kind != CallKind::Sync) continue;
      batch.spans.push_back({ends_[1], call.end, call.thread, SpanKind::Range, kStep});
      batch.spans.push_back({ends_[0], call.end, call.thread, SpanKind::Range, kRequest, Span::kAnyThread});
      batch.spans.back().text = "request " + std::to_string(++count_);
      ends_ = {ends_[1], call.end};
    }
    return batch.spans.size();
  }

 private:
  std::array<Nanos, 2> ends_{kSecond, kSecond};
  uint64_t count_ = 0;
};

void run(uint64_t wanted, const char* path, Model model) {
  auto* region = static_cast<ring::Region*>(mmap(nullptr, sizeof(ring::Region), PROT_READ | PROT_WRITE,
                                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0));
  agent::format_region(*region);
  Workload workload(*region, model);
  Symbolizer symbolizer;
  TracedProcess process({std::unique_ptr<ring::Region, Unmap>(region)}, symbolizer, ReadUntil::Goodbye);
  const Descriptor file(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600));
  trace::TraceWriter writer(file.get(), UINT64_MAX);
  Analysis analysis;

  std::map<std::string, Nanos> spent;
  Nanos last = monotonic_now();
  const auto book = [&](const char* stage) {
    const Nanos now = monotonic_now();
    spent[stage] += now - std::exchange(last, now);
  };
  Annotator annotator;
  uint64_t ranges = 0;
  uint64_t events = 0;
  while (!process.done()) {
    for (int launch = 0; launch < 5000 && events < wanted; ++launch) events += workload.launch();
    region->header.exited = events >= wanted ? 1 : 0;
    book("ring");
    std::optional<Batch> batch = process.poll();
    book("ingest");
    if (!batch) continue;
    batch->complete_until = workload.time();
    if (model.has_requests) ranges += annotator.annotate(*batch);
    writer.write(*batch);
    book("file");
    analysis.consume(std::move(*batch));
    book("analysis");
  }
  writer.finish();
  const Report report = analysis.finish();
  book("analysis");
  for (const auto& [stage, time] : spent)
    std::printf("%s=%f\n", stage.c_str(), static_cast<double>(time) / static_cast<double>(events));
  std::printf("lost=%lu\n", events + ranges - report.processes.at(0).events);
}

}  // namespace
}  // namespace coldtrace

int main(int argc, char** argv) {
  if (argc != 3 && argc != 5 && argc != 6) return 2;
  coldtrace::Model model;
  if (argc >= 5)
    model = {static_cast<uint32_t>(std::stoul(argv[3])), static_cast<uint32_t>(std::stoul(argv[4])),
             argc == 6};
  coldtrace::run(std::stoull(argv[1]) * 1'000'000, argv[2], model);
}
