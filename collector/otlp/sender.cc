#include "collector/otlp/sender.h"

#include <algorithm>
#include <random>
#include <utility>

#include "collector/host/system.h"
#include "collector/report/plain_text.h"
#include "proto/otlp.pb.h"

namespace coldtrace {
namespace {

using std::chrono::milliseconds;

constexpr size_t kMaxQueued = 1024;
constexpr size_t kMaxBatch = 256;
constexpr size_t kLongestMessage = 200;
constexpr milliseconds kFirstDelay(1000);
constexpr milliseconds kLongestDelay(30'000);
constexpr auto kGiveUpAfter = std::chrono::minutes(5);
constexpr milliseconds kTimeToFlush(1000);

// By the specification, no other status may be retried.
bool is_retryable(unsigned status) {
  return status == 0 || status == 429 || (status >= 502 && status <= 504);
}

}  // namespace

OtlpSender::OtlpSender(OtlpEndpoint endpoint, Count count, Log log)
    : endpoint_(std::move(endpoint)),
      count_(std::move(count)),
      log_(std::move(log)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

OtlpSender::~OtlpSender() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, kTimeToFlush, [this] { return queue_.empty() && !is_delivering_; });
}

void OtlpSender::send(std::string span) {
  std::unique_lock lock(mutex_);
  queue_.push_back(std::move(span));
  const bool is_full = queue_.size() > kMaxQueued;
  if (is_full) queue_.pop_front();
  lock.unlock();
  changed_.notify_all();
  if (is_full) count_(0, 0, 1);
}

void OtlpSender::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !queue_.empty(); }) && !stop.stop_requested()) {
    std::string body;
    uint64_t spans = 0;
    for (; spans < kMaxBatch && !queue_.empty(); ++spans, queue_.pop_front()) body += queue_.front();
    is_delivering_ = true;
    lock.unlock();
    deliver(body, spans, stop);
    lock.lock();
    is_delivering_ = false;
    changed_.notify_all();
  }
}

void OtlpSender::deliver(const std::string& body, uint64_t spans, const std::stop_token& stop) {
  const auto give_up_at = std::chrono::steady_clock::now() + kGiveUpAfter;
  std::minstd_rand random(static_cast<uint32_t>(monotonic_now()));
  for (milliseconds backoff = kFirstDelay; !stop.stop_requested();
       backoff = std::min(2 * backoff, kLongestDelay)) {
    const HttpAnswer answer = post_protobuf(endpoint_, body, stop);
    if (answer.status / 100 == 2) return count_success(answer.text, spans);
    if (stop.stop_requested()) break;
    note_trouble(answer.status == 0 ? "does not answer (" + answer.text + ")"
                                    : "answers with status " + std::to_string(answer.status));
    if (!is_retryable(answer.status)) return count_(0, spans, 0);
    // The jitter keeps the services of many hosts from coming back at once.
    const milliseconds jittered(std::uniform_int_distribution(backoff.count() / 2, backoff.count())(random));
    const auto retry_at =
        std::chrono::steady_clock::now() +
        std::max<milliseconds>(answer.retry_after.value_or(std::chrono::seconds(0)), jittered);
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, stop, std::min(retry_at, give_up_at), [] { return false; });
    if (retry_at > give_up_at) break;
  }
  count_(0, 0, spans);
}

// A partial success must not be retried.
void OtlpSender::count_success(const std::string& response, uint64_t spans) {
  otlp::ExportTraceServiceResponse message;
  if (!message.ParseFromString(response)) message.Clear();
  const otlp::ExportTracePartialSuccess& partial = message.partial_success();
  const auto rejected =
      static_cast<uint64_t>(std::clamp<int64_t>(partial.rejected_spans(), 0, static_cast<int64_t>(spans)));
  const std::string reason = printable(partial.error_message().substr(0, kLongestMessage));
  note_trouble(rejected > 0 ? "rejects some spans: " + reason : reason.empty() ? "" : "warns: " + reason);
  count_(spans - rejected, rejected, 0);
}

void OtlpSender::note_trouble(const std::string& trouble) {
  if (std::exchange(last_trouble_, trouble) != trouble && !trouble.empty())
    log_("the OTLP receiver at " + endpoint_.authority + " " + trouble);
}

}  // namespace coldtrace
