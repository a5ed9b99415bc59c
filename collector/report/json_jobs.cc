// Jobs and hangs in the JSON report.
#include "collector/events/demangle.h"
#include "collector/report/hang_wording.h"
#include "collector/report/json_tree.h"

namespace coldtrace {
namespace {

Json peer_tree(const Peer& peer) {
  Json object = {{"pid", peer.pid}};
  if (peer.rank) object["rank"] = *peer.rank;
  set_text(object, "host", peer.host);
  return object;
}

Json peers_tree(const std::vector<Peer>& peers) {
  Json list = Json::array();
  for (const Peer& peer : peers) list.push_back(peer_tree(peer));
  return list;
}

Json call_tree(const CollectiveCall& call, uint64_t sequence, bool has_size) {
  Json object = Json::object();
  set_text(object, "name", call.name);
  if (has_size) object["bytes"] = call.bytes;
  if (sequence != 0) object["sequence"] = sequence;
  if (call.site) object["site"] = site_tree(*call.site);
  return object;
}

}  // namespace

Json thread_tree(const ThreadWait& thread, bool with_stacks) {
  Json object = {{"thread", thread.thread}, {"wait", describe_wait(thread)}};
  set_text(object, "api", thread.api);
  if (thread.place()) object["site"] = site_tree(thread.stack);
  if (thread.is_inferred) object["inferred"] = true;
  for (const Frame& frame : with_stacks ? thread.stack.frames : std::vector<Frame>())
    object[frame.is_python ? "python_stack" : "native_stack"].push_back(
        site_tree({frame.function, frame.file, frame.line, "", frame.offset}));
  return object;
}

void add_hang(Json& object, const Hang& detail) {
  const OpenUnit& unit = detail.unit;
  object.update(
      {{"deadlock", unit.state == OpenUnit::State::Deadlock || detail.mismatch == Hang::Mismatch::Cycle},
       {"threads", Json::array()},
       {"victims", Json::array()}});
  for (const ThreadWait& thread : unit.chain) object["threads"].push_back(thread_tree(thread, true));
  for (const ThreadWait& thread : unit.others) object["other_threads"].push_back(thread_tree(thread, true));
  for (const OpenUnit::Kernel& kernel : unit.unfinished)
    object["kernels"].push_back(kernel.name.empty() ? "(graphs)" : demangle(kernel.name));
  for (const Hang::Victim& victim : detail.victims) {
    Json& entry = object["victims"].emplace_back(peer_tree(victim.process));
    entry.update(thread_tree(victim.wait, false));
    entry["waited_ms"] = ms(victim.waited);
    if (victim.collective)
      entry["collective"] = call_tree(*victim.collective, victim.sequence, victim.sequence != 0);
  }
  for (const Hang::Side& side : detail.sides) {
    Json& entry = object["calls"].emplace_back(call_tree(side.call, side.sequence, side.has_size));
    entry["ranks"] = peers_tree(side.ranks);
  }
  constexpr auto kMismatches = std::to_array<const char*>({"", "differs", "skipped", "exited", "cycle"});
  if (detail.mismatch != Hang::Mismatch::None)
    object.update({{"mismatch", kMismatches[static_cast<size_t>(detail.mismatch)]},
                   {"culprit_known", detail.is_culprit_sure}});
  if (!detail.alike.empty()) object["alike"] = peers_tree(detail.alike);
  if (!detail.unseen_ranks.empty()) object["unseen_ranks"] = detail.unseen_ranks;
}

Json late_rank_tree(const Bottleneck::Late& late) {
  Json object = {{"category", kCategoryNames[static_cast<size_t>(late.category)]},
                 {"own_ms", ms(late.own)},
                 {"others_ms", ms(late.others)},
                 {"waiting_ranks", late.waiting_ranks}};
  if (late.arrives_after) object["arrives_after_ms"] = ms(*late.arrives_after);
  if (!late.also_late.empty()) object["alike"] = peers_tree(late.also_late);
  return object;
}

Json job_tree(const Job& job, const Report& report) {
  constexpr double kPartsInMillion = 1e6;
  Json object = {{"size", job.size},
                 {"hosts", job.hosts},
                 {"missing_ranks", job.missing},
                 {"ranks", Json::array()},
                 {"collectives", Json::array()}};
  set_text(object, "id", job.id);
  if (!job.has_unrelated_clocks) object["clock_error_ms"] = ms(job.clock_error);
  for (const size_t index : job.processes) {
    const ProcessSummary& process = report.processes[index];
    object["ranks"]
        .emplace_back(peer_tree(process.as_peer()))
        .update({{"clock_offset_ms", ms(process.clock.offset)},
                 {"clock_drift_ppm", rounded(process.clock.drift * kPartsInMillion)}});
  }
  for (const Job::CollectiveTime& time : job.collectives) {
    Json& entry = object["collectives"].emplace_back(Json{{"name", time.name},
                                                          {"bytes", time.bytes},
                                                          {"matched", time.matched},
                                                          {"waiting_ms", ms(time.waiting)}});
    if (time.transfer) entry["transfer_ms"] = ms(*time.transfer);
  }
  return object;
}

}  // namespace coldtrace
