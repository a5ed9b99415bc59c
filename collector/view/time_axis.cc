#include "collector/view/time_axis.h"

#include <numeric>

#include "collector/report/coverage.h"

namespace coldtrace {

Interval life_of(const ProcessSummary& process) {
  return {process.startup.began_at, process.startup.began_at + process.time.total()};
}

std::vector<TimeAxis> time_axes(const Report& report) {
  std::vector<TimeAxis> axes;
  axes.reserve(report.processes.size());
  for (const ProcessSummary& process : report.processes) axes.push_back({.shift = shift_of(report, process)});
  const auto start_of = [&](size_t index) {
    return life_of(report.processes[index]).start + axes[index].shift;
  };
  std::vector<size_t> order(axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, start_of);

  std::vector<Nanos> origins;
  Nanos run_end = 0;
  for (const size_t index : order) {
    const ProcessSummary& process = report.processes[index];
    const Nanos first_call = process.first_at + axes[index].shift;
    const Nanos end = life_of(process).end + axes[index].shift;
    if (origins.empty() || start_of(index) > run_end) {
      origins.push_back(first_call);
      run_end = end;
    }
    origins.back() = std::min(origins.back(), first_call);
    run_end = std::max(run_end, end);
    axes[index].run = origins.size() - 1;
  }
  for (TimeAxis& axis : axes) {
    axis.origin = origins[axis.run];
    axis.shift -= axis.origin;
  }
  return axes;
}

}  // namespace coldtrace
