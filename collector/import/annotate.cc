#include "collector/import/annotate.h"

#include <algorithm>

namespace coldtrace::foreign {
namespace {

CallKind call_kind(const What& what) { return static_cast<CallKind>(what.kind); }

bool is_submission(const What& what) {
  return what.type == Type::Call && Call{.kind = call_kind(what), .result = what.result}.submits_work();
}

// The process with the most calls, for records that name none.
uint32_t main_pid(const Records& records) {
  std::map<uint32_t, uint64_t> weights;
  for (const Record& record : records.all) {
    if (const uint32_t pid = records.where(record).pid; pid != kUnknown)
      weights[pid] += records.what(record).type == Type::Call ? 1U << 30 : 1;
  }
  const auto most = std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; });
  return most != weights.end() ? most->first : 0;
}

void describe_by_work(Records& records, Record& call, const Record& op) {
  What what = records.what(call);
  const What& work = records.what(op);
  if (call_kind(what) == CallKind::Launch) {
    what.subject = work.name;
    what.shape = work.shape;
  } else if (call_kind(what) != CallKind::GraphLaunch) {
    what.bytes = work.bytes;
    if (work.subject != nullptr) what.subject = work.subject;
  }
  // The nodes of a graph run on streams that the driver picks.
  if (call_kind(what) != CallKind::GraphLaunch || static_cast<DeviceOpKind>(work.kind) == DeviceOpKind::Graph)
    what.stream = records.where(op).owner;
  // The name of a call such as cudaMemcpy does not tell its direction, and in this one it does not wait.
  if (work.device_to_device) call.flags &= ~Call::kBlocking;
  call.what = records.whats.id_of(what);
}

void join_calls_with_work(Records& records, uint32_t default_pid) {
  std::ranges::sort(records.all, [&](const Record& one, const Record& other) {
    if (one.correlation != other.correlation) return one.correlation < other.correlation;
    return one.correlation != 0 && records.breaks_tie(one, other);
  });
  // The submissions of one correlation, by process. They come before its device work.
  std::multimap<uint32_t, Record*> calls;
  uint32_t correlation = 0;
  for (Record& record : records.all) {
    if (std::exchange(correlation, record.correlation) != record.correlation) calls.clear();
    Where where = records.where(record);
    if (correlation != 0 && is_submission(records.what(record))) calls.emplace(where.pid, &record);
    if (records.what(record).type != Type::Device) continue;
    if (where.pid == kUnknown) {
      const auto nearest = std::ranges::min_element(
          calls, {}, [&](const auto& call) { return std::abs(call.second->start - record.start); });
      where.pid = nearest != calls.end() ? nearest->first : default_pid;
      record.where = records.wheres.id_of(where);
    }
    for (auto [call, end] = calls.equal_range(where.pid); call != end; ++call)
      describe_by_work(records, *call->second, record);
    if (calls.size() > 64) calls.clear();  // Such ids tell nothing.
  }
}

// Goes through the records by their start.
class Sweep {
 public:
  Sweep(Records& records, uint32_t default_pid) : records_(records), default_pid_(default_pid) {
    records.sites.id_of({});
  }

  void visit(Record& record) {
    const Type type = records_.what(record).type;
    if (type == Type::Call) return visit_call(record);
    if (type == Type::Overhead) return visit_overhead(record);
    if (type != Type::Annotation && type != Type::Operator) return;
    // A range that is not the thread's own to end says nothing of what the thread is doing.
    if (const What& range = records_.what(record);
        range.end_thread != 0 || (range.any_thread && range.is_open))
      return;
    Thread& thread = threads_[records_.where(record)];
    close_ranges(thread, record.start);
    note_loader(record, thread);
    if (type == Type::Annotation || thread.ranges.empty() || !is_operator(*thread.ranges.back()))
      thread.ranges.push_back(&record);
  }

  std::set<uint32_t> finish() {
    for (Record* overhead : homeless_) overhead->where = records_.wheres.id_of({default_pid_, 0});
    return compiling_;
  }

