#include "collector/analysis/alignment/alignment.h"

#include "collector/analysis/policy.h"

namespace coldtrace {

void Alignment::observe(const Call& call) {
  if (call.kind == CallKind::Node || call.kind == CallKind::Launch) places_.observe(call);
  if (call.kind == CallKind::Node) return graphs_.observe(call);
  captures_.observe(call, definitions_);
  if (call.has(Call::kNested) || (call.submits_work() && captures_.holds(call.thread))) return;
  const bool runs_graph = call.kind == CallKind::GraphLaunch && call.result == 0;
  const std::shared_ptr<const Work> graph = runs_graph ? graphs_.find(call.graph) : nullptr;
  access_.observe(call, graph.get());
  if (runs_graph && call.correlation != 0) graph_runs_.add(call, graph);
}

void Alignment::observe(const DeviceOp& op) {
  if (op.kind != DeviceOpKind::Kernel && op.kind != DeviceOpKind::Graph) return;
  totals_.device_time += static_cast<double>(op.end - op.start);
  if (op.kind == DeviceOpKind::Graph || op.node != 0) graph_runs_.add(op);
}

Key Alignment::name_of_graph(uint32_t graph) {
  Key name = 0;
  if (const std::shared_ptr<const Work> work = graphs_.find(graph)) {
    for (const Call& node : work->launches) name += make_key(node.subject, 1);
  }
  return name;
}

void Alignment::forget_before(Nanos time) { graph_runs_.forget_before(time); }

void Alignment::make_room() {
  if (!times_.is_full()) return;
  host_times_.forget_all();
  times_ = {};
  totals_ = {.without_device_times = totals_.without_device_times};
}

std::optional<Work> Alignment::work_of(const Call& launch) {
  if (launch.kind == CallKind::GraphLaunch) {
    const std::shared_ptr<const Work> work = graphs_.find(launch.graph);
    return work != nullptr ? std::optional(*work) : std::nullopt;
  }
  return launch.kind == CallKind::Launch && launch.subject != 0 ? std::optional(Work::of(launch))
                                                                : std::nullopt;
}

void Alignment::add_time(const Call& launch, const DeviceOp& op) {
  if (launch.kind == CallKind::Launch && launch.subject != 0) add_time(launch, Work::of(launch), op);
}

void Alignment::add_time(const Call& launch, const Work& work, const DeviceOp& op) {
  if (KernelTimes::Variant* variant = times_.count(launch, work, op.device))
    times_.add_time(*variant, work.scalars, op.end - op.start);
}

void Alignment::time_on_host(const Call& call, const SampledTimes::Launch& sampled) {
  totals_.without_device_times = true;
  if (call.has(Call::kNested) || captures_.holds(call.thread)) return;
  totals_.launches += call.runs_kernels() ? 1 : 0;
  totals_.device_time += static_cast<double>(sampled.estimate.time);
  host_times_.observe(call, work_of(call), sampled.own);
}

std::vector<Finding> Alignment::findings(Nanos steady_since, const IntervalSet& tuning) const {
  std::vector<Finding> findings =
      find_misaligned({times_, host_times_, places_, totals_, definitions_, steady_since, tuning});
  if (std::optional<Finding> fault = access_.finding(places_, steady_since))
    findings.push_back(std::move(*fault));
  return findings;
}

}  // namespace coldtrace
