#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "collector/otlp/http_post.h"

namespace coldtrace {

// Sends spans over OTLP/HTTP, on a thread of its own. A receiver that is dead or slow costs only a bounded
// queue.
class OtlpSender {
 public:
  // What became of some spans. It is called on any thread.
  using Count = std::function<void(uint64_t sent, uint64_t rejected, uint64_t dropped)>;
  using Log = std::function<void(std::string_view line)>;

  OtlpSender(OtlpEndpoint endpoint, Count count, Log log);
  OtlpSender(const OtlpSender&) = delete;
  OtlpSender& operator=(const OtlpSender&) = delete;
  // It waits briefly for what is queued.
  ~OtlpSender();

  // One span, from spans.h. It never waits. If the queue is full, the oldest is dropped.
  void send(std::string span);

 private:
  void run(const std::stop_token& stop);
  void deliver(const std::string& body, uint64_t spans, const std::stop_token& stop);
  void count_success(const std::string& response, uint64_t spans);
  void note_trouble(const std::string& trouble);

  OtlpEndpoint endpoint_;
  Count count_;
  Log log_;
  std::string last_trouble_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::string> queue_;
  bool is_delivering_ = false;
  std::jthread thread_;
};

}  // namespace coldtrace
