#include "collector/analysis/units/step_cutter.h"

#include "collector/analysis/policy.h"

namespace coldtrace {
namespace {

// The log is searched when it first holds this many operations, and at the latest when it is full.
constexpr size_t kMaxUnsearched = 32768;
constexpr size_t kMaxOperations = 262144;
constexpr size_t kMaxSegments = 32768;
constexpr size_t kMaxUncut = 4096;  // once the loop is known
constexpr int kMaxPhases = 8;       // in one search

constexpr Key kMarkerSeries = 1;
constexpr Key kWaitsSeries = 2;

}  // namespace

// One pass over the log. It emits from the front, so all that it has emitted can be erased at once.
class StepCutter::Pass {
 public:
  Pass(StepCutter& cutter, LaneLog& log, const Context& context)
      : cutter_(cutter), log_(log), operations_(log.operations), context_(context) {}
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  ~Pass() {
    log_.operations.erase(log_.operations.begin(), log_.operations.begin() + static_cast<ptrdiff_t>(next_));
    log_.segments.erase(log_.segments.begin(), log_.segments.begin() + static_cast<ptrdiff_t>(next_segment_));
  }

  size_t left() const { return operations_.size() - next_; }
  std::optional<Sequence> search(size_t end) const {
    return find_sequence(operations_.subspan(next_, end - next_), context_.known_anchors);
  }

  // Emits what comes before the loop, and then the loop's first step.
  void enter(const Sequence& sequence, size_t end, int depth) {
    context_.known_anchors.insert(sequence.anchor);
    size_t first_end = step_end(next_, end, sequence).value_or(end);
    // An earlier phase may have used the same kernels once.
    if (const auto second = step_end(first_end, end, sequence);
        second && *second - first_end > policy::kFarAboveUsual * sequence.length)
      first_end = *second;
    size_t start = first_end - std::min(first_end - next_, sequence.length);
    // The first step may be as long as the others, or have a few operations more or fewer.
    while (start + 1 < first_end && !operations_[start].has(Operation::kSubmits)) ++start;
    cut_phases(start, depth + 1);
    emit(first_end, policy::is_most(first_end - start, sequence.length) ? sequence.anchor : 0,
         StepSource::Sequence, true);
  }

  // A step that ends at `end` may still gain a wait, unless `is_final`.
  void follow(const Sequence& sequence, size_t end, bool is_final) {
    for (auto step = step_end(next_, end, sequence); step && (*step < end || is_final);
         step = step_end(next_, end, sequence))
      emit(*step, sequence.anchor, StepSource::Sequence);
    // Where no anchor marks a step's very end, the last one is left over, and the first was too short to
    // count.
    const size_t left = end - std::min(next_, end);
    if (is_final && (!sequence.is_bounded || sequence.looks_ahead) && left <= sequence.length + 1 &&
        policy::is_most(left, sequence.length) && operations_[next_].has(Operation::kSubmits))
      emit(end, sequence.anchor, StepSource::Sequence);
  }

  // Emits all up to `end`, as one loop after another.
  void cut_phases(size_t end, int depth) {
    for (; next_ < end; ++depth) {
      const std::optional<Sequence> sequence = depth < kMaxPhases ? search(end) : std::nullopt;
      if (!sequence) return depth == 0 ? cut_at_waits(end) : emit(end, 0, StepSource::Sequence);
      enter(*sequence, end, depth);
      follow(*sequence, end, true);
    }
  }

  // For work that never repeats.
  void cut_at_waits(size_t end) {
    std::vector<size_t> ends;
    bool has_kernels = false;
    for (size_t index = next_; index < end; ++index) {
      has_kernels = has_kernels || operations_[index].has(Operation::kRunsKernels);
      if (has_kernels && operations_[index].has(Operation::kWaits) && operations_[index].anchor != 0) {
        ends.push_back(past_waits(index + 1, end));
        has_kernels = false;
      }
    }
    if (ends.size() < 2) ends.clear();
    for (const size_t step : ends) emit(step, kWaitsSeries, StepSource::Waits, step == ends.front());
    emit(end, 0, StepSource::Waits);
  }

  // False if no marker holds any of the operations.
  bool cut_at_markers(bool is_final) {
    const auto index_of = [this](Nanos time) -> size_t {
      return std::max<size_t>(next_,
                              std::ranges::lower_bound(operations_, time, {}, [](const Operation& one) {
                                return one.call.end;
                              }) - operations_.begin());
    };
    bool has_cut = false;
    for (const auto& [marker, thread] : context_.markers) {
      if (left() == 0 || marker.start > operations_.back().call.end) break;
      const size_t end = index_of(marker.end + 1);
      if (end == index_of(marker.start) || (end == operations_.size() && !is_final) ||
          context_.is_in_other_lane(thread))
        continue;
      const bool is_first = !std::exchange(cutter_.has_marked_step_, true) && !cutter_.sequence_ &&
                            marker.start > cutter_.last_end_;
      if (is_first) emit(index_of(marker.start), 0, StepSource::Marker);
      named_from_ = marker.start;
      emit(end, kMarkerSeries, StepSource::Marker, is_first);
      named_from_ = kLatestTime;
      has_cut = true;
    }
    if (has_cut && is_final) emit(operations_.size(), 0, StepSource::Marker);
    return has_cut;
  }

 private:
  size_t past_waits(size_t index, size_t end, bool expects_wait = true) const {
    while (index < end && operations_[index].may_end_step() && !has_pause(index, expects_wait)) ++index;
    return index;
  }