 private:
  struct Thread {
    std::vector<const Record*> ranges;  // that are open; of operators, only the outermost
    Nanos busy_until = INT64_MIN;
    Nanos ordering_until = INT64_MIN;  // the end of its last quick call that only orders work
    std::vector<Record*> loads;        // since its last launch
  };
  struct Process {
    std::set<const std::string*> seen;  // calls and kernels
    bool has_submitted = false;
  };

  bool is_operator(const Record& record) const { return records_.what(record).type == Type::Operator; }

  void change(Record& record, const auto& edit) {
    What what = records_.what(record);
    edit(what);
    record.what = records_.whats.id_of(what);
  }

  void close_ranges(Thread& thread, Nanos time) const {
    const auto has_ended = [&](const Record& range) {
      return range.end <= time && !records_.what(range).is_open;
    };
    while (!thread.ranges.empty() && has_ended(*thread.ranges.back())) thread.ranges.pop_back();
  }

  // PyTorch puts a range around each batch that a DataLoader gives. One that fills most of a gap stands for a
  // sample of the thread's stack.
  void note_loader(Record& range, const Thread& thread) {
    const std::string& name = *records_.what(range).name;
    if (name.starts_with("enumerate(DataLoader)") && thread.busy_until != INT64_MIN &&
        range.end - range.start > std::max(range.start - thread.busy_until, kSlowBookkeeping))
      range.site = std::min(records_.sites.id_of({"", name}), kLastSite);
  }

  // PyTorch's profiler gives these no thread. They go to the call around them, or else to the next.
  void visit_overhead(Record& record) {
    if (records_.where(record).owner == kUnknown) {
      if (last_call_ == nullptr || last_call_->end <= record.start) return homeless_.push_back(&record);
      record.where = last_call_->where;
    }
    finish_overhead(record);
  }

  // A load outside any call stands for a call that was not recorded.
  void finish_overhead(Record& record) {
    const auto kind = static_cast<SpanKind>(records_.what(record).kind);
    if ((kind != SpanKind::FunctionLoad && kind != SpanKind::ModuleLoad) ||
        threads_[records_.where(record)].busy_until > record.start)
      return;
    change(record, [](What& what) {
      what = {Type::Call, static_cast<uint8_t>(CallKind::ModuleLoad), what.name};
    });
    visit_call(record);
  }

  // Analysis passes over these, so the gap around one must stay whole and go to the next call.
  void visit_quick_ordering_call(Record& record) {
    Thread& thread = threads_[records_.where(record)];
    const Nanos enclosing_end = std::max(thread.busy_until, thread.ordering_until);
    if (record.end <= enclosing_end && record.start < enclosing_end) record.flags |= Call::kNested;
    thread.ordering_until = std::max(thread.ordering_until, record.end);
  }

  void visit_call(Record& record) {
    if (Call{.kind = call_kind(records_.what(record))}.only_orders_work() &&
        record.end - record.start < kSlowBookkeeping)
      return visit_quick_ordering_call(record);
    for (Record* overhead : std::exchange(homeless_, {})) {
      overhead->where = record.where;
      finish_overhead(*overhead);
    }
    const Where& where = records_.where(record);
    Thread& thread = threads_[where];
    close_ranges(thread, record.start);
    if (call_kind(records_.what(record)) == CallKind::ModuleLoad) note_load(record, thread);
    // Libraries call cuInit again, to no effect.
    if (call_kind(records_.what(record)) == CallKind::Init && !processes_[where.pid].seen.empty())
      change(record, [](What& what) { what.kind = static_cast<uint8_t>(CallKind::Query); });
    if (record.end <= thread.busy_until && record.start < thread.busy_until) {
      record.flags |= Call::kNested;
      return;
    }
    mark_if_first(record, processes_[where.pid]);
    if (call_kind(records_.what(record)) == CallKind::Launch) judge_loads_before(record, thread);
    record.site = site_of(record, thread);
    thread.busy_until = record.end;
    last_call_ = &record;
  }

