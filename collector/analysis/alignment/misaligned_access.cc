#include "collector/analysis/alignment/misaligned_access.h"

#include "collector/analysis/alignment/kernel_traits.h"
#include "collector/analysis/policy.h"

namespace coldtrace {
namespace {

constexpr uint16_t kMisalignedAddress = 716;  // in the driver and in the runtime
constexpr uint32_t kWidestAccess = 16;
constexpr size_t kMaxSuspects = 4096;

}  // namespace

struct MisalignedAccess::Verdict {
  const Suspect* suspect;
  std::vector<PointerArgument> pointers;
  Pointee broken;  // a type whose alignment is not met
  std::tuple<bool, bool, bool, Nanos> weight;
};

void MisalignedAccess::observe(const Call& call, const Work* graph) {
  if (failed_) return;
  if (call.result == kMisalignedAddress) {
    failed_ = call;
  } else if (call.completes_wait()) {
    count_ = 0;
    ++waits_;
    if (!suspects_.empty() && waits_for_every_stream(definitions_.name(call.api))) all_done_at_ = waits_;
  } else if (graph != nullptr && call.result == 0) {
    for (const Call& node : graph->launches) {
      if (node.subject != 0) take(call, node);
    }
  } else if (call.runs_kernels() && call.result == 0) {
    take(call, call);
  }
}

void MisalignedAccess::take(const Call& call, const Call& launch) {
  const uint32_t alignment = lowest_alignment(launch.pointers);
  launches_[count_++ % launches_.size()] = {launch.subject, alignment};
  if (count_ == 1) {
    earliest_.api = call.api;
    earliest_.stack = call.stack;
    earliest_.shape = launch.shape;
  }
  if (alignment >= kWidestAccess) return;
  if (suspects_.size() >= kMaxSuspects) suspects_.clear();
  const Key key = make_key(launch.subject, alignment_key(launch.pointers));
  Suspect& suspect = suspects_.try_emplace(key, Suspect{.first_wait = waits_}).first->second;
  suspect.latest = launch;
  suspect.latest.api = call.api;
  suspect.latest.stack = call.stack;
  suspect.latest.start = call.start;
  suspect.last_wait = waits_;
}

std::optional<MisalignedAccess::Verdict> MisalignedAccess::weigh(const Suspect& suspect,
                                                                 Nanos failed_at) const {
  const std::string kernel = definitions_.name(suspect.latest.subject);
  Verdict verdict{&suspect};
  std::vector<PointerArgument> others;
  for (const PointerArgument& pointer : suspect.latest.pointers) {
    const Pointee pointee = pointee_of(kernel, pointer);
    if (pointer.alignment() < pointee.alignment) {
      if (verdict.pointers.empty()) verdict.broken = pointee;
      verdict.pointers.push_back(pointer);
    } else if (pointer.alignment() < kWidestAccess && pointee.alignment == 0) {
      others.push_back(pointer);
    }
  }
  const bool breaks_type = !verdict.pointers.empty();
  const bool since_wait = suspect.last_wait == waits_;
  // A wait for some other stream or event, or a poll, clears nothing.
  const bool may_still_run = suspect.last_wait >= all_done_at_ &&
                             (breaks_type || (suspect.first_wait == suspect.last_wait &&
                                              failed_at - suspect.latest.start < policy::kMayStillRun));
  if (!since_wait && !may_still_run) return std::nullopt;
  if (!breaks_type) verdict.pointers = std::move(others);
  // One that has run before with no fault is less likely.
  verdict.weight = {breaks_type, !since_wait || suspect.first_wait == waits_, since_wait,
                    since_wait ? -suspect.latest.start : suspect.latest.start};
  return verdict;
}

std::vector<Fault::Launch> MisalignedAccess::latest_launches() const {
  std::vector<Fault::Launch> latest;
  for (uint64_t index = count_ - std::min<uint64_t>(count_, launches_.size()); index < count_; ++index) {
    const Launch& launch = launches_[index % launches_.size()];
    const std::string kernel = definitions_.name(launch.kernel);
    auto same = std::ranges::find(latest, kernel, &Fault::Launch::kernel);
    if (same == latest.end()) same = latest.insert(same, {kernel, 0, kFullAlignment});
    ++same->count;
    same->alignment = std::min(same->alignment, launch.alignment);
  }
  return latest;
}

std::optional<Finding> MisalignedAccess::finding(const LaunchPlaces& places, Nanos steady_since) const {
  if (!failed_) return std::nullopt;
  std::optional<Verdict> best;
  bool may_be_earlier = false;
  for (const auto& [key, suspect] : suspects_) {
    if (std::optional<Verdict> verdict = weigh(suspect, failed_->start);
        verdict && verdict->pointers.empty()) {
      // A pointer that suits its declared type explains nothing, though its kernel may be the one.
      may_be_earlier = may_be_earlier || suspect.last_wait != waits_;
    } else if (verdict && (!best || verdict->weight > best->weight)) {
      best = std::move(verdict);
    }
  }
  Fault fault{definitions_.call_name(failed_->api, failed_->stack), count_, latest_launches()};
  Misaligned detail;
  Finding finding{.severity = Severity::Error, .count = 1, .first_at = failed_->start};
  LaunchPlaces::Origin origin{failed_->api, failed_->stack};
  if (best) {
    const Call& launch = best->suspect->latest;
    origin = places.find(launch.subject, launch.shape, launch.pointers, {launch.api, launch.stack});
    finding.kernel = definitions_.name(launch.subject);
    finding.first_at = launch.start;
    detail.pointers = best->pointers;
    fault.type = best->broken.type;
    fault.needs = best->broken.alignment;
    fault.before_wait = best->suspect->last_wait != waits_;
  } else if (may_be_earlier) {
    fault.before_wait = true;
  } else if (fault.launches.size() == 1) {
    origin = places.find(launches_[0].kernel, earliest_.shape, {}, {earliest_.api, earliest_.stack});
    finding.kernel = fault.launches[0].kernel;
  }
  finding.api = definitions_.call_name(origin.api, origin.stack);
  finding.site = definitions_.site(origin.stack);
  finding.phase = definitions_.phase(origin.stack);
  finding.after_warmup = finding.first_at > steady_since;
  finding.causes = {{Cause::MisalignedAccess, 0, fault.needs != 0}};
  detail.fault = std::move(fault);
  finding.detail = std::move(detail);
  return finding;
}

}  // namespace coldtrace
