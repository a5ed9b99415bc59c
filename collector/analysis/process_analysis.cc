#include "collector/analysis/process_analysis.h"

#include "collector/analysis/budget/start_budget.h"
#include "collector/analysis/budget/wall_time.h"
#include "collector/analysis/detectors/detectors.h"
#include "collector/events/demangle.h"
#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

constexpr Nanos kMaxLookBack = 30 * kSecond;
constexpr size_t kMaxUnmatched = 65536;
constexpr size_t kMaxUnclaimed = 600'000;

bool has_tf32(const ProcessInfo& info) {
  constexpr uint32_t kAmpere = 8;
  return std::ranges::any_of(info.devices, [](const Device& device) { return device.major >= kAmpere; });
}

// Where the host runs ahead, a stall's cost falls on several steps, and none of them takes the whole sum.
void limit_to_worst_step(const StepSummary& steps, Nanos warm, std::span<Finding> findings) {
  for (Finding& finding : findings) {
    const auto* spike = std::get_if<Spike>(&finding.detail);
    if (spike != nullptr && spike->in_steps && spike->series == steps.key && finding.first_at >= warm)
      finding.worst = std::min(finding.worst, steps.worst);
  }
}

}  // namespace

ProcessAnalysis::ProcessAnalysis(WarmupRule warmup, std::optional<Nanos> deadline, const UnitNames& names,
                                 AccountObserver* observer)
    : observer_(observer),
      warmup_(std::move(warmup)),
      deadline_(deadline.value_or(kLatestTime)),
      progress_(names),
      ranges_(names) {
  if (!names.request.empty()) requests_.emplace(std::exchange(deadline_, kLatestTime));
}

void ProcessAnalysis::consume(Batch batch) {
  if (batch.info) {
    summary_.info = std::move(*batch.info);
    results_.init.set_info(summary_.info);
    results_.first_calls.set_info(summary_.info);
    record_.has_managed_memory = record_.has_managed_memory || !summary_.info.fact("managed-memory").empty();
    record_.overhead = TracingOverhead::of(summary_.info);
    is_python_ = summary_.info.runs_python();
    missed_start_ = !summary_.info.fact("missed-start").empty();
  }
  record_.definitions.add(batch.definitions);
  summary_.id = batch.process;
  summary_.state = batch.status.state;
  summary_.emitted = batch.status.emitted;
  summary_.dropped = batch.status.dropped;
  summary_.events += batch.size();
  summary_.calls += batch.calls.size();
  note_end_of_standstill(batch);
  progress_.consume(batch, record_.definitions);

  record_.sampled.consume(batch);
  take_device_ops(batch.device_ops);
  take_spans(batch.spans);
  for (const HostSample& host_sample : batch.host_samples) {
    summary_.events += is_agent_event(host_sample) ? 1 : 0;
    if (start_log_.take(host_sample) || host_sample.kind >= HostSampleKind::DumpedThread) continue;
    host_sample.kind == HostSampleKind::GpuState ? record_.gpus.add(host_sample)
                                                 : record_.host.add(host_sample);
  }
  for (const Call& call : batch.calls) {
    summary_.events += call.repeats;
    note_extent(call.start, call.end);
    record_.long_calls.add(call);
    record_.delegated.observe(call);
  }
  record_.window.add(std::move(batch.calls), batch.complete_until);
  release(false);
}

// Without what is known of the loop, which a live analysis has at other times than one of a file.
void ProcessAnalysis::note_end_of_standstill(const Batch& batch) {
  const auto call = std::ranges::find_if(batch.calls, &Call::shows_progress);
  if (call == batch.calls.end() || progress_.dumps().empty() ||
      call->start < progress_.worked_at() + policy::kHangAfter)
    return;
  const OpenUnit unit = find_open_unit({progress_, record_.definitions, {}, 0, call->start, true});
  if (!unit.is_stuck() || unit.interval.length() < unit.threshold) return;
  if (!unit.has_paused_there) record_.host.add_standstill(unit.interval);
  last_standstill_ = {unit, progress_.launches()};
}

void ProcessAnalysis::note_extent(Nanos start, Nanos end) {
  summary_.first_at = std::min(summary_.first_at, start);
  summary_.last_at = std::max(summary_.last_at, end);
}

