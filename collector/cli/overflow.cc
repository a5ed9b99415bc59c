#include "collector/cli/overflow.h"

#include "collector/host/system.h"
#include "collector/report/novelty.h"
#include "collector/report/wording.h"

namespace coldtrace {

Overflow::Overflow(std::map<ProcessId, Batch> standings, Save save, Analysis& analysis, uint64_t size_limit)
    : standings_(std::move(standings)),
      save_(std::move(save)),
      analysis_(analysis),
      room_(std::max<uint64_t>(size_limit / 4, 16U << 20)) {}

void Overflow::keep(const Batch& batch) {
  if (room_ == 0) return;
  Watched& watched = watched_[batch.process];
  if (const auto standing = standings_.extract(batch.process)) {
    watched.recorder.consume(standing.mapped());
    watched.recorder.forget_events();
    take_in_findings(batch.process, watched);  // The file has the events of these.
  }
  watched.recorder.consume(batch);
}

std::string Overflow::take_in_findings(ProcessId process, Watched& watched) {
  std::vector<Finding> findings = analysis_.findings_so_far(process);
  std::ranges::stable_sort(findings, std::greater(), &Finding::lost);
  std::string title;
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::Info || std::holds_alternative<Bottleneck>(finding.detail)) continue;
    const auto [kept, is_new] = watched.worst_kept.try_emplace(key_of(finding));
    if (!is_new && !is_much_worse(finding, kept->second)) continue;
    kept->second = finding.worst;
    if (title.empty()) title = title_of(finding);
  }
  return title;
}

void Overflow::review(ProcessId process) {
  if (room_ == 0) return watched_.clear();
  Watched& watched = watched_.at(process);
  const Batch& standing = watched.recorder.standing();
  const bool has_ended = standing.status.state != ProcessState::Running;
  if (!has_ended && standing.complete_until < watched.review_at) return;

  const Nanos start = own_processor_time();
  const std::string title = take_in_findings(process, watched);
  // A fiftieth of the time, as long as the next review comes while the window still holds the cause.
  watched.review_at =
      standing.complete_until + kSecond + std::min(50 * (own_processor_time() - start), 5 * kSecond);
  if (!title.empty()) {
    Window window = watched.recorder.window();
    if (window.standing.info) window.standing.info->facts["saved-for"] = title;
    room_ -= std::min(save_(window), room_);
    watched.recorder.forget_events();  // or a report on the file would count them twice
  }
  if (has_ended) watched_.erase(process);
}

}  // namespace coldtrace
