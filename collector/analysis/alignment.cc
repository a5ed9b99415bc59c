#include "collector/analysis/alignment.h"

#include <algorithm>

namespace coldtrace {

void Alignment::observe(const Call& call) {
  if (call.kind == CallKind::Node || call.kind == CallKind::Launch) places_.observe(call);
  if (call.kind == CallKind::Node) return graphs_.observe(call);
  if (call.kind == CallKind::Other) {
    constexpr size_t kMostCapturing = 4096;
    const std::string api = definitions_.name(call.api);
    if (api.find("StreamBeginCapture") != api.npos && call.result == 0 && capturing_.size() < kMostCapturing)
      capturing_.insert(call.thread);
    if (api.ends_with("StreamEndCapture")) capturing_.erase(call.thread);
  }
  if (call.has(Call::kNested) || (call.submits_work() && capturing_.contains(call.thread))) return;
  access_.observe(call, call.kind == CallKind::GraphLaunch ? graphs_.find(call.graph) : nullptr);
}

std::optional<Work> Alignment::work_of(const Call& launch) {
  if (launch.kind == CallKind::GraphLaunch) {
    const Work* work = graphs_.find(launch.graph);
    return work != nullptr ? std::optional(*work) : std::nullopt;
  }
  return launch.kind == CallKind::Launch && launch.subject != 0 ? std::optional(Work::of(launch))
                                                                : std::nullopt;
}

void Alignment::add_node_time(const DeviceOp& kernel) {
  constexpr size_t kMostHeld = 1'000'000;
  if (node_time_count_ >= kMostHeld) return;
  node_times_[kernel.correlation].push_back(kernel);
  ++node_time_count_;
}

void Alignment::forget_before(Nanos time) {
  std::erase_if(node_times_, [&](const auto& entry) {
    const bool is_old = entry.second.back().end < time - kSecond;
    if (is_old) node_time_count_ -= entry.second.size();
    return is_old;
  });
}

void Alignment::add_time(const Call& launch, const DeviceOp& op) {
  if (launch.kind != CallKind::GraphLaunch || op.kind == DeviceOpKind::Graph)
    return add_time(launch, work_of(launch), op);
  if (auto kernels = node_times_.extract(launch.correlation)) {
    node_time_count_ -= kernels.mapped().size();
    add_node_times(launch, std::move(kernels.mapped()));
  }
}

void Alignment::add_time(const Call& launch, const std::optional<Work>& work, const DeviceOp& op) {
  ++totals_.launches;
  totals_.device_time += static_cast<double>(op.end - op.start);
  if (KernelTimes::Variant* variant = work ? times_.count(launch, *work, op.device) : nullptr)
    times_.add_time(*variant, work->scalars, op.end - op.start);
}

// A record does not say which node it is of, but among those of one kernel, both come in the same order.
void Alignment::add_node_times(const Call& launch, std::vector<DeviceOp> kernels) {
  std::vector<const Call*> nodes;
  if (const Work* graph = graphs_.find(launch.graph)) {
    for (const Call& node : graph->launches) nodes.push_back(&node);
  }
  const auto kernel_of = [](const Call* node) { return node->subject; };
  std::ranges::stable_sort(nodes, {}, kernel_of);
  std::ranges::sort(kernels, {}, [](const DeviceOp& op) { return std::pair(op.name, op.node); });
  for (auto next = kernels.begin(); next != kernels.end();) {
    const auto runs = std::ranges::equal_range(kernels, next->name, {}, &DeviceOp::name);
    const auto same = std::ranges::equal_range(nodes, next->name, {}, kernel_of);
    for (auto node = same.begin(); next != runs.end(); ++next)
      add_time(launch, same.size() == runs.size() ? std::optional(Work::of(**node++)) : std::nullopt, *next);
  }
}

void Alignment::time_on_host(const Call& call) {
  constexpr Nanos kAtOnce = 200 * kMicrosecond;
  constexpr size_t kMostThreads = 4096;
  totals_.without_device_times = true;
  if (call.has(Call::kNested) || capturing_.contains(call.thread)) return;
  if (submitted_.size() > kMostThreads) submitted_.clear();
  Submitted& submitted = submitted_[call.thread];
  if (call.submits_work()) {
    totals_.launches += call.runs_kernels() ? 1 : 0;
    const std::optional<Work> work = work_of(call);
    KernelTimes::Variant* variant = work ? times_.count(call, *work, 0) : nullptr;
    submitted = {submitted.count + 1, call.has(Call::kFirst) ? nullptr : variant, work ? work->scalars : 0,
                 call.end};
  } else if (call.start - submitted.at < kAtOnce) {
    submitted.waited_at_once = true;
  }
  if (!call.completes_wait()) return;
  if (submitted.count == 1 && submitted.waited_at_once && submitted.first != nullptr)
    times_.add_time(*submitted.first, submitted.scalars, call.end - submitted.at);
  submitted = {};
}

std::vector<Finding> Alignment::findings(Nanos steady_since) const {
  std::vector<Finding> findings = find_misaligned({times_, places_, totals_, definitions_, steady_since});
  if (std::optional<Finding> fault = access_.finding(places_, steady_since))
    findings.push_back(std::move(*fault));
  return findings;
}

}  // namespace coldtrace
