#include "collector/otlp/http_post.h"

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <charconv>
#include <regex>

namespace coldtrace {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr auto kTimeout = std::chrono::seconds(10);
constexpr size_t kMaxAnswerBytes = 1U << 20;

// The header holds seconds or a date.
std::optional<std::chrono::seconds> delay_in(const std::string& header) {
  uint32_t seconds = 0;
  if (std::from_chars(header.data(), header.data() + header.size(), seconds).ec == std::errc())
    return std::chrono::seconds(seconds);
  tm date{};
  if (strptime(header.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &date) == nullptr) return std::nullopt;
  return std::chrono::seconds(std::max<time_t>(timegm(&date) - time(nullptr), 0));
}

}  // namespace

OtlpEndpoint OtlpEndpoint::parse(const std::string& url) {
  const std::string text = boost::trim_copy(url);
  if (boost::istarts_with(text, "https://"))
    throw std::runtime_error(
        "--otlp cannot use TLS; send to an OpenTelemetry Collector nearby, such as http://localhost:4318");
  constexpr size_t kLongestUrl = 2048;
  const std::regex form(R"(http://((?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::(\d{1,5}))?)(/[!-~]*)?)",
                        std::regex::icase);
  std::smatch parts;
  // The message leaves the value out, since it may hold a password.
  if (text.size() > kLongestUrl || !std::regex_match(text, parts, form) ||
      (parts[4].matched && std::stoi(parts[4]) > UINT16_MAX))
    throw std::runtime_error(
        "--otlp takes the address of an OTLP/HTTP receiver, with no user name; write it like "
        "http://localhost:4318");
  return {parts[1], parts[2].matched ? parts[2] : parts[3], parts[4].matched ? parts[4].str() : "80",
          parts[5].length() > 1 ? parts[5].str() : "/v1/traces"};
}

HttpAnswer post_protobuf(const OtlpEndpoint& endpoint, const std::string& body, const std::stop_token& stop) {
  http::request<http::string_body> request(http::verb::post, endpoint.path, 11, body);
  request.set(http::field::host, endpoint.authority);
  request.set(http::field::content_type, "application/x-protobuf");
  request.set(http::field::user_agent, "coldtrace");
  request.keep_alive(false);
  request.prepare_payload();
  http::response_parser<http::string_body> parser;
  parser.body_limit(kMaxAnswerBytes);
  boost::beast::flat_buffer buffer;

  asio::io_context context;
  tcp::resolver resolver(context);
  tcp::socket socket(context);
  error_code error = asio::error::timed_out;
  // Each step goes on to `next` unless it has failed.
  const auto then = [&error]<typename Result>(const std::function<void(Result)>& next) {
    return
        [&error, next](error_code failure, Result result) { failure ? void(error = failure) : next(result); };
  };
  const auto finish = then(std::function([&](size_t /*bytes*/) { error = {}; }));
  const auto read =
      then(std::function([&](size_t /*bytes*/) { http::async_read(socket, buffer, parser, finish); }));
  const auto write =
      then(std::function([&](const tcp::endpoint& /*peer*/) { http::async_write(socket, request, read); }));
  const auto connect = then(std::function(
      [&](const tcp::resolver::results_type& peers) { asio::async_connect(socket, peers, write); }));
  resolver.async_resolve(endpoint.host, endpoint.port, connect);
  const std::stop_callback on_stop(stop, [&context] { context.stop(); });
  context.run_for(kTimeout);
  if (error) return {0, error.message()};
  return {parser.get().result_int(), parser.get().body(),
          delay_in(std::string(parser.get()[http::field::retry_after]))};
}

}  // namespace coldtrace
