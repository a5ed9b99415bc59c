#include "collector/analysis/units/sequence.h"

#include <cmath>
#include <unordered_map>

#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxCandidates = 32;

struct Anchor {
  Key key = 0;
  size_t count = 0;
  size_t first = 0;
  // The sum of log2 of the gaps before the next submission, with a bonus after a wait and before an upload.
  double pause = 0;

  // Coarse, so that where the gaps are alike, the order of first appearance decides.
  double boundary_score() const { return std::round(2 * pause / static_cast<double>(count)); }
};

struct Candidate : Sequence {
  double alike = 0;   // the share of its steps with about the usual number of launches
  size_t longer = 0;  // its steps with more launches than that
  double boundary_score = 0;
};

bool is_same_loop(size_t steps, size_t most_steps) {
  return static_cast<double>(steps) > policy::kSameLoop * static_cast<double>(most_steps);
}

// One anchor for each count that many anchors share: the one that most looks like the end of a step.
std::vector<Anchor> likely_anchors(std::span<const Operation> operations, const std::set<Key>& known) {
  std::unordered_map<Key, Anchor> anchors;
  Nanos next_start = operations.back().call.end;
  bool precedes_wait = false;
  bool precedes_upload = false;
  for (size_t index = operations.size(); index-- > 0;) {
    const Operation& one = operations[index];
    if (one.anchor == 0) continue;
    // A step's end slides past the waits that follow it, so the gap after those is the one that counts.
    const auto gap = static_cast<uint64_t>(std::max<Nanos>(next_start - one.call.end, 0));
    const double bonus = (one.has(Operation::kWaits) ? 2 : 0) + (precedes_upload ? 3 : 0);
    const double pause = (precedes_wait && one.has(Operation::kSubmits)) || one.has(Operation::kOpensStep)
                             ? 0
                             : std::log2(static_cast<double>(gap + 1)) + bonus;
    for (const Key key : {one.anchor, one.wide_anchor}) {
      if (key == 0) continue;
      Anchor& anchor = anchors[key];
      // A wide anchor misses a step whose neighbour differs, so it has to be clearly better.
      anchor = {key, anchor.count + 1, index, anchor.pause + pause - (key == one.anchor ? 0 : 1)};
    }
    precedes_wait = one.may_end_step();
    if (!one.has(Operation::kSubmits)) continue;
    next_start = one.call.start;
    precedes_upload = one.has(Operation::kUploads);
  }
  std::map<size_t, std::pair<size_t, Anchor>> by_count;
  const auto merit = [&](const Anchor& anchor) {
    return std::tuple(known.contains(anchor.key), anchor.boundary_score(), anchor.first);
  };
  for (const auto& [key, anchor] : anchors) {
    if (anchor.count < policy::kMinRepeats) continue;
    auto& [votes, best] = by_count[anchor.count];
    if (votes++ == 0 || merit(anchor) > merit(best)) best = anchor;
  }
  std::vector<std::pair<size_t, Anchor>> ranked;
  ranked.reserve(by_count.size());
  for (const auto& [count, entry] : by_count) ranked.push_back(entry);
  std::ranges::sort(ranked, std::greater(),
                    [](const auto& entry) { return std::pair(entry.first, entry.second.count); });
  std::vector<Anchor> likely;
  for (const auto& [votes, anchor] : std::span(ranked).first(std::min(ranked.size(), kMaxCandidates)))
    likely.push_back(anchor);
  return likely;
}

// Numbers the kernels from 1, so that each step's can be counted in an array.
std::vector<uint32_t> number_kernels(std::span<const Operation> operations) {
  std::unordered_map<Key, uint32_t> numbers;
  std::vector<uint32_t> kernels;
  kernels.reserve(operations.size());
  for (const Operation& one : operations)
    kernels.push_back(one.name == 0 || one.anchor == 0
                          ? 0
                          : numbers.try_emplace(one.name, numbers.size() + 1).first->second);
  return kernels;
}