  // A wait that comes long after the GPU has finished belongs to the next step, with the pause before it.
  bool has_pause(size_t index, bool expects_wait) const {
    return (!expects_wait || (index > 0 && operations_[index - 1].has(Operation::kWaits))) &&
           operations_[index].segments > 0;
  }

  std::optional<size_t> step_end(size_t from, size_t end, const Sequence& sequence) const {
    size_t index = from;
    while (index < end && !operations_[index].is(sequence.anchor)) ++index;
    if (index == end) return std::nullopt;
    // Where the host runs ahead, the wait after the last step is for all the steps in flight.
    const bool runs_ahead =
        std::ranges::any_of(operations_.subspan(from, index - from),
                            [](const Operation& one) { return one.has(Operation::kOpensStep); });
    if (runs_ahead && !sequence.ends_with_wait) return index + 1;
    const size_t usual_end = past_waits(index + 1, end, sequence.ends_with_wait);
    if (!sequence.ends_with_wait || usual_end > index + 1) return usual_end;
    // Work that a step has in addition, with waits of its own, may come before the wait that usually ends it.
    std::optional<size_t> last_wait;
    for (size_t later = index + 1; later < end; ++later) {
      const Operation& one = operations_[later];
      if (one.is(sequence.anchor) || (last_wait && one.has(Operation::kRunsKernels)))
        return last_wait.value_or(index) + 1;
      if (one.has(Operation::kWaits)) last_wait = later;
    }
    return last_wait ? end : usual_end;
  }

  // A loop's first step begins with its first call, since the gap before that is no part of the loop.
  void emit(size_t end, Key series, StepSource source, bool is_first = false) {
    if (end <= next_) return;
    const std::span<const Operation> own = operations_.subspan(next_, end - next_);
    next_ = end;
    Nanos& last_end = cutter_.last_end_;
    Unit unit{.interval = {last_end != 0 ? last_end : own.front().call.start, own.back().call.end}};
    Unit before{.interval = {unit.interval.start, std::max(unit.interval.start, own.front().call.start)}};
    for (const Operation& operation : own) {
      for (Segment& segment : std::span(log_.segments).subspan(next_segment_, operation.segments)) {
        segment.leads_step = series != 0 && segment.place.is_gap && !unit.has(Operation::kSubmits);
        segment.is_named = segment.interval.start + segment.interval.length() / 2 >= named_from_;
        // These are alike whichever calls they lie between.
        if (segment.leads_step || segment.pause == Pause::NewThread)
          segment.position = make_key(segment.pause == Pause::NewThread, 1);
        (is_first && segment.interval.end <= before.interval.end ? before : unit)
            .segments.push_back(std::move(segment));
      }
      next_segment_ += operation.segments;
      unit.take_in(operation);
    }
    if (is_first) {
      for (const Segment& segment : before.segments) unit.pause = std::max(unit.pause, segment.asleep());
      unit.interval.start = before.interval.end;
      unit.host = std::max<Nanos>(unit.host - before.interval.length(), 0);
      context_.emit(0, source, {}, std::move(before));
    }
    // A host that does not wait runs ahead, and its step is over only when the device's work is.
    if (series != 0 && !unit.has(Operation::kWaits))
      unit.interval.end = std::max(unit.interval.end, own.back().device_end);
    last_end = unit.interval.end = std::max(unit.interval.end, unit.interval.start);
    context_.emit(series, source, own, std::move(unit));
  }

  StepCutter& cutter_;
  LaneLog& log_;
  std::span<const Operation> operations_;
  const Context& context_;
  size_t next_ = 0;
  size_t next_segment_ = 0;
  Nanos named_from_ = kLatestTime;
};

bool StepCutter::is_due(const LaneLog& log) const {
  const size_t wanted =
      sequence_ ? std::max(kMaxUncut, operations_left_) : std::max(kMaxUnsearched, operations_left_);
  return log.operations.size() >= std::min(operations_left_ + wanted, kMaxOperations) ||
         log.segments.size() >= kMaxSegments;
}

void StepCutter::cut(LaneLog& log, bool is_final, const Context& context) {
  Operation* wait = nullptr;
  for (Operation& operation : log.operations) {
    if (!context.tuning.empty() && context.tuning.holds(operation.call.start))
      operation.anchor = operation.wide_anchor = 0;
    if (operation.anchor == 0) continue;
    if (wait != nullptr && operation.has(Operation::kSubmits))
      wait->wide_anchor = make_key(wait->anchor, operation.anchor);
    wait = operation.has(Operation::kWaits) ? &operation : nullptr;
  }
  const size_t size = log.operations.size();
  const bool is_full = size >= kMaxOperations || log.segments.size() >= kMaxSegments;
  {
    Pass pass(*this, log, context);
    const bool has_markers = pass.cut_at_markers(is_final);
    if (sequence_ && !has_markers) {
      pass.follow(*sequence_, size, is_final);
      const bool is_lost =
          pass.left() >= std::max(kMaxUnsearched, policy::kFarAboveUsual * sequence_->length);
      if (is_lost || (is_full && pass.left() == size)) sequence_.reset();
    }
    if (is_final) {
      pass.cut_phases(size, sequence_ ? 1 : 0);
    } else if (!sequence_ && !has_markers) {
      const std::optional<Sequence> found = pass.search(size);
      // Less than this may be a model's layers, or its weights being loaded.
      const bool is_sure =
          found && found->is_bounded && found->kernels > 0 && found->steps >= policy::kSteadySteps;
      if (is_sure || (found && is_full)) {
        sequence_ = found;
        pass.enter(*found, size, 0);
        pass.follow(*found, size, false);
      } else if (is_full) {
        pass.cut_at_waits(size);
      }
    }
  }
  operations_left_ = log.operations.size();
}

}  // namespace coldtrace