void ProcessAnalysis::take_spans(const std::vector<Span>& spans) {
  for (const Span& span : spans) {
    warmup_.observe(span);
    start_log_.observe(span);
    collectives_.observe(span, record_.definitions);
    // The Python module's requests need no option, so the first one shows that there are any.
    if (!requests_ && span.is_annotation() && ranges_.is_request(span, record_.definitions))
      requests_.emplace(std::exchange(deadline_, kLatestTime));
    if (span.kind == SpanKind::Range && ranges_.observe(span, record_.definitions))
      requests_->add({span.start, span.end}, span.thread, label_of(span, record_.definitions));
    record_.spans.add(span);
    record_.delegated.observe(span);
    if (span.kind == SpanKind::PythonGc) record_.host.add_collection(span);
  }
}

void ProcessAnalysis::take_device_ops(const std::vector<DeviceOp>& ops) {
  std::vector<Interval> busy;
  busy.reserve(ops.size());
  for (const DeviceOp& op : ops) {
    busy.push_back({op.start, op.end});
    if (!summary_.devices_used.contains(op.device)) summary_.devices_used.insert(op.device);
    note_extent(op.start, op.end);
    summary_.kernels += op.kind == DeviceOpKind::Kernel ? 1 : 0;
    summary_.graphs += op.kind == DeviceOpKind::Graph ? 1 : 0;
    summary_.late += op.end < record_.window.released_until() ? 1 : 0;
    alignment_.observe(op);
    if (auto launch = unanswered_launches_.extract(op.correlation)) {
      alignment_.add_time(launch.mapped(), op);
    } else {
      unclaimed_ops_.add(op);
    }
  }
  record_.device_busy.add(std::move(busy));
  // Records of work that no traced call submitted.
  if (unclaimed_ops_.size() > 2 * record_.window.size() + ops.size() + kMaxUnmatched) {
    unclaimed_ops_.forget_before(record_.window.released_until());
    if (unclaimed_ops_.size() > kMaxUnclaimed) unclaimed_ops_.forget_before(kLatestTime);
  }
}

void ProcessAnalysis::release(bool at_end) {
  while (record_.window.release(at_end)) {
    const Nanos until = record_.window.released_until();
    record_.delegated.read_until(
        std::min(until + policy::kReorderWindow / 2, record_.window.complete_until()));
    while (Call* call = record_.window.next()) analyse(*call);
    // The gap in which a request ends has its causes only once the next call has come.
    if (requests_)
      requests_->judge_until(until - policy::kReorderWindow / 4, {attributor_.lanes(), results_.init});
    ranges_.forget_steps_before(results_.account.uncut_from(until - kMaxLookBack));
    alignment_.forget_before(until);
    record_.sampled.forget_before(until - policy::kReorderWindow);
    collectives_.close_before(until - policy::kReorderWindow);
    record_.host.forget_before(until - kMaxLookBack);
  }
}

void ProcessAnalysis::analyse(Call& call) {
  if (call.kind == CallKind::EventRecord) {
    if (record_.event_recorded_at.size() >= kMaxUnmatched) record_.event_recorded_at.clear();
    record_.event_recorded_at[call.event] = call.start;
  }
  // Such a call matters only if it stalled, or ended a stall.
  if (call.only_orders_work() && call.stack == 0 && call.duration() < policy::kMinSegment) return;
  // The agent cannot tell which kernels had run before it came, but the driver tells which it loads.
  if (missed_start_ && call.kind == CallKind::Launch && record_.spans.loaded_function_in(call))
    call.flags |= Call::kFirst;
  alignment_.observe(call);
  start_log_.observe(call);

  if (call.kind == CallKind::Node) return;
  if (call.kind == CallKind::GraphLaunch && !record_.graph_names.contains(call.graph)) {
    if (record_.graph_names.size() >= kMaxUnmatched) record_.graph_names.clear();
    const Key name = alignment_.name_of_graph(call.graph);
    record_.graph_names[call.graph] = name != 0 ? name : call.graph;
  }
  std::optional<DeviceOp> work;
  if (call.submits_work() && !call.has(Call::kNested)) {
    summary_.launches += call.kind == CallKind::Launch ? 1 : 0;
    summary_.graph_launches += call.kind == CallKind::GraphLaunch ? 1 : 0;
    is_untimed_ = call.correlation == 0;

    if (!is_untimed_) work = match_with_device(call);
  }
  if (call.kind == CallKind::Launch && (kernels_.size() < kMaxUnmatched || kernels_.contains(call.subject))) {
    const auto [entry, is_new] = kernels_.try_emplace(call.subject);
    if (is_new) entry->second = is_collective(record_.definitions.name(call.subject));
    if (entry->second && !call.has(Call::kNested)) collectives_.note_kernel(call, work ? &*work : nullptr);
  }
  if (is_untimed_ && call.completes_wait()) collectives_.note_wait(call);
  const bool may_be_sampled =
      is_untimed_ && call.runs_kernels() && call.submits_work() && record_.sampled.has_any();
  const SampledTimes::Launch sampled = may_be_sampled ? record_.sampled.take(call) : SampledTimes::Launch();
  if (is_untimed_) alignment_.time_on_host(call, sampled);
  Account& account = results_.account;
  const std::optional<size_t> lane = attributor_.observe(call, work ? &*work : nullptr, account.logs());
  if (lane && call.runs_kernels()) account.logs()[*lane].operations.back().sampled = sampled.estimate;
  const bool is_due = lane && account.is_due(*lane);
  if (lane && requests_) pass_to_requests(*lane);
  if (is_due) account.cut(*lane, context_of(results_));
  if (is_due && requests_) operations_passed_[*lane] = account.logs()[*lane].operations.size();
  if (results_.init.is_full() || (is_due && account.holds_many())) take_odd_units(results_);
}

