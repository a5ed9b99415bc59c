#include "collector/analysis/job/mismatch.h"

#include "collector/analysis/job/jobs.h"

namespace coldtrace {
namespace {

// 0 if all agree, as far as their calls were kept.
uint64_t first_disagreement(std::span<const Member> members) {
  const CommunicatorLog& longest =
      *std::ranges::max(members, {}, [](const Member& one) { return one.log->last_sequence(); }).log;
  const CommunicatorLog& shortest =
      *std::ranges::min(members, {}, [](const Member& one) { return one.log->last_sequence(); }).log;
  uint64_t first = 0;
  for (const auto& [process, log] : members) {
    for (const CommunicatorLog* reference : {&longest, &shortest}) {
      for (const Collective& own : log->collectives) {
        if (first != 0 && own.sequence >= first) break;
        const Collective* other = reference->find(own.sequence);
        if (other != nullptr && !log->calls[own.call].pairs_with(reference->calls[other->call]))
          first = own.sequence;
      }
    }
  }
  return first;
}

// True if this rank has earlier made that call right after the other.
bool usually_follows(const CollectiveCall& call, const CollectiveCall& other, uint64_t before,
                     const CommunicatorLog& log) {
  return std::ranges::adjacent_find(log.collectives, [&](const Collective& one, const Collective& next) {
           return next.sequence == one.sequence + 1 && next.sequence < before &&
                  log.calls[one.call].pairs_with(other) && log.calls[next.call].pairs_with(call);
         }) != log.collectives.end();
}

}  // namespace

std::optional<Mismatch> find_mismatch(const std::vector<WaitingRank>& ranks, Hang::Mismatch kind,
                                      const Report& report) {
  struct Group {
    WaitingRank first;
    uint64_t fewest_launches = UINT64_MAX;
  };
  std::map<std::tuple<bool, std::string, uint64_t, std::string, uint32_t>, Group> by_call;
  for (const WaitingRank& rank : ranks) {
    const CollectiveCall& call = rank.side.call;
    // Where sizes are known, ranks may well make the same call from different lines.
    const Site place =
        rank.side.has_size && kind != Hang::Mismatch::Cycle ? Site() : call.site.value_or(Site());
    const ProcessSummary& process = report.processes[rank.process];
    const bool stands_apart = rank.is_suspect && rank.side.has_size && kind == Hang::Mismatch::Cycle;
    Group& group =
        by_call.try_emplace({stands_apart, call.name, call.bytes, place.file, place.line}, Group{rank})
            .first->second;
    group.first.side.ranks.push_back(process.as_peer());
    group.first.is_suspect = group.first.is_suspect && rank.is_suspect;
    group.fewest_launches = std::min(group.fewest_launches, process.launches);
  }
  if (by_call.size() < 2) return std::nullopt;
  std::vector<Group> groups;
  groups.reserve(by_call.size());
  for (auto& [call, group] : by_call) groups.push_back(std::move(group));
  // The rank that broke its own pattern is at fault, or else the one in the minority.
  const auto innocence = [](const Group& group) {
    return std::pair(!group.first.is_suspect, group.first.side.ranks.size());
  };
  std::ranges::stable_sort(groups, {}, innocence);
  // But a minority that has got less far may be waiting in a smaller group, for one of the others.
  const bool may_be_left_behind = kind == Hang::Mismatch::Cycle && !groups[0].first.is_suspect &&
                                  groups[0].fewest_launches < groups[1].fewest_launches;
  Mismatch mismatch{groups[0].first.process,
                    0,
                    kind,
                    {},
                    innocence(groups[0]) < innocence(groups[1]) && !may_be_left_behind};
  for (Group& group : groups) mismatch.sides.push_back(std::move(group.first.side));
  return mismatch;
}

std::optional<Mismatch> find_mismatch(const Job& job, const Report& report) {
  std::optional<Mismatch> first;
  const auto when = [&](const Mismatch& one) { return report.processes[one.culprit].job_time(one.at); };
  for (auto& [hash, members] : members_of(job, report)) {
    std::erase_if(members, [](const Member& one) { return !one.log->is_numbered; });
    const uint64_t sequence = members.size() > 1 ? first_disagreement(members) : 0;
    std::vector<WaitingRank> ranks;
    for (const auto& [process, log] : members) {
      if (const Collective* own = log->find(sequence))
        ranks.push_back({process, {{}, log->calls[own->call], sequence, true}, own->is_new});
    }
    std::optional<Mismatch> found = find_mismatch(ranks, Hang::Mismatch::Differs, report);
    if (!found) continue;
    const CommunicatorLog& log = *std::ranges::find(members, found->culprit, &Member::process)->log;
    found->at = log.find(sequence)->called_at;
    if (found->is_culprit_sure && usually_follows(found->sides[0].call, found->sides[1].call, sequence, log))
      found->kind = Hang::Mismatch::Skipped;
    if (!first || when(*found) < when(*first)) first = std::move(found);
  }
  return first;
}

}  // namespace coldtrace
