#include "collector/trace/flight_recorder.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxBytes = 16U << 20;
// A quiet service needs more than some seconds to show what is usual for it.
constexpr size_t kFewestBytes = 64U << 10;

std::shared_ptr<const std::string> packed(const Batch& batch) {
  // A packer's buffers are larger than most windows, so it is shared. But they never shrink after a backlog.
  constexpr size_t kBacklog = 65536;
  if (batch.size() > kBacklog) return std::make_shared<const std::string>(trace::BlockPacker().pack(batch));
  thread_local trace::BlockPacker packer;
  return std::make_shared<const std::string>(packer.pack(batch));
}

}  // namespace

size_t Window::bytes() const {
  size_t sum = 0;
  for (const auto& frame : frames) sum += frame->size();
  return sum;
}

void Window::write_to(trace::TraceWriter& writer, ProcessId process) const {
  const auto write = [&](Batch batch, ProcessState state) {
    batch.process = process;
    batch.status.state = state;
    batch.status.emitted -= std::min(before.emitted, batch.status.emitted);
    batch.status.dropped -= std::min(before.dropped, batch.status.dropped);
    writer.write_despite_limit(batch);
  };
  write({.status = before, .info = standing.info, .definitions = standing.definitions},
        ProcessState::Running);
  trace::BlockPacker packer;
  for (const auto& frame : frames) {
    std::optional<Batch> batch = packer.unpack_batch(*frame);
    if (!batch) continue;
    batch->info.reset();
    write(std::move(*batch), ProcessState::Running);
  }
  Batch last{.complete_until = standing.complete_until, .status = standing.status};
  const bool goes_on = last.status.state == ProcessState::Running;
  if (goes_on) last.status.keep_only_long_calls(last.complete_until);
  write(std::move(last), goes_on ? ProcessState::Detached : standing.status.state);
}

void FlightRecorder::consume(const Batch& batch) {
  if (!batch.calls.empty()) age_ += std::min(batch.complete_until - standing_.complete_until, kSecond / 2);
  standing_.catch_up_with(batch);

  kept_.push_back({age_, batch.complete_until, batch.status, packed(batch)});
  bytes_ += kept_.back().frame->size();
  while (bytes_ > kMaxBytes || (bytes_ > kFewestBytes && kept_.front().age + keep_ + reserve_ < age_))
    forget_oldest();
}

void FlightRecorder::forget_events() {
  while (!kept_.empty()) forget_oldest();
}

void FlightRecorder::forget_oldest() {
  before_ = kept_.front().status;
  bytes_ -= kept_.front().frame->size();
  kept_.pop_front();
}

Window FlightRecorder::window(Nanos since) const {
  Window window{standing_, before_};
  size_t bytes = bytes_;
  for (const Kept& kept : kept_) {
    if (window.frames.empty() && bytes > kFewestBytes && kept.age + keep_ < age_ &&
        kept.complete_until < since) {
      window.before = kept.status;
      bytes -= kept.frame->size();
    } else {
      window.frames.push_back(kept.frame);
    }
  }
  return window;
}

}  // namespace coldtrace
