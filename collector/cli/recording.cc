#include "collector/cli/recording.h"

#include "collector/analysis/job/ranks.h"
#include "collector/cli/option_values.h"
#include "collector/cli/terminal.h"
#include "collector/host/nvml.h"
#include "collector/host/random_id.h"
#include "collector/report/coverage.h"
#include "collector/report/plain_text.h"
#include "collector/report/rank_wording.h"
#include "collector/report/text_report.h"

namespace coldtrace {

std::optional<Nanos> hang_after_from_environment() {
  try {
    return hang_option("COLDTRACE_HANG_AFTER", environment("COLDTRACE_HANG_AFTER"));
  } catch (const std::runtime_error& error) {
    say(error.what());
    return std::nullopt;
  }
}

Recording::Recording(OutputFile output, std::optional<Nanos> hang_after, std::function<bool()> may_wait)
    : output_(std::move(output)),
      may_wait_(std::move(may_wait)),
      analysis_({.hang_after = hang_after}),
      hangs_(hang_after) {
  try {
    if (output_.file) writer_.emplace(output_.file.get(), size_limit_);
  } catch (const std::system_error& error) {
    give_up_writing(error);
  }
}

void Recording::write(const std::function<void(trace::TraceWriter&)>& action) {
  const std::lock_guard lock(file_mutex_);
  if (!writer_) return;
  try {
    action(*writer_);
    if (is_whole_) writer_->finish();
  } catch (const std::system_error& error) {
    give_up_writing(error);
  }
}

void Recording::give_up_writing(const std::system_error& error) {
  writer_.reset();
  say("cannot write to " + output_.path + " (" + error.code().message() +
      "), so the trace ends here while analysis goes on; free some space, or set COLDTRACE_OUTPUT");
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
  while (!backlog_.wait_for_room(std::chrono::nanoseconds(kPollInterval)) && may_wait_()) {
  }
}

void Recording::consume_last_events(Batch batch) {
  if (batch.info) running_[batch.process] = *batch.info;
  store(batch);
  make_whole();
  analyse(std::move(batch));
  backlog_.add(0, [this] { overflow_.reset(); });  // or the next batch would make every finding news again
}

void Recording::make_whole() {
  write([this](trace::TraceWriter&) { is_whole_ = true; });
}

void Recording::store(const Batch& batch) {
  write([&](trace::TraceWriter& writer) {
    if (!is_past_limit_ && !is_whole_ && writer.reached_size_limit()) {
      is_past_limit_ = true;
      say(output_.path +
          " has reached its size limit, so it now takes only the seconds around new findings; raise "
          "COLDTRACE_MAX_SIZE to keep more");
      backlog_.add(0, [this, standings = writer.standings()]() mutable {
        overflow_.emplace(std::move(standings), std::bind_front(&Recording::save, this), analysis_,
                          size_limit_);
      });
    }
    writer.write(batch);
  });
}

uint64_t Recording::save(const Window& window) {
  uint64_t bytes = UINT64_MAX;  // A file that has failed has no room left.
  write([&](trace::TraceWriter& writer) {
    const uint64_t before = writer.written();
    window.write_to(writer, random_id());
    bytes = writer.written() - before;
  });
  return bytes;
}

void Recording::analyse(Batch batch) {
  const size_t weight = 1 + batch.size() + batch.host_samples.size();
  backlog_.add(weight, [this, batch = std::move(batch)]() mutable {
    const ProcessId process = batch.process;
    if (overflow_) overflow_->keep(batch);
    analysis_.consume(std::move(batch));
    if (overflow_) overflow_->review(process);
  });
}

void Recording::watch_for_hangs() {
  constexpr Nanos kInterval = 250 * kMillisecond;
  const Nanos now = monotonic_now();
  if (now < hangs_due_at_) return;
  hangs_due_at_ = now + kInterval;
  backlog_.add(0, [this, now] { tell_of_hangs(now); });
}

void Recording::tell_of_hangs(Nanos now) {
  if (hangs_.current().empty() && !analysis_.may_hang(now)) return;
  const LiveHangs::News news = hangs_.review(analysis_.standings(now), now);
  for (const LiveHangs::Told& told : news.resumed)
    say(name_peers({told.culprit}) + " went on after about " + format_time(now - told.since) +
        ", so that counts as a spike");
  for (const auto& [index, number] : news.begun) {
    const Finding& finding = news.report.findings[index];
    Page page(wants_colour(STDERR_FILENO));
    const ProcessSummary& culprit = news.report.processes[finding.process];
    page.put("coldtrace: " + (culprit.state == ProcessState::Running ? "" : std::string("the job of ")) +
             process_label(culprit) + " seems to hang, and is left running.");
    write_finding("", finding, news.report, page);
    write_all(STDERR_FILENO, page.text());
  }
}

Report Recording::finish() {
  if (!is_whole_) make_whole();
  if (hangs_due_at_ != 0) backlog_.add(0, [this, now = monotonic_now()] { tell_of_hangs(now); });
  backlog_.finish();
  Report report = analysis_.finish();
  aggregate_ranks(report);
  return report;
}

void Recording::finish_and_print() {
  TextOptions options{.colour = wants_colour(STDERR_FILENO)};
  if (!output_.path.empty()) options.paths = {output_.path};
  write_all(STDERR_FILENO, text_report(finish(), options));
}

}  // namespace coldtrace
