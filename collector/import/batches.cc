#include "collector/import/batches.h"

#include <algorithm>
#include <unordered_map>

#include "collector/events/base_name.h"
#include "collector/import/annotate.h"

namespace coldtrace::foreign {
namespace {

// Moves the times to begin at about a second. A file may count from 1970, which no Nanos can.
void rebase(Records& records) {
  if (records.all.empty()) return;
  // From the middle, so that one wild time does not push all the others out of range.
  const auto middle = records.all.begin() + std::ssize(records.all) / 2;
  std::ranges::nth_element(records.all, middle, {}, &Record::start);
  const Nanos centre = middle->start;
  constexpr Nanos kMonth = 30 * 24 * 3600 * kSecond;
  records.senseless += std::erase_if(records.all, [&](const Record& one) {
    return one.start < centre - kMonth || one.end > centre + kMonth;
  });
  if (records.all.empty()) return;
  const Nanos origin = std::ranges::min(records.all, {}, &Record::start).start - kSecond;
  if (records.ended_at && *records.ended_at <= centre + kMonth)
    records.info.ended_at =
        std::max(*records.ended_at, std::ranges::max(records.all, {}, &Record::end).end) - origin;
  for (Record& record : records.all) {
    record.start -= origin;
    record.end -= origin;
  }
  records.epoch += origin;
}

// The batches of one process.
class Feed {
 public:
  Feed(const Records& records, ProcessInfo info, bool has_device_times)
      : records_(records), has_device_times_(has_device_times) {
    // The same for a copy of the file, so that it does not count twice.
    batch_.process = std::hash<std::string>()(
        std::to_string(info.pid) + "|" + std::to_string(info.started_at_realtime) + "|" + info.rank() + "|" +
        info.fact("host") + "|" + std::to_string(records.all.size()) + "|" +
        std::to_string(records.all.empty() ? 0 : records.all.back().end));
    batch_.info = std::move(info);
  }

  bool is_due(Nanos time) const {
    return batch_.size() >= 32768 || (batch_.size() > 0 && time > batch_.complete_until + 200 * kMillisecond);
  }

  Batch take(Nanos time, ProcessState state) {
    batch_.complete_until = time;
    batch_.status = {state, batch_.status.emitted + batch_.size()};
    return std::exchange(batch_, {batch_.process, time, batch_.status});
  }

  void add(const Record& record) {
    const What& what = records_.what(record);
    const Where& where = records_.where(record);
    if (what.type == Type::Call) return add_call(record, what, where);
    if (what.type == Type::Device) {
      batch_.device_ops.push_back({record.start, record.end, record.correlation,
                                   static_cast<DeviceOpKind>(what.kind), name_id(what.name), where.device,
                                   where.owner, what.bytes, what.pageable});
    } else if (what.type == Type::Overhead) {
      batch_.spans.push_back({record.start, record.end, where.owner, static_cast<SpanKind>(what.kind)});
    } else if (what.type == Type::Nccl) {
      batch_.spans.push_back({record.start, record.end, where.owner, static_cast<SpanKind>(what.kind),
                              name_id(what.name), 0, what.id.value_or(0), what.bytes});
    } else if (what.type != Type::Operator) {
      add_annotation(record, what, where.owner);
    }
  }

  // Warm-up can end where a range first opens.
  void mark_if_new(const Record& range) {
    const std::string* name = records_.what(range).name;
    if (opened_.insert(name).second)
      batch_.spans.push_back(
          {range.start, range.start, records_.where(range).owner, SpanKind::Mark, name_id(name)});
  }

 private:
  void add_annotation(const Record& record, const What& what, ThreadId thread) {
    const auto flags =
        static_cast<uint8_t>((what.id ? Span::kHasId : 0) | (what.any_thread ? Span::kAnyThread : 0));
    const auto add = [&](SpanKind kind, Nanos end, ThreadId on) {
      batch_.spans.push_back({record.start, end, on, kind, name_id(what.name), flags, what.id.value_or(0)});
    };
    if (what.type == Type::Mark) return add(SpanKind::Mark, record.end, thread);
    if (record.site != 0) {
      const bool has_workers = what.name->find("MultiProcessing") != std::string::npos;
      batch_.spans.push_back({record.start, record.end, thread, has_workers ? SpanKind::Slept : SpanKind::Ran,
                              stack_id(record.site)});
    }
    // For any other range, the Range tells all.
    if (what.is_open || what.any_thread) add(SpanKind::RangeBegin, record.start, thread);
    if (!what.is_open) add(SpanKind::Range, record.end, what.end_thread != 0 ? what.end_thread : thread);
  }

  void set_operands(Call& call, Operands operands, uint32_t pid) const {
    if (operands.event != kUnknown) call.event = operands.event != 0 ? operands.event : kUnknown;
    if (operands.stream == kUnknown) return;
    const auto known = records_.stream_kinds.find({pid, operands.stream});
    call.stream = operands.stream;
    call.stream_kind = known != records_.stream_kinds.end() ? known->second : StreamKind::Unknown;
  }