  void mark_if_first(Record& record, Process& process) const {
    constexpr Nanos kQuickestStart = 20 * kMillisecond;
    const What& what = records_.what(record);
    const std::string* subject =
        call_kind(what) == CallKind::Launch && what.subject != nullptr ? what.subject : what.name;
    process.has_submitted |= is_submission(what);
    if (!process.seen.insert(subject).second || records_.missed_start) return;
    record.flags |= Call::kFirst;
    const bool says_why = call_kind(what) >= CallKind::Init && call_kind(what) <= CallKind::FunctionLoad;
    if (!process.has_submitted && !says_why && record.end - record.start >= kQuickestStart &&
        call_kind(what) != CallKind::Sync)
      record.flags |= Call::kMayStartCuda;
  }

  // To analysis, a load with no subject is of code that was made just now.
  void note_load(Record& record, Thread& thread) {
    change(record, [this](What& what) { what.subject = records_.keep(""); });
    const What& what = records_.what(record);
    if (!what.name->starts_with("cuLibrary") && !what.name->starts_with("cuModuleLoadFat") &&
        thread.loads.size() < 64)
      thread.loads.push_back(&record);
  }

  // The runtime and PyTorch's own operators load code that was built with them. Compilers launch theirs
  // through the driver.
  void judge_loads_before(Record& launch, Thread& thread) {
    const std::vector<Record*> loads = std::exchange(thread.loads, {});
    if (loads.empty() || (launch.flags & Call::kRuntime) != 0 || built_in_operator(thread) != nullptr) return;
    for (Record* load : loads) change(*load, [](What& what) { what.subject = nullptr; });
    launch.flags |= Call::kFirst;
    compiling_.insert(records_.where(launch).pid);
  }

  const Record* built_in_operator(const Thread& thread) const {
    const bool is_one = !thread.ranges.empty() && is_operator(*thread.ranges.back()) &&
                        records_.what(*thread.ranges.back()).name->starts_with("aten::");
    return is_one ? thread.ranges.back() : nullptr;
  }

  // Like the agent's stacks, these go to the calls that may need explaining.
  uint32_t site_of(const Record& call, const Thread& thread) {
    constexpr Nanos kWorthAStack = 200 * kMicrosecond;
    const bool after_gap = thread.busy_until == INT64_MIN || call.start - thread.busy_until >= kWorthAStack;
    const bool is_load = call_kind(records_.what(call)) == CallKind::ModuleLoad;
    if ((call.flags & Call::kFirst) == 0 && !after_gap && !is_load && call.end - call.start < kWorthAStack)
      return 0;
    std::string phase;
    for (auto range = thread.ranges.rbegin(); range != thread.ranges.rend(); ++range) {
      const std::string& name = *records_.what(**range).name;
      if (name.starts_with("ProfilerStep#")) continue;
      phase.insert(0, phase.empty() ? name : name + " > ");
      if (!is_operator(**range)) break;
    }
    const Record* inside = built_in_operator(thread);
    const bool all_along =
        inside != nullptr && (!after_gap || inside->start - kMillisecond <= thread.busy_until);
    const uint32_t site = records_.sites.id_of({phase, all_along ? *records_.what(*inside).name : ""});
    // A compiler's load needs a stack, even one that tells nothing.
    return site != 0 ? std::min(site, kLastSite) : is_load ? kLastSite : 0;
  }

  Records& records_;
  uint32_t default_pid_;
  std::map<Where, Thread> threads_;
  std::map<uint32_t, Process> processes_;
  const Record* last_call_ = nullptr;
  std::vector<Record*> homeless_;
  std::set<uint32_t> compiling_;
};

}  // namespace

std::set<uint32_t> annotate(Records& records) {
  const uint32_t default_pid = main_pid(records);
  join_calls_with_work(records, default_pid);
  std::ranges::sort(records.all, [&](const Record& one, const Record& other) {
    if (one.start != other.start) return one.start < other.start;
    return one.end != other.end ? one.end > other.end : records.breaks_tie(one, other);
  });
  Sweep sweep(records, default_pid);
  for (Record& record : records.all) sweep.visit(record);
  return sweep.finish();
}

}  // namespace coldtrace::foreign
