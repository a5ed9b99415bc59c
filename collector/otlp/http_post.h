#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <string>

namespace coldtrace {

struct OtlpEndpoint {
  std::string authority;  // the host and the port, as they were given
  std::string host;
  std::string port;
  std::string path;

  // Throws std::runtime_error, with the fix in its text.
  static OtlpEndpoint parse(const std::string& url);
};

struct HttpAnswer {
  unsigned status = 0;  // 0 if there was no answer
  std::string text;     // the body, or else why there was none
  std::optional<std::chrono::seconds> retry_after;
};

// It gives up after ten seconds, or soon after a stop is requested.
HttpAnswer post_protobuf(const OtlpEndpoint& endpoint, const std::string& body, const std::stop_token& stop);

}  // namespace coldtrace