  void add_call(const Record& record, const What& what, const Where& where) {
    const auto& shape = what.shape;
    batch_.calls.push_back(
        {.start = record.start,
         .end = record.end,
         .thread = where.owner,
         .correlation = has_device_times_ ? record.correlation : 0,
         .api = name_id(what.name),
         .kind = static_cast<CallKind>(what.kind),
         .flags = static_cast<uint8_t>(record.flags),
         .result = what.result,
         .subject = name_id(what.subject),
         .stack = stack_id(record.site),
         .bytes = what.bytes,
         .shape = {{shape[0], shape[1], shape[2]}, {shape[3], shape[4], shape[5]}, shape[6]}});
    Call& call = batch_.calls.back();
    const bool records_or_waits =
        call.only_orders_work() || call.kind == CallKind::Sync || call.kind == CallKind::Poll;
    set_operands(call, records_or_waits ? records_.operands_of(record) : Operands{what.stream}, where.pid);
  }

  NameId name_id(const std::string* name) {
    if (name == nullptr) return 0;
    const auto [entry, is_new] = names_.try_emplace(name, names_.size() + 1);
    if (is_new) batch_.definitions.names[entry->second] = *name;
    return entry->second;
  }

  StackId stack_id(uint32_t site) {
    if (site == 0 || site == kLastSite || !stacks_.insert(site).second) return site;
    const auto& [phase, inside] = records_.sites[site];
    Site& defined = batch_.definitions.sites[site] = {.phase = phase};
    if (!inside.empty()) defined.via = {inside};
    return site;
  }

  const Records& records_;
  bool has_device_times_;
  Batch batch_;
  std::unordered_map<const std::string*, NameId> names_;
  std::set<uint32_t> stacks_;
  std::set<const std::string*> opened_;
};

struct Presence {
  bool has_calls = false;
  bool has_device_times = false;
};

ProcessInfo info_of(const Records& records, uint32_t pid, Presence presence, bool compiles) {
  ProcessInfo info = records.info;
  info.pid = pid;
  info.level = "imported";
  info.started_at = kSecond;
  info.started_at_realtime = records.epoch + kSecond;
  if (const auto program = records.programs.find(pid); program != records.programs.end())
    info.facts["program"] = base_name(program->second);
  if (compiles) info.facts["compiler"] = "unknown";
  if (records.missed_start) info.facts["missed-start"] = "yes";
  if (!presence.has_calls) return info;
  const std::string lead = "a trace from " + info.fact("imported-from");
  info.unavailable["kernel-arguments"] =
      lead + " holds none, so alignment could not be checked; coldtrace record can";
  info.unavailable["host"] = lead + " is read without scheduler state or source lines" +
                             ", so stalls on the host may have no cause or place";
  if (!presence.has_device_times)
    info.unavailable["device-times"] =
        "the file holds calls but no GPU work; profile again, and let the profiler finish";
  return info;
}

std::map<uint32_t, Feed> feeds_for(const Records& records, const std::set<uint32_t>& compiling) {
  std::map<uint32_t, Presence> present;
  for (const Record& record : records.all) {
    Presence& presence = present[records.where(record).pid];
    presence.has_calls |= records.what(record).type == Type::Call;
    presence.has_device_times |= records.what(record).type == Type::Device;
  }
  const auto uses_gpu = [](const auto& entry) {
    return entry.second.has_calls || entry.second.has_device_times;
  };
  if (present.empty()) present[0] = {};
  std::map<uint32_t, Feed> feeds;
  const bool any_does = std::ranges::any_of(present, uses_gpu);
  for (const auto& entry : present) {
    const auto& [pid, presence] = entry;
    if (any_does ? uses_gpu(entry) : feeds.empty())
      feeds.try_emplace(pid, records, info_of(records, pid, presence, compiling.contains(pid)),
                        presence.has_device_times);
  }
  return feeds;
}

}  // namespace

void emit_batches(Records& records, const std::function<void(Batch)>& consume) {
  rebase(records);
  if (records.senseless > 0)
    records.flaws.push_back(std::to_string(records.senseless) +
                            " of the file's events have no usable time, and are left out");
  std::map<uint32_t, Feed> feeds = feeds_for(records, annotate(records));
  // Only calls are awaited by analysis; the rest may come early.
  const auto due_at = [&](const Record& record) {
    return records.what(record).type == Type::Call ? record.end : record.start;
  };
  std::ranges::sort(records.all, [&](const Record& one, const Record& other) {
    if (due_at(one) != due_at(other)) return due_at(one) < due_at(other);
    const auto innermost_first = [](const Record& record) {
      return std::pair(-record.start, (record.flags & Call::kNested) == 0);
    };
    if (innermost_first(one) != innermost_first(other)) return innermost_first(one) < innermost_first(other);
    return records.breaks_tie(one, other);
  });
  Nanos time = kSecond;
  for (; !records.all.empty(); records.all.pop_front()) {
    const Record& record = records.all.front();
    const auto feed = feeds.find(records.where(record).pid);
    if (feed == feeds.end()) continue;
    time = due_at(record);
    if (feed->second.is_due(time)) consume(feed->second.take(time, ProcessState::Running));
    if (records.what(record).type == Type::Annotation) feed->second.mark_if_new(record);
    feed->second.add(record);
  }
  for (auto& [pid, feed] : feeds) consume(feed.take(time, ProcessState::Exited));
}

}  // namespace coldtrace::foreign