void ProcessAnalysis::pass_to_requests(size_t lane) {
  const LaneLog& log = results_.account.logs()[lane];
  if (lane >= operations_passed_.size()) operations_passed_.resize(lane + 1);
  const auto fresh =
      std::span(log.operations).subspan(std::exchange(operations_passed_[lane], log.operations.size()));
  size_t first_segment = log.segments.size();
  for (const Operation& operation : fresh) first_segment -= operation.segments;
  for (const Operation& operation : fresh) {
    requests_->observe(lane, operation, std::span(log.segments).subspan(first_segment, operation.segments));
    first_segment += operation.segments;
  }
}

std::optional<DeviceOp> ProcessAnalysis::match_with_device(const Call& call) {
  if (std::optional<DeviceOp> op = unclaimed_ops_.claim(call.correlation)) {
    if (call.runs_kernels()) alignment_.add_time(call, *op);
    return op;
  }
  if (!call.has(Call::kArgumentsChecked)) return std::nullopt;
  // Launches that were captured into a graph are never answered.
  if (unanswered_launches_.size() >= kMaxUnmatched) unanswered_launches_.clear();
  unanswered_launches_.try_emplace(call.correlation, call);
  return std::nullopt;
}

Account::Context ProcessAnalysis::context_of(const Results& results) const {
  return {{results.init, warmup_.time(summary_.first_at, record_.definitions), deadline_,
           is_python_ ? policy::kSlowDispatch : policy::kMinSegment, observer_},
          ranges_.steps(),
          attributor_.lanes()};
}

Nanos ProcessAnalysis::warm_since(const Results& results) const {
  return context_of(results).warm_since.value_or(results.account.steady_since());
}

void ProcessAnalysis::take_odd_units(Results& results) const {
  std::vector<InitStall> stalls = results.init.take();
  for (const InitStall& stall : stalls) {
    const CostBreakdown& cost = stall.cost;
    add_start_claims(cost, results.start_claims);
    if (observer_ != nullptr)
      observer_->add_initialisation(cost.interval, cost.leading_cause(), cost.site_stack);
  }
  results.first_calls.add(std::move(stalls), warm_since(results));
  results.account.take_odd_units(context_of(results));
}

ProcessSummary ProcessAnalysis::finish(std::vector<Finding>& findings) {
  release(true);
  attributor_.finish();
  if (requests_) requests_->judge_until(kLatestTime, {attributor_.lanes(), results_.init});
  if (summary_.state != ProcessState::Exited) {
    for (const CallInFlight& call : progress_.in_flight()) {
      summary_.in_flight.push_back({call.thread, record_.definitions.name(call.api), call.since});
      note_extent(call.since, std::max(call.since, record_.window.complete_until()));
    }
  }
  return conclude(results_, findings);
}

ProcessAnalysis::Results ProcessAnalysis::results_so_far() {
  if (summary_.state != ProcessState::Running) release(true);
  Results copy = results_;
  // A thread's last cold call waits for the next one to join it, which may be days away.
  attributor_.preview(copy.init, record_.window.empty()
                                     ? kLatestTime
                                     : record_.window.released_until() - policy::kReorderWindow / 2);
  return copy;
}

ProcessSummary ProcessAnalysis::so_far(std::vector<Finding>& findings) {
  Results copy = results_so_far();
  return conclude(copy, findings);
}

void ProcessAnalysis::catch_up() {
  if (!warm_since_ || judged_until() < *warm_since_ + policy::kEstablished) return;
  results_.account.catch_up(context_of(results_));
  for (size_t lane = 0; lane < operations_passed_.size(); ++lane)
    operations_passed_[lane] = results_.account.logs()[lane].operations.size();
}