class Tiling {
 public:
  explicit Tiling(std::span<const Operation> operations)
      : operations_(operations),
        kernels_(number_kernels(operations)),
        tallies_(std::ranges::max(kernels_) + 1) {}

  // Empty if the pieces between the anchor's occurrences are not alike.
  std::optional<Candidate> evaluate(const Anchor& anchor) {
    std::ranges::fill(tallies_, Tally{});
    std::vector<Nanos> lengths;
    std::vector<Nanos> launches;
    size_t bounded = 0;
    size_t waits = 0;
    for (size_t start = anchor.first + 1, end = start; end < operations_.size(); ++end) {
      if (!operations_[end].is(anchor.key)) continue;
      // An autotuner's trials are no part of the step that they fall in.
      lengths.push_back(std::ranges::count_if(operations_.subspan(start, end + 1 - start),
                                              [](const Operation& one) { return one.anchor != 0; }));
      launches.push_back(count_piece(start, end + 1, lengths.size()));
      bounded += std::ranges::any_of(operations_.subspan(start, end + 1 - start),
                                     [](const Operation& one) { return one.has(Operation::kBoundsStep); })
                     ? 1
                     : 0;
      waits += end + 1 < operations_.size() && operations_[end + 1].may_end_step() ? 1 : 0;
      start = end + 1;
    }
    const auto pieces = static_cast<double>(lengths.size());
    const Nanos usual_launches = lower_median(launches);
    Candidate candidate{{anchor.key, anchor.count, static_cast<size_t>(lower_median(lengths))}};
    candidate.kernels = std::ranges::count_if(tallies_, [&](const Tally& tally) {
      return tally.repeats > 0 && static_cast<double>(tally.repeats) >= policy::kRegularShare * (pieces - 1);
    });
    candidate.ends_with_wait = policy::is_most(waits, lengths.size());
    candidate.looks_ahead =
        operations_[anchor.first].has(Operation::kWaits) && operations_[anchor.first].anchor != anchor.key;
    candidate.is_bounded = static_cast<double>(bounded) >= policy::kWholeVocabulary * pieces;
    candidate.alike = static_cast<double>(std::ranges::count_if(
                          launches,
                          [&](Nanos count) {
                            return std::abs(count - usual_launches) <= scaled(usual_launches, policy::kAlike);
                          })) /
                      pieces;
    candidate.longer = std::ranges::count_if(launches, [&](Nanos count) { return count > usual_launches; });
    candidate.boundary_score = anchor.boundary_score();
    // Otherwise another loop runs between this one's steps, and is the larger.
    Nanos in_steps = 0;
    Nanos in_all = 0;
    for (const Nanos length : lengths) {
      in_all += length;
      in_steps += length <= policy::kFarAboveUsual * static_cast<Nanos>(candidate.length) ? length : 0;
    }
    const bool tiles =
        (candidate.kernels > 0 || usual_launches == 0) && ratio(in_steps, in_all) >= policy::kMinCauseShare;
    return tiles ? std::optional(candidate) : std::nullopt;
  }

 private:
  struct Tally {
    size_t piece = 0;  // the latest that launched it
    uint32_t count = 0;
    uint32_t count_before = 0;
    size_t repeats = 0;  // pieces that launched it as often as the one before
  };

  // Returns its launches.
  Nanos count_piece(size_t start, size_t end, size_t piece) {
    Nanos launches = 0;
    present_.clear();
    for (const uint32_t kernel : std::span(kernels_).subspan(start, end - start)) {
      if (kernel == 0) continue;
      Tally& tally = tallies_[kernel];
      if (tally.piece != piece) {
        tally = {piece, 0, tally.piece + 1 == piece ? tally.count : 0, tally.repeats};
        present_.push_back(kernel);
      }
      ++tally.count;
      ++launches;
    }
    for (const uint32_t kernel : present_)
      tallies_[kernel].repeats += tallies_[kernel].count == tallies_[kernel].count_before ? 1 : 0;
    return launches;
  }

