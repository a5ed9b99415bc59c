// Builds the event stream of an imaginary program, call by call, with a model of one GPU queue.
#pragma once

#include <algorithm>
#include <set>

#include "collector/analysis/analysis.h"
#include "tests/unit/catch.h"

namespace coldtrace {

constexpr Nanos us(double count) { return static_cast<Nanos>(count * kMicrosecond); }
constexpr Nanos ms(double count) { return static_cast<Nanos>(count * kMillisecond); }

inline bool is_bottleneck(const Finding& finding) {
  return std::holds_alternative<Bottleneck>(finding.detail);
}

class Script {
 public:
  Nanos now = kSecond;
  ThreadId thread = 1;
  bool light = false;  // leave out the device records
  std::optional<Nanos> deadline;
  UnitNames unit_names;
  Nanos block = ms(100);
  ProcessState end = ProcessState::Exited;
  Batch events{.process = 1};

  void pass(Nanos time) { now += time; }

  // The reference holds until the next call.
  Call& call(const std::string& api, CallKind kind, Nanos duration) {
    const Nanos start = now + us(1);
    now = start + duration;
    return events.calls.emplace_back(
        Call{.start = start,
             .end = now,
             .thread = thread,
             .correlation = light ? 0 : ++correlation_,
             .api = name(api),
             .kind = kind,
             .flags = static_cast<uint8_t>(api.starts_with("cuda") ? Call::kRuntime : 0)});
  }

  Call& launch(const std::string& kernel, Nanos device_time, Nanos host_time = us(5)) {
    Call& made = submit("cudaLaunchKernel", CallKind::Launch, DeviceOpKind::Kernel, device_time, host_time);
    made.subject = name(kernel);
    made.flags |= Call::kArgumentsChecked | (launched_.insert(kernel).second ? Call::kFirst : 0);
    return made;
  }

  Call& copy(Nanos device_time) {
    return submit("cudaMemcpyAsync", CallKind::Copy, DeviceOpKind::Copy, device_time, us(5));
  }

  void sync(Nanos stall = 0) {
    call("cudaDeviceSynchronize", CallKind::Sync, std::max<Nanos>(device_free_ - now, 0) + us(3) + stall);
  }

  void step(Nanos device_time = us(20)) {
    launch("a", device_time);
    launch("b", us(2));
    sync();
  }

  void span(SpanKind kind, Nanos start, Nanos end, ThreadId on) {
    events.spans.push_back({start, end, on, kind});
  }

  template <typename Content>
  void read(Nanos start, Nanos end, const Content& content) {
    const bool of_thread = Content::kKind != HostSampleKind::Throttled &&
                           Content::kKind != HostSampleKind::GpuQuery &&
                           Content::kKind != HostSampleKind::GpuState;
    events.host_samples.push_back(HostSample::of(start, end, of_thread ? thread : 0, content));
  }

  // The thread is off its CPU for that long, as switch records would show it.
  template <typename Content>
  void be_absent(Nanos time, const Content& content) {
    read(now, now + time, content);
    pass(time);
  }

  // The same, blocked, with a sample of what it waits for.
  void wait_for(Nanos time, Wait wait, WaitTarget target, StackId stack = 0) {
    read(now + time / 2, now + time / 2,
         host_sample::StackSample{stack, static_cast<int64_t>(wait), static_cast<int64_t>(SampleTrigger::Gap),
                                  static_cast<int64_t>(target)});
    be_absent(time, host_sample::Blocked{});
  }
  void sleep(Nanos time, StackId stack = 0) { wait_for(time, Wait::Timer, WaitTarget::Timer, stack); }
  void await_request(Nanos time) { wait_for(time, Wait::Input, WaitTarget::Socket); }

  // Call at the end: the thread has been watched all along.
  void watch(bool with_switches = true) {
    read(kSecond, now + kSecond, host_sample::Watched{with_switches ? 1 : 0});
  }

  // Later work runs beside the earlier, and not behind it.
  void use_new_stream() {
    device_free_ = 0;
    ++stream_;
  }

  // Nothing starts on the device until then.
  void hold_device(Nanos time) { device_free_ = std::max(device_free_, now) + time; }

  StackId place(uint32_t line, std::vector<std::string> via) {
    const auto id = static_cast<StackId>(events.definitions.sites.size() + 1);
    events.definitions.sites[id] = {.file = "app.py", .line = line, .via = std::move(via)};
    return id;
  }

  NameId name(const std::string& text) {
    const NameId id = ids_.try_emplace(text, ids_.size() + 1).first->second;
    events.definitions.names.emplace(id, text);
    return id;
  }

  // In batches of `block`, with device records and spans late by `lag`, and backwards.
  Report whole_report(Nanos lag = ms(300)) const {
    Analysis analysis({.deadline = deadline, .unit_names = unit_names});
    feed(analysis, lag);
    return analysis.finish();
  }

  // Without the bottleneck, which every loop has.
  Report analyse(Nanos lag = ms(300)) const {
    Report report = whole_report(lag);
    std::erase_if(report.findings, is_bottleneck);
    return report;
  }

  void feed(Analysis& analysis, Nanos lag = ms(300)) const {
    for_each_batch(lag, [&](Batch batch) { analysis.consume(std::move(batch)); });
  }

  void for_each_batch(Nanos lag, const std::function<void(Batch)>& consume) const {
    std::map<Nanos, Batch> batches;
    for (const Call& made : events.calls) batches[made.end / block].calls.push_back(made);
    for (const DeviceOp& op : events.device_ops) batches[(op.end + lag) / block].device_ops.push_back(op);
    for (const Span& made : events.spans) batches[(made.end + lag) / block].spans.push_back(made);
    for (const HostSample& one : events.host_samples) batches[one.start / block].host_samples.push_back(one);
    for (auto& [slot, batch] : batches) {
      batch.process = events.process;
      if (slot == batches.begin()->first) batch.definitions = events.definitions;
      batch.complete_until = (slot + 1) * block;
      std::ranges::reverse(batch.device_ops);
      consume(std::move(batch));
    }
    consume(
        {.process = events.process, .status = {end}, .info = events.info, .definitions = events.definitions});
  }

 private:
  Call& submit(const std::string& api, CallKind kind, DeviceOpKind op, Nanos device_time, Nanos host_time) {
    Call& made = call(api, kind, host_time);
    const Nanos start = std::max(made.end, device_free_) + us(2);
    device_free_ = start + device_time;
    if (!light) events.device_ops.push_back({start, device_free_, made.correlation, op, 0, 0, stream_});
    return made;
  }

  std::map<std::string, NameId> ids_;
  std::set<std::string> launched_;
  uint32_t correlation_ = 0;
  uint32_t stream_ = 0;
  Nanos device_free_ = 0;
};

inline std::vector<Finding> warnings(const Report& report) {
  std::vector<Finding> found;
  std::ranges::copy_if(report.findings, std::back_inserter(found),
                       [](const Finding& f) { return f.severity != Severity::Info; });
  return found;
}

inline Finding only_warning(const Script& script) {
  const std::vector<Finding> found = warnings(script.analyse());
  REQUIRE(found.size() == 1);
  return found[0];
}

inline double in_ms(Nanos time) { return static_cast<double>(time) / kMillisecond; }

}  // namespace coldtrace
