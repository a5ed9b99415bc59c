#include "collector/analysis/budget/replay.h"

#include "collector/analysis/policy.h"

namespace coldtrace {
namespace {

// One operation, as a scenario has it.
struct ReplayedCost {
  Nanos before_call = 0;
  Nanos in_call = 0;
  bool blocks = false;
  bool submits = false;
  Nanos on_device = 0;
  Nanos hole = 0;  // on the device before it, if it was queued
};

// One operation, as it was without the tracer.
struct RecordedCost {
  const Operation& operation;
  HostTime host;
  ReplayedCost whole;
  Nanos slow_dispatch = 0;   // in gaps that may hold either that or the program's own work
  bool joins_graph = false;  // with the submission before it
};

RecordedCost recorded_cost(const Operation& one, bool is_inside_step, Nanos longest_dispatch) {
  HostTime host = one.host_time;
  Nanos tracer = host.tracer;
  for (Nanos* part : {&host.dispatch, &host.in_call, &host.working, &host.held}) {
    const Nanos taken = std::min(tracer, *part);
    *part -= taken;
    tracer -= taken;
  }
  host.tracer -= tracer;
  // A long delay is a wait for another stream or process, which no scenario removes.
  const Nanos delay = one.work.delay >= policy::kMinSegment ? one.work.delay : 0;
  return {one,
          host,
          {host.dispatch + host.working + host.asleep + host.held, host.in_call, one.blocks(),
           one.device_end != 0, one.device_busy + delay, std::min(one.work.delay, policy::kBetweenKernels)},
          is_inside_step && host.working + host.asleep < longest_dispatch ? host.working + host.asleep : 0};
}

[[gnu::always_inline]] inline ReplayedCost cost_in(Scenario scenario, const RecordedCost& recorded) {
  const Operation& one = recorded.operation;
  ReplayedCost cost = recorded.whole;
  const auto leave_out = [&](Category category) {
    if (one.category == category) {
      cost.on_device = 0;
    } else {
      cost.on_device = std::max(cost.on_device, one.computing);
    }
  };
  switch (scenario) {
    case Scenario::Traced:
      cost.before_call += recorded.host.tracer;
      break;
    case Scenario::Untraced:
      break;
    case Scenario::NoSleeps:
      cost.before_call -= recorded.host.asleep;
      break;
    case Scenario::NoHostWork:
      cost.before_call -= recorded.host.working;
      break;
    case Scenario::Graph:
      if (!recorded.joins_graph) break;
      cost.before_call -= recorded.host.dispatch + recorded.slow_dispatch;
      // A graph's nodes follow one another about as fast as their kernels are timed to run.
      cost.in_call = cost.hole = 0;
      break;
    case Scenario::NoWaits:
      if (!(cost.blocks || one.has(Operation::kReadsBack)) || one.bytes >= policy::kLargeCopy ||
          one.has(Operation::kOpensStep))
        break;
      cost = {.before_call = cost.before_call - recorded.host.dispatch,
              .on_device = cost.submits ? 0 : cost.on_device};
      break;
    case Scenario::NoGpuWork:
      if (one.category != Category::Collective) cost.on_device = 0;
      break;
    case Scenario::Tf32:
      if (one.has(Operation::kFp32Product)) cost.on_device /= policy::kTf32Speedup;
      break;
    case Scenario::HiddenCopies:
      // A copy that holds its thread is a hidden sync, and has a finding of its own.
      if (one.category == Category::Gpu ||
          ((one.has(Operation::kUploads) || one.has(Operation::kReadsBack)) && !cost.blocks &&
           !policy::is_most(cost.in_call, one.work.run)))
        leave_out(Category::Copy);
      break;
    case Scenario::NoCollectives:
      leave_out(Category::Collective);
      break;
  }
  return cost;
}

}  // namespace

ScenarioTimes Replay::next_step(std::span<const Operation> operations, Nanos longest_dispatch) {
  bool is_inside_step = false;
  bool follows_submission = false;
  Nanos copying = 0;
  for (const Operation& one : operations) {
    RecordedCost recorded = recorded_cost(one, is_inside_step, longest_dispatch);
    const bool fits_graph =
        one.has(Operation::kSubmits) && !one.has(Operation::kGraph) && !recorded.whole.blocks;
    recorded.joins_graph = std::exchange(follows_submission, fits_graph) && fits_graph;
    is_inside_step |= one.has(Operation::kSubmits);
    copying += one.category == Category::Copy ? one.work.run : 0;
    // A wait for an event leaves the later work running.
    const Nanos left_running = std::max<Nanos>(recorded_end_ - one.call.end, 0);
    recorded_end_ = std::max(recorded_end_, one.device_end);
    // Unrolled, each scenario comes down to a few instructions.
#pragma GCC unroll 16
    for (size_t scenario = 0; scenario < kScenarios; ++scenario) {
      const ReplayedCost cost = cost_in(static_cast<Scenario>(scenario), recorded);
      auto& [host, device] = clocks_[scenario];
      host += cost.before_call;
      if (cost.blocks) {
        // With no device times, the length of the wait stands for the work.
        if (!cost.submits && cost.on_device > 0) device = std::max(device, host) + cost.on_device;
        host = std::max(host, device - left_running) + cost.in_call;
      } else if (cost.submits) {
        host += cost.in_call;
        device = std::max(device + cost.hole, host + policy::kLaunchLatency) + cost.on_device;
      } else {
        host += cost.in_call;
        device += cost.on_device;
      }
    }
  }
  ScenarioTimes times{};
  for (size_t scenario = 0; scenario < kScenarios; ++scenario) {
    auto& [host, device] = clocks_[scenario];
    times[scenario] = std::max(host, device);
    host -= times[scenario];
    device -= times[scenario];
  }
  // Copies that overlap with the kernels still follow one another.
  times.in(Scenario::HiddenCopies) = std::max(times.in(Scenario::HiddenCopies), copying);
  return times;
}

}  // namespace coldtrace
