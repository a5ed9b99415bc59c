#include "collector/analysis/units/peer_waits.h"

#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxPeerPositions = 4096;

void move_to_peers(Segment& gap, Cause from, PeerSamples::Count samples) {
  const auto share = std::ranges::find(gap.shares, from, &Segment::Share::cause);
  if (share == gap.shares.end() || samples.for_peers == 0) return;
  const Nanos moved = scaled(share->time, ratio(samples.for_peers, samples.all));
  share->time -= moved;
  if (share->time == 0) gap.shares.erase(share);
  const auto wait = std::ranges::find(gap.shares, Cause::PeerWait, &Segment::Share::cause);
  if (wait != gap.shares.end()) {
    wait->time += moved;
  } else {
    gap.shares.push_back({{Cause::PeerWait, moved, false}});
  }
}

}  // namespace

void PeerWaits::take(std::span<Unit> steps) {
  const auto each_gap = [steps](auto visit) {
    for (Unit& step : steps) {
      for (Segment& segment : step.segments) {
        if (segment.place.is_gap) visit(segment);
      }
    }
  };
  each_gap([this](const Segment& gap) {
    if (gap.peers.blocked.for_peers + gap.peers.running.for_peers > 0 &&
        by_position_.size() < kMaxPeerPositions)
      by_position_.try_emplace(gap.position);
  });
  if (by_position_.empty()) return;
  // Each gap has one vote, so that a stall's many samples do not stand for the ordinary gaps.
  const auto vote = [](PeerSamples::Count& votes, PeerSamples::Count own) {
    if (own.all == 0) return;
    ++votes.all;
    votes.for_peers += policy::is_most(own.for_peers, own.all) ? 1 : 0;
  };
  each_gap([&](const Segment& gap) {
    const auto found = by_position_.find(gap.position);
    if (found == by_position_.end()) return;
    vote(found->second.blocked, gap.peers.blocked);
    vote(found->second.running, gap.peers.running);
  });
  each_gap([this](Segment& gap) {
    const auto found = by_position_.find(gap.position);
    if (found == by_position_.end()) return;
    const auto& [blocked, running] = gap.peers;
    move_to_peers(gap, Cause::HostBlocked, blocked.all > 0 ? blocked : found->second.blocked);
    // One sample of a running thread says little about the rest of its gap.
    move_to_peers(gap, Cause::HostBusy, running.all > 1 ? running : found->second.running);
  });
}

}  // namespace coldtrace
