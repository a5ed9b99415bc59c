// Rewrites a job's trace as if each rank had been recorded on a host of its own, with a clock of its own.
//   split_hosts TRACE FOLDER OFFSET_MS DRIFT_PPM
// Both amounts are multiplied by the rank.
#include <fcntl.h>

#include <iostream>

#include "collector/trace/trace_reader.h"
#include "collector/trace/trace_writer.h"

namespace coldtrace {
namespace {

struct Host {
  std::string name;
  Nanos origin = 0;
  Nanos offset = 0;
  double drift = 0;
  std::optional<trace::TraceWriter> writer;

  void move(Nanos& time) const {
    if (time != 0) time += offset + static_cast<Nanos>(static_cast<double>(time - origin) * drift);
  }

  void move(Batch& batch) const {
    const auto move_all = [this](auto& events) {
      for (auto& event : events) {
        move(event.start);
        move(event.end);
      }
    };
    move_all(batch.calls);
    move_all(batch.device_ops);
    move_all(batch.spans);
    move_all(batch.host_samples);
    move(batch.complete_until);
    for (CallInFlight& call : batch.status.in_flight) move(call.since);
    if (!batch.info) return;
    ProcessInfo& info = *batch.info;
    info.facts["host"] = name;
    info.started_at_realtime += offset;
    for (Nanos* time : {&info.started_at, &info.exec_at, &info.exit_began_at, &info.ended_at}) move(*time);
  }
};

void split(const std::string& path, const std::string& folder, Nanos offset, double drift) {
  std::map<ProcessId, Host> hosts;
  for (trace::TraceReader reader(path); auto batch = reader.next();) {
    const std::optional<uint32_t> rank = batch->info ? rank_of(*batch->info) : std::nullopt;
    if (!rank || hosts.contains(batch->process)) continue;
    Host& host = hosts[batch->process];
    host.name = "host" + std::to_string(*rank);
    host.origin = batch->info->started_at;
    host.offset = *rank * offset;
    host.drift = *rank * drift;
    host.writer.emplace(
        open((folder + "/" + host.name + ".ctrace").c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600), UINT64_MAX);
  }
  for (trace::TraceReader reader(path); auto batch = reader.next();) {
    const auto host = hosts.find(batch->process);
    if (host == hosts.end()) continue;
    host->second.move(*batch);
    if (auto& writer = host->second.writer) writer->write(*batch);
  }
  for (auto& [process, host] : hosts) {
    if (host.writer) host.writer->finish();
  }
}

}  // namespace
}  // namespace coldtrace

int main(int argc, char** argv) try {
  if (argc != 5) return 2;
  coldtrace::split(argv[1], argv[2], std::stoll(argv[3]) * coldtrace::kMillisecond, std::stod(argv[4]) / 1e6);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