void ProcessAnalysis::age() {
  if (!warm_since_) return;
  take_odd_units(results_);
  forgotten_before_ = std::max<Nanos>(judged_until() - policy::kRecentPast, 0);
  results_.account.forget_before(forgotten_before_);
  if (requests_) requests_->forget_slowest_before(forgotten_before_);
  record_.gpus.forget_before(forgotten_before_);
  alignment_.make_room();
}

bool ProcessAnalysis::may_hang(Nanos now) const {
  return summary_.state == ProcessState::Running && progress_.may_stand_still(now);
}

ProcessSummary ProcessAnalysis::standing(Nanos now) {
  const uint64_t launches = summary_.launches + summary_.graph_launches;
  // A loop that goes on beside a thread that waits tells nothing new.
  const bool is_stale = now > progress_.worked_at() + policy::kPollingPause
                            ? launches_in_loop_facts_ != launches
                            : !loop_.is_warm;
  if (may_hang(now) && is_stale) {
    Results copy = results_so_far();
    summarise(copy);
  }
  ProcessSummary summary = summary_;
  summary.last_at =
      std::max(summary.last_at, summary.state == ProcessState::Running ? now : summary.info.ended_at);
  summary.first_at = std::min(summary.first_at, summary.last_at);
  add_standing(summary, summary.state == ProcessState::Running ? now : summary.last_at);
  return summary;
}

void ProcessAnalysis::note_loop(const Account& account, const ProcessSummary& summary) {
  launches_in_loop_facts_ = summary.launches + summary.graph_launches;
  // Of a process that already stood still when it was attached to, nothing is usual.
  const bool was_attached =
      summary.info.facts.contains("attached") || summary.info.facts.contains("seen-from-outside");
  loop_ = {.is_warm = summary.warm_since || (was_attached && progress_.worked_at() == 0)};
  if (summary.requests) loop_.p99 = summary.requests->p99;
  const Series* main = account.main_series();
  if (main == nullptr || !summary.steps) return;
  for (const auto& [thread, progress] : progress_.threads()) {
    if (const std::optional<size_t> lane = attributor_.lanes().lane_of(thread);
        lane && main->lanes().contains(*lane))
      loop_.threads.insert(thread);
  }
  const StepSummary& steps = *summary.steps;
  loop_.p99 = std::max(loop_.p99, steps.p99);
  loop_.launches =
      ratio(static_cast<Nanos>(main->usual_steps().launches), static_cast<Nanos>(main->usual_steps().count));
  loop_.has_device_times = steps.gpu_busy && !steps.sampled_gpu_busy;
  loop_.idle_share = steps.share_of_span(steps.idle);
}

void ProcessAnalysis::add_standing(ProcessSummary& summary, Nanos now) const {
  ProcessInfo& info = summary.info;
  summary.worked_at = progress_.worked_at();
  summary.communicators =
      std::make_shared<const Communicators>(collectives_.communicators(record_.definitions));
  const auto largest =
      std::ranges::max_element(*summary.communicators, {}, [](const auto& one) { return one.second.size; });
  if (largest != summary.communicators->end() && largest->second.size > 1 && largest->second.is_numbered)
    info.facts[std::string(kCommunicatorRank)] = std::to_string(largest->second.rank);
  if (!info.is_imported()) summary.open_unit = open_unit_of(summary, now);
}

OpenUnit ProcessAnalysis::open_unit_of(const ProcessSummary& summary, Nanos now) const {
  const ProcessInfo& info = summary.info;
  const bool has_ended = summary.state == ProcessState::Exited || summary.state == ProcessState::Vanished;
  // Exit handlers may make calls of their own.
  const Nanos end = has_ended && info.exit_began_at != 0 ? std::min(info.exit_began_at, now) : now;
  OpenUnit unit = find_open_unit({progress_, record_.definitions, loop_, std::min(info.started_at, end), end,
                                  !info.fact("thread-dumps").empty(), has_ended});
  // Work that fails has still come to an end by itself, unlike a wait that fails.
  const auto was_cut_short = [&](const OpenUnit& open) {
    return summary.state == ProcessState::Vanished || info.fact("exit") == "interrupted" ||
           (info.fact("exit") == "failure" && open.state != OpenUnit::State::Busy);
  };
  if (has_ended && last_standstill_ && unit.interval.length() < policy::kHangAfter) {
    // The program's own clean-up may use the GPU once more.
    auto [last, launches] = *last_standstill_;
    const bool only_cleaned_up =
        last.interval.end + policy::kTimeToDie > end &&
        static_cast<double>(progress_.launches() - launches) <= policy::kRanLong * loop_.launches;
    last.is_warm = loop_.is_warm;
    if (summary.steps)
      last.threshold = std::max(last.threshold, scaled(summary.steps->p50, policy::kHangFactor));
    if (only_cleaned_up && was_cut_short(last)) return last;
  }
  return has_ended && unit.state > OpenUnit::State::Undecided && !was_cut_short(unit) ? OpenUnit() : unit;
}

