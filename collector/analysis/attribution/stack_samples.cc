#include "collector/analysis/attribution/stack_samples.h"

#include "collector/frameworks/collectives.h"
#include "collector/frameworks/stack_role.h"

namespace coldtrace {

std::vector<StackSample> samples_in(const AttributionInput& input) {
  std::vector<std::pair<Nanos, host_sample::StackSample>> taken;
  input.host.each<host_sample::StackSample>(
      input.thread, input.tail,
      [&](const HostSample& one, host_sample::StackSample content) { taken.emplace_back(one.end, content); });
  // Spans hold a Python stack and whether the thread slept, which is all that some traces have of a long gap.
  for (const Span& span : input.spans) {
    if (!span.has_stack() || span.thread != input.thread || span.end <= input.tail.start ||
        span.end > input.tail.end)
      continue;
    const bool slept = span.kind == SpanKind::Slept;
    const auto same =
        std::ranges::find_if(taken, [&](const auto& one) { return (one.second.wait != 0) == slept; });
    if (same == taken.end()) {
      taken.push_back({span.end, {span.subject, static_cast<int64_t>(slept ? Wait::Unknown : Wait::None)}});
    } else if (span.subject != 0 &&
               !has_place(input.definitions.find_site(static_cast<StackId>(same->second.stack)))) {
      same->second.stack = span.subject;
    }
  }
  std::ranges::stable_sort(taken, {}, [](const auto& one) { return one.first; });
  std::vector<StackSample> samples;
  Nanos from = input.tail.start;
  for (size_t index = 0; index < taken.size(); ++index) {
    const Nanos until =
        index + 1 == taken.size()
            ? input.tail.end
            : std::clamp((taken[index].first + taken[index + 1].first) / 2, from, input.tail.end);
    samples.push_back({taken[index].first, until - from, taken[index].second});
    from = until;
  }
  return samples;
}

void infer_state_from_samples(AttributionInput& input) {
  ThreadTime& time = input.time;
  Nanos unknown = input.tail.length() - time.running - time.blocked - time.preempted - time.stolen;
  if (!policy::is_most(unknown, input.tail.length())) return;
  for (const StackSample& sample : samples_in(input)) {
    const Nanos share = std::min(sample.stands_for, unknown);
    (sample.is_blocked() ? time.blocked : time.running) += share;
    unknown -= share;
  }
}

void note_running_place(AttributionInput& input) {
  std::pair<bool, Nanos> best;
  for (const StackSample& sample : samples_in(input)) {
    const std::pair merit(has_place(input.definitions.find_site(sample.stack())), sample.stands_for);
    if (sample.is_blocked() || sample.stack() == 0 || merit <= best) continue;
    best = merit;
    input.evidence.where = sample.stack();
  }
}

PeerSamples count_peer_samples(const AttributionInput& input) {
  PeerSamples counts;
  input.host.each<host_sample::StackSample>(
      input.thread, input.tail, [&](const HostSample& one, host_sample::StackSample sample) {
        if (sample.stack == 0 || (sample.wait == 0 && is_agent_event(one))) return;
        PeerSamples::Count& count = sample.wait != 0 ? counts.blocked : counts.running;
        ++count.all;
        count.for_peers +=
            waits_for_peers(input.definitions.find_site(static_cast<StackId>(sample.stack))) ? 1 : 0;
      });
  return counts;
}

}  // namespace coldtrace
