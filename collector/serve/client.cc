#include "collector/serve/client.h"

#include <poll.h>

#include "collector/report/coverage.h"

namespace coldtrace {
namespace {

constexpr Nanos kShortestStretch = 6 * 3600 * kSecond;

bool has_hung_up(int connection) {
  pollfd end{connection, 0, 0};
  return poll(&end, 1, 0) > 0;
}

}  // namespace

Client::Client(Descriptor connection, AgentLink link, Owner owner, Symbolizer& symbolizer,
               const ServiceParts& service)
    : connection_(std::move(connection)),
      owner_(owner),
      findings_store_(service.findings),
      death_may_go_unseen_(!link.pidfd),
      program_(program_name(read_info(*link.region))),
      process_(std::move(link), symbolizer, ReadUntil::Death, LiveAnalysis::kBatchInterval),
      analysis_(service, program_, owner) {
  findings_store_.update([this](Metrics& metrics) { metrics.connect(program_, monotonic_now()); });
}

Client::~Client() {
  findings_store_.update([this](Metrics& metrics) { metrics.disconnect(program_, monotonic_now()); });
}

bool Client::is_due(Nanos now) {
  must_poll_ = schedule_.is_due(process_.region(), now) || must_poll_ || process_.awaits_details();
  if (!must_poll_) known_until_ = now;
  return must_poll_ || now >= analysis_.due_at();
}

void Client::read(bool must_end) {
  if (must_end || (death_may_go_unseen_ && has_hung_up(connection_.get()))) process_.let_go();
  // A new stretch knows nothing of earlier spikes, or of a step that is open.
  if (const Nanos now = monotonic_now();
      now > renewed_at_ + kShortestStretch && process_.is_out_of_ids() && !analysis_.may_hang(now)) {
    process_.renew();
    renewed_at_ = now;
  }
  known_until_ = monotonic_now();
  std::optional<Batch> batch = process_.poll();
  if (batch) known_until_ = std::max(known_until_, batch->complete_until);
  // The next stretch begins at the next poll.
  must_poll_ = batch && batch->status.state != ProcessState::Running;
  if (batch) analysis_.consume(std::move(*batch));
  process_.release_read_pages();
}

bool Client::take_turn(bool must_end) {
  try {
    if (!process_.done()) {
      if (must_poll_ || must_end) read(must_end);
      analysis_.tick(known_until_);
      process_.note_judged(analysis_.events_judged());
    }
    if (!process_.done()) return true;
    must_poll_ = false;
    analysis_.finish();
    // One that has overwritten its memory would only come straight back.
    return process_.is_corrupt_and_alive() && !must_end;
  } catch (const std::exception& error) {
    findings_store_.log("stopped watching " + program_ + " (" + error.what() +
                        "); raise this service's limit on memory");
    return false;
  }
}

}  // namespace coldtrace
