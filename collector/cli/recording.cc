#include "collector/cli/recording.h"

#include "collector/analysis/job/ranks.h"
#include "collector/cli/terminal.h"
#include "collector/host/nvml.h"
#include "collector/report/text_report.h"

namespace coldtrace {

Recording::Recording(OutputFile output) : output_(std::move(output)) {
  if (output_.file) guard_writing([this] { writer_.emplace(output_.file.get(), size_limit_); });
}

void Recording::guard_writing(const std::function<void()>& write) {
  try {
    write();
  } catch (const std::system_error& error) {
    overflow_.reset();
    writer_.reset();
    say("cannot write to " + output_.path + " (" + error.code().message() +
        "), so the trace ends here while analysis goes on; free some space, or set COLDTRACE_OUTPUT");
  }
}

// Asked when the last running process ends, so that a short run is never disturbed by NVML.
void Recording::add_persistence_mode(Batch& batch) {
  if (batch.info) running_[batch.process] = *batch.info;
  if (batch.status.state == ProcessState::Running) return;
  auto ended = running_.extract(batch.process);
  if (!persistence_ && running_.empty()) persistence_ = Nvml().persistence_mode();
  if (!ended || persistence_.value_or("").empty()) return;
  batch.info = std::move(ended.mapped());
  batch.info->facts["persistence"] = *persistence_;
}

void Recording::consume(Batch batch) {
  add_persistence_mode(batch);
  store(batch);
  analyse(std::move(batch));
}

// The program waits for the file, so the analysis comes after, unless it must choose what the file keeps.
void Recording::consume_last_events(Batch batch, const std::function<void()>& on_whole) {
  if (batch.info) running_[batch.process] = *batch.info;
  store(batch);
  if (overflow_) {
    analyse(std::move(batch));
    make_whole();
    on_whole();
  } else {
    make_whole();
    on_whole();
    analyse(std::move(batch));
  }
}

void Recording::make_whole() {
  overflow_.reset();
  if (writer_) guard_writing([this] { writer_->finish(); });
  is_whole_ = true;
}

void Recording::store(const Batch& batch) {
  if (writer_ && !overflow_ && !is_whole_ && writer_->reached_size_limit()) {
    say(output_.path +
        " has reached its size limit, so it now takes only the seconds around new findings; raise "
        "COLDTRACE_MAX_SIZE to keep more");
    overflow_.emplace(*writer_, analysis_, size_limit_);
  }
  if (overflow_) guard_writing([&] { overflow_->keep(batch); });
  if (writer_) guard_writing([&] { writer_->write(batch); });
  if (writer_ && is_whole_) guard_writing([this] { writer_->finish(); });
}

void Recording::analyse(Batch batch) {
  const ProcessId process = batch.process;
  analysis_.consume(std::move(batch));
  if (overflow_) guard_writing([&] { overflow_->review(process); });
}

Report Recording::finish() {
  if (writer_ && !is_whole_) guard_writing([this] { writer_->finish(); });
  Report report = analysis_.finish();
  fold_ranks(report);
  return report;
}

void Recording::finish_and_print() {
  TextOptions options{.colour = wants_colour(STDERR_FILENO)};
  if (!output_.path.empty()) options.paths = {output_.path};
  write_all(STDERR_FILENO, text_report(finish(), options));
}

}  // namespace coldtrace
