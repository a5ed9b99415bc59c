#include <algorithm>
#include <random>

#include "tests/fuzz/fuzz.h"

namespace coldtrace::fuzz {
namespace {

class Mutator {
 public:
  explicit Mutator(unsigned seed) : engine_(seed) {}

  uint64_t below(uint64_t limit) { return engine_() % limit; }

  void change(std::vector<Batch>& batches) {
    Batch& batch = batches[below(batches.size())];
    switch (below(12)) {
      case 0:
        return rearrange(batches);
      case 1:
        return change_status(batch);
      case 2:
        return change_texts(batch);
      case 3:
      case 4:
        return change_some(batch.device_ops);
      case 5:
        return change_some(batch.spans);
      case 6:
      case 7:
        return change_some(batch.host_samples);
      default:
        return change_some(batch.calls);
    }
  }

 private:
  template <typename Number>
  void vary(Number& number) {
    const auto now = static_cast<uint64_t>(number);
    const uint64_t any = engine_() >> below(64);
    const std::array<uint64_t, 7> choices = {0, 1, now + 1, now + any, now - any, any, UINT64_MAX};
    number = static_cast<Number>(choices[below(choices.size())]);
  }

  void vary_time(Nanos& time) {
    vary(time);
    time = std::clamp<Nanos>(time, 0, kLatestTime);
  }

  void vary_one_of(auto&... fields) {
    uint64_t turn = below(sizeof...(fields));
    ((turn-- == 0 ? vary(fields) : void()), ...);
  }

  template <typename Item>
  void rearrange(std::vector<Item>& items) {
    const size_t first = below(items.size());
    const size_t count = 1 + below(items.size() - first);
    const std::vector<Item> some(items.begin() + first, items.begin() + first + count);
    if (below(3) != 0 && count < items.size())
      items.erase(items.begin() + first, items.begin() + first + count);
    if (below(2) == 0) items.insert(items.begin() + below(items.size() + 1), some.begin(), some.end());
  }

  // The same change to every nth event, so that it can become a habit or a period.
  template <typename Event>
  void change_some(std::vector<Event>& events) {
    if (events.empty()) events.emplace_back();
    if (below(6) == 0) return rearrange(events);
    const size_t stride = below(2) == 0 ? events.size() : 1 + below(20);
    const size_t first = below(events.size());
    const std::mt19937_64 before = engine_;
    for (size_t index = first; index < events.size(); index += stride) {
      engine_ = before;
      change_event(events[index]);
    }
  }

  template <typename Event>
  void change_event(Event& event) {
    using Kind = decltype(event.kind);
    const uint64_t how = below(8);
    if (how == 0) event.kind = static_cast<Kind>(below(static_cast<uint64_t>(Kind::Last) + 1));
    if (how == 1) vary_time(event.start);
    if (how == 2) vary_time(event.end);
    if (how == 3) event.end = event.start;
    if (how > 3) change_fields(event);
    event.end = std::max(event.start, event.end);
  }

  void change_fields(Call& call) {
    if (below(8) == 0) call.pointers.emplace_back();
    for (PointerArgument& pointer : call.pointers)
      vary_one_of(pointer.argument, pointer.byte, pointer.offset);
    vary_one_of(call.thread, call.correlation, call.api, call.flags, call.flags, call.result, call.subject,
                call.stack, call.repeats, call.scalars, call.bytes, call.shape.grid[0], call.shape.block[0],
                call.graph, call.node, call.stream, call.event);
    if (below(8) == 0)
      call.stream_kind = static_cast<StreamKind>(below(static_cast<uint64_t>(StreamKind::Last) + 1));
  }
  void change_fields(DeviceOp& op) {
    vary_one_of(op.correlation, op.name, op.device, op.stream, op.bytes, op.pageable, op.node,
                op.before_submit, op.before_start);
  }
  void change_fields(Span& span) { vary_one_of(span.thread, span.subject, span.flags, span.id, span.value); }
  void change_fields(HostSample& host_sample) {
    below(6) == 0 ? vary(host_sample.thread)
                  : vary_time(host_sample.values[below(host_sample.values.size())]);
  }

  void change_status(Batch& batch) {
    if (below(3) == 0) batch.status.state = static_cast<ProcessState>(below(5));
    if (below(3) == 0) batch.status.in_flight.push_back({1, 1, static_cast<Nanos>(engine_() >> below(64))});
    vary_one_of(batch.process, batch.complete_until, batch.status.emitted, batch.status.dropped);
    if (batch.info)
      vary_one_of(batch.info->pid, batch.info->started_at, batch.info->started_at_realtime,
                  batch.info->exec_at, batch.info->exit_began_at, batch.info->ended_at);
  }

  void change_texts(Batch& batch) {
    std::vector<std::string*> texts;
    texts.reserve(batch.definitions.names.size());
    for (auto& [id, name] : batch.definitions.names) texts.push_back(&name);
    for (auto& [id, site] : batch.definitions.sites) {
      texts.insert(texts.end(), {&site.function, &site.file, &site.phase, &site.runtime_call});
      for (std::string& step : site.via) texts.push_back(&step);
    }
    if (!batch.spans.empty()) texts.push_back(&batch.spans[below(batch.spans.size())].text);
    if (batch.info) {
      for (auto& [key, fact] : batch.info->facts) texts.push_back(&fact);
      texts.push_back(&batch.info->level);
    }
    if (texts.empty()) return;
    constexpr std::string_view kOdd = "<>(),* :_/.09{}%\n\033\xff\xc3";
    std::string& text = *texts[below(texts.size())];
    const size_t at = below(text.size() + 1);
    if (below(2) == 0) text.erase(at, below(2) == 0 ? 1 : std::string::npos);
    if (below(2) == 0) text.insert(at, 1 + below(3), kOdd[below(kOdd.size())]);
    if (below(6) == 0) text = *texts[below(texts.size())];
  }

  std::mt19937_64 engine_;
};

}  // namespace

size_t mutate_trace(std::span<uint8_t> room, size_t size, unsigned seed) {
  std::vector<Batch> batches = batches_in(ScratchFile(room.first(size)));
  // Or the closing checkpoints would pile up, and hide changes to the definitions.
  if (batches.size() > 1 && batches.back().size() == 0) batches.pop_back();
  if (batches.empty()) return 0;
  Mutator mutator(seed);
  for (uint64_t left = 1 + mutator.below(4); left > 0; --left) mutator.change(batches);

  const ScratchFile file;
  const size_t events = write_trace(file, batches);
  constexpr size_t kMaxEvents = 20'000;
  const off_t changed = lseek(file.descriptor(), 0, SEEK_CUR);
  if (changed > std::ssize(room) || events > kMaxEvents) return 0;
  return pread(file.descriptor(), room.data(), changed, 0);
}

}  // namespace coldtrace::fuzz