  std::span<const Operation> operations_;
  std::vector<uint32_t> kernels_;
  std::vector<Tally> tallies_;
  std::vector<uint32_t> present_;
};

// Those that could be the step, the shortest first.
std::vector<Candidate> whole_periods(std::vector<Candidate> candidates) {
  const std::vector<Candidate> all = candidates;
  std::erase_if(candidates, [&](const Candidate& one) {
    return one.steps < 2 * policy::kSteadySteps && std::ranges::any_of(all, [&](const Candidate& other) {
             return other.kernels > 0 && other.steps >= policy::kManyRepeats * one.steps;
           });
  });
  const auto vocabulary = static_cast<double>(std::ranges::max(candidates, {}, &Candidate::kernels).kernels);
  const auto is_whole = [&](const Candidate& one) {
    return static_cast<double>(one.kernels) >= policy::kWholeVocabulary * vocabulary;
  };
  const auto stands_alone = [&](const Candidate& one) {
    return one.is_bounded ? 2 * static_cast<double>(one.kernels) >= vocabulary
                          : is_whole(one) && one.kernels >= policy::kRichVocabulary;
  };
  const bool has_bounded = std::ranges::any_of(candidates, stands_alone);
  std::erase_if(candidates,
                [&](const Candidate& one) { return has_bounded ? !stands_alone(one) : !is_whole(one); });
  std::ranges::sort(candidates, std::greater(), &Candidate::steps);
  // A few turns of an inner loop, such as a solver's iterations, make one step with the work around them.
  // Work that comes more rarely, such as logging, is only occasional. A kernel that takes another's place in
  // some turns adds no work at all.
  const Candidate inner = candidates.front();
  const auto outer = std::ranges::find_if(candidates, [&](const Candidate& one) {
    const bool holds_inner = static_cast<double>(one.length * one.steps) >=
                             policy::kRegularShare * static_cast<double>(inner.length * inner.steps);
    return one.kernels > inner.kernels && holds_inner && one.is_bounded &&
           policy::is_most(inner.longer, one.steps) && one.steps >= policy::kSteadySteps &&
           !is_same_loop(one.steps, inner.steps) && inner.steps < policy::kOccasional * one.steps;
  });
  if (outer != candidates.end()) candidates.erase(candidates.begin(), outer);
  return candidates;
}

}  // namespace

std::optional<Sequence> find_sequence(std::span<const Operation> operations, const std::set<Key>& known) {
  if (operations.empty()) return std::nullopt;
  Tiling tiling(operations);
  std::vector<Candidate> candidates;
  for (const Anchor& anchor : likely_anchors(operations, known)) {
    if (const std::optional<Candidate> candidate = tiling.evaluate(anchor)) candidates.push_back(*candidate);
  }
  if (candidates.empty()) return std::nullopt;
  candidates = whole_periods(std::move(candidates));
  // An anchor that some steps lack cuts fewer like pieces. One that a validation pass shares cuts more unlike
  // ones.
  const size_t most_steps = candidates.front().steps;
  std::erase_if(candidates, [&](const Candidate& one) { return !is_same_loop(one.steps, most_steps); });
  // The first step differs anyway, and so may lack an anchor or two.
  const auto merit = [](const Candidate& one) {
    return (2 * one.alike - 1) * static_cast<double>(one.steps);
  };
  const double best = merit(std::ranges::max(candidates, {}, merit));
  std::erase_if(candidates,
                [&](const Candidate& one) { return merit(one) + 2 * policy::kMinRepeats < best; });
  return std::ranges::max(candidates, {}, [&](const Candidate& one) {
    return std::tuple(known.contains(one.anchor), one.boundary_score, one.steps);
  });
}

}  // namespace coldtrace
