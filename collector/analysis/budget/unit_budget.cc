#include "collector/analysis/budget/unit_budget.h"

#include <numeric>

#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {

Budget budget_of(const Unit& unit, const IntervalSet& init) {
  Budget budget{};
  Nanos left = unit.time();
  const auto add = [&](Category category, Nanos time) {
    time = std::clamp<Nanos>(time, 0, left);
    budget[static_cast<size_t>(category)] += time;
    left -= time;
  };
  Nanos in_init = unit.has(Operation::kCold) ? init.covered(unit.interval) : 0;
  add(Category::Init, in_init);
  Nanos dispatch = unit.host - unit.tracer;
  for (const Segment& segment : unit.segments) {
    if (segment.on_device) continue;
    Nanos counted = in_init > 0 ? std::min(init.covered(segment.interval), segment.time()) : 0;
    in_init -= counted;
    counted = std::min(counted + segment.beside_sampled, segment.time());
    for (const Segment::Share& share : segment.shares) {
      const Nanos time = std::max<Nanos>(share.time - counted, 0);
      counted -= share.time - time;
      add(segment.category_of(share.cause), time);
      dispatch -= share.time;
    }
  }
  const Nanos busy = std::reduce(unit.device_busy.begin(), unit.device_busy.end());
  dispatch = std::max<Nanos>(dispatch - std::max<Nanos>(in_init, 0), 0);
  dispatch += std::clamp<Nanos>(left - unit.tracer - dispatch - unit.gpu_busy(), 0, unit.starved);
  // Without device times, `host` also holds the dispatch that ran beside the GPU's work.
  if (unit.has(Operation::kSampled))
    dispatch = std::clamp<Nanos>(left - unit.tracer - unit.sampled.time, 0, dispatch);
  const Nanos overhead = std::min(unit.overhead, scaled(dispatch, ratio(unit.overhead, unit.dispatching)));
  add(Category::Tracer, unit.tracer + overhead);
  add(Category::Launch, dispatch - overhead);
  // The rest is the device's. The holes between pieces of queued work count as the GPU's.
  const Nanos on_device = left;
  // Where a kernel runs beside a copy or a collective, the time is the kernel's.
  const Nanos other_work = busy - unit.device_busy[static_cast<size_t>(Category::Gpu)];
  const double alone =
      ratio(std::clamp<Nanos>(busy - unit.computing, 0, std::max<Nanos>(other_work, 0)), other_work);
  for (const Category category : {Category::Copy, Category::Collective})
    add(category, scaled(std::min(on_device, busy),
                         alone * ratio(unit.device_busy[static_cast<size_t>(category)], busy)));
  const bool computes = unit.launches > 0 || unit.device_busy[static_cast<size_t>(Category::Gpu)] > 0;
  add(computes ? Category::Gpu : Category::Copy, left);
  return budget;
}

}  // namespace coldtrace