ProcessSummary ProcessAnalysis::summarise(Results& results) {
  ProcessSummary summary = summary_;
  if (summary.first_at > summary.last_at) summary.first_at = summary.last_at = summary.info.started_at;
  summary.dialect = main_dialect(record_.definitions);
  summary.ranges = ranges_.groups();
  summary.has_named_steps = ranges_.has_steps();
  if (requests_) summary.requests = requests_->summary(record_.definitions);
  for (const auto& [kernel, is_collective] : kernels_)
    summary.kernel_names.insert(std::hash<std::string>()(demangle(record_.definitions.name(kernel))));
  Account& account = results.account;
  account.close(context_of(results));
  take_odd_units(results);
  const Nanos warm = warm_since(results);
  if (warm <= summary.last_at) summary.warm_since = warm;
  warm_since_ = summary.warm_since;
  // The silence before a kill is often the trouble itself.
  if (summary.state == ProcessState::Vanished)
    summary.last_at = std::max(summary.last_at, summary.info.ended_at);
  const Nanos last_work_at = account.last_work_at();
  const Series* main = account.main_series();
  for (const auto& [key, series] : account.series()) {
    if (&series == main) summary.steps = series.summary(record_.definitions);
    if (&series != main && series.count() >= policy::kSteadySteps && series.last_at() > warm &&
        series.last_at() <= last_work_at)
      summary.other_series.push_back(series.summary(record_.definitions));
  }
  std::ranges::stable_sort(summary.other_series, std::greater(), &StepSummary::total);
  note_loop(account, summary);
  add_standing(summary, std::max({summary.last_at, summary.info.ended_at, record_.window.complete_until()}));
  if (summary.state != ProcessState::Exited && summary.open_unit.state != OpenUnit::State::Progress &&
      !summary.open_unit.chain.empty())
    summary.last_at = std::max(summary.last_at, summary.open_unit.interval.end);
  summary.time = wall_time_of(summary, {warm, last_work_at, account.idle_since(warm, record_.definitions)});
  const Nanos start = start_of(summary);
  summary.startup = start_budget(start_log_, results.start_claims, {start, start + summary.time.startup},
                                 summary, record_.definitions);
  const Nanos work_end = std::max(start, last_work_at != 0 ? last_work_at : summary.last_at);
  const Nanos first_step_end = std::clamp(account.first_step_end(), start, work_end);
  summary.startup.first_step = first_step_end - start;
  summary.startup.later_stalls = results.init.stalls().covered({first_step_end, work_end});
  return summary;
}

ProcessSummary ProcessAnalysis::conclude(Results& results, std::vector<Finding>& findings) {
  ProcessSummary summary = summarise(results);
  const Account& account = results.account;
  const Series* main = account.main_series();
  const Nanos warm = warm_since(results);
  const Nanos last_work_at = account.last_work_at();
  const size_t first = findings.size();
  const auto add = [&findings](std::vector<Finding> more) {
    std::ranges::move(more, std::back_inserter(findings));
  };

  add(run_detectors(account, results.first_calls,
                    {record_.definitions, record_.gpus, attributor_.other_calls(), warm,
                     std::max(last_work_at, summary.first_at) - summary.warm_since.value_or(summary.first_at),
                     main != nullptr ? main->count() : 0, summary.steps ? summary.steps->p50 : 0,
                     summary.steps ? summary.steps->timed : 0, has_tf32(summary.info), forgotten_before_,
                     std::max<Nanos>(forgotten_before_ - summary.warm_since.value_or(summary.first_at), 0)}));
  if (summary.steps) explain_misses(summary.steps->misses, std::span(findings).subspan(first));
  if (summary.steps) limit_to_worst_step(*summary.steps, warm, std::span(findings).subspan(first));
  if (summary.requests) name_initialisation(*summary.requests, results.init);
  add(alignment_.findings(warm, results.init.tuning()));
  summary.launches_left_out = alignment_.launches_left_out();
  summary.spikes_left_out = account.stalls_left_out();
  return summary;
}

}  // namespace coldtrace
