#include "collector/analysis/settle.h"

#include "collector/analysis/causes/device_slow.h"
#include "collector/analysis/frameworks.h"

namespace coldtrace {
namespace {

// A thread that waits for a stalled one spins or sleeps, and its work starts late. No waiting looks like
// these.
bool is_root_cause(Cause cause) {
  return cause == Cause::Preempted || cause == Cause::CpuQuota || cause == Cause::PythonGc ||
         cause == Cause::PageFaults || cause == Cause::Interrupts || cause == Cause::ManagedMemory ||
         cause == Cause::OtherThread || cause == Cause::GpuShared;
}

void take_cause_of_echo(Stall& stall, const Stall& echo) {
  if (!is_root_cause(echo.cause()) || is_root_cause(stall.cause()) || 2 * echo.lost() < stall.lost()) return;
  stall.causes = echo.causes;
  stall.blame = echo.blame;
  stall.may_be_device = false;
  stall.fit_causes();
}

bool is_mostly_within(const Stall& stall, const IntervalSet& times) {
  Nanos covered = 0;
  for (const Interval& part : stall.long_parts) covered += times.covered(part);
  return 2 * std::max(covered, times.covered(stall.interval)) > stall.lost();
}

// When one thread stalls, those that wait for it stall too. The time is lost only once.
std::vector<Stall> without_echoes(std::vector<Stall> stalls, const SpikeContext& context) {
  std::erase_if(stalls, [&](const Stall& stall) { return is_mostly_within(stall, context.first_calls); });
  std::ranges::stable_sort(stalls, {}, [](const Stall& stall) { return stall.interval.start; });
  // A call is a better witness than a gap, but only a step has a number to find periods by. A thread with no
  // place is likely a framework's helper.
  const auto standing = [&](const Stall& stall) {
    return std::tuple(stall.cause() == Cause::OtherThread, stall.cause() != Cause::QueueFull,
                      stall.step_index.has_value(), !stall.doubtful, !stall.place.is_gap,
                      has_place(context.definitions.find_site(stall.place.stack)), stall.lost());
  };
  std::vector<Stall> kept;
  for (Stall& stall : stalls) {
    const Nanos overlap =
        kept.empty() ? 0 : std::min(kept.back().interval.end, stall.interval.end) - stall.interval.start;
    if (overlap <= 0 || 2 * overlap < std::min(kept.back().interval.length(), stall.interval.length())) {
      kept.push_back(stall);
    } else {
      if (standing(stall) > standing(kept.back())) std::swap(stall, kept.back());
      take_cause_of_echo(kept.back(), stall);
    }
  }
  return kept;
}

}  // namespace

std::vector<Stall> settle(std::vector<Stall> stalls, const SpikeContext& context) {
  for (Stall& stall : stalls) {
    // The collector's own start can hold the program up, before it can tell.
    if (stall.cause() == Cause::Unknown && stall.interval.start < context.watched_since)
      stall.doubtful = true;
    const auto share = std::ranges::find(stall.causes, Cause::DeviceSlow, &CauseShare::cause);
    if (share == stall.causes.end() || stall.blame == nullptr) continue;
    Blame blame = *stall.blame;
    share->cause = causes::why_device_was_slow(context.gpus, stall.interval, blame.clues);
    share->measured = share->cause == Cause::DeviceSlow;
    stall.blame = std::make_shared<const Blame>(std::move(blame));
  }
  return without_echoes(std::move(stalls), context);
}

}  // namespace coldtrace
