#include "collector/serve/http_server.h"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <charconv>
#include <sstream>
#include <thread>

#include "collector/serve/peer_user.h"

namespace coldtrace {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using Request = http::request<http::empty_body>;

constexpr auto kTimeout = std::chrono::seconds(10);
constexpr long kMaxConnections = 128;

struct HostAndPort {
  std::string host;
  std::string_view port;
};

HostAndPort split_address(std::string_view text) {
  const size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return {boost::beast::iequals({host.data(), host.size()}, "localhost") ? "127.0.0.1" : std::string(host),
          colon != std::string_view::npos ? text.substr(colon + 1) : ""};
}

tcp::endpoint parse_endpoint(const std::string& text) {
  const auto [host, port] = split_address(text);
  error_code error;
  const asio::ip::address address = asio::ip::make_address(host, error);
  uint16_t number = 0;
  const auto [rest, failure] = std::from_chars(port.data(), port.data() + port.size(), number);
  if (error || failure != std::errc() || rest != port.data() + port.size())
    throw std::runtime_error("--listen " + text +
                             " is not an address with a port; write it like 127.0.0.1:9464");
  return {address, number};
}

// A web page can point a name of its own at loopback, but its requests still carry that name.
bool names_another_host(const Request& request) {
  const std::string host(request[http::field::host]);
  error_code error;
  return !host.empty() && (!asio::ip::make_address(split_address(host).host, error).is_loopback() || error);
}

// A browser that runs such a page, or a proxy, asks on behalf of someone other than its own user.
std::optional<uid_t> local_reader(const Request& request, int connection) {
  const bool is_forwarded = request.count(http::field::forwarded) + request.count("X-Forwarded-For") > 0;
  return names_another_host(request) || is_forwarded ? std::nullopt : loopback_peer_user(connection);
}

}  // namespace

struct WebSite {
  static constexpr const char* kPlain = "text/plain; charset=utf-8";

  HttpServer::Routes routes;
  AccessPolicy access;
  bool is_on_loopback;

  bool is_slow(const Request& request) const {
    const std::string target(request.target());
    const auto found = routes.find(target.substr(0, target.find('?')));
    return found != routes.end() && found->second.is_slow;
  }

  HttpServer::Page answer(const Request& request, int connection) const {
    if (is_on_loopback && names_another_host(request))
      return {kPlain,
              "This Host is not served; ask for localhost, or give coldtrace serve another --listen.\n", 403};
    if (request.method() != http::verb::get && request.method() != http::verb::head)
      return {kPlain, "Use GET.\n", 405};
    const std::string target(request.target());
    const auto found = routes.find(target.substr(0, target.find('?')));
    if (found == routes.end()) return not_found();
    const auto& [path, route] = *found;
    try {
      if (route.audience != HttpServer::Audience::Anyone) {
        const std::optional<uid_t> user = local_reader(request, connection);
        const std::string authorization(request[http::field::authorization]);
        if (!access.admits(user, authorization))
          return {kPlain, access.refusal(user, authorization), access.has_token() ? 401U : 403U};
      }
      return route.page(std::string_view(target).substr(std::min(path.size() + 1, target.size())));
    } catch (const std::exception& error) {
      return {kPlain, std::string(error.what()) + "\n", 500};
    }
  }

  HttpServer::Page not_found() const {
    std::string paths;
    for (const auto& [path, route] : routes) paths += " " + path;
    return {kPlain, "The pages are:" + paths + "\n", 404};
  }
};

// One request and its response.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(tcp::socket socket, std::shared_ptr<const WebSite> site, asio::thread_pool& slow_thread)
      : stream_(std::move(socket)), site_(std::move(site)), slow_thread_(slow_thread) {}

  void start() {
    stream_.expires_after(kTimeout);
    http::async_read(
        stream_, buffer_, request_, [self = shared_from_this()](error_code error, size_t /*bytes*/) {
          error ? self->respond({"text/plain", "Use GET, with no body.\n", 400}) : self->answer();
        });
  }

 private:
  void answer() {
    const int connection = stream_.socket().native_handle();
    if (!site_->is_slow(request_)) return respond(site_->answer(request_, connection));
    asio::post(slow_thread_, [self = shared_from_this(), connection] {
      asio::post(self->stream_.get_executor(),
                 [self, page = self->site_->answer(self->request_, connection)]() mutable {
                   self->respond(std::move(page));
                 });
    });
  }

  void respond(HttpServer::Page page) {
    response_.result(page.status);
    response_.set(http::field::content_type, page.content_type);
    response_.set("X-Content-Type-Options", "nosniff");
    response_.set(http::field::cache_control, "no-store");
    if (response_.result() == http::status::unauthorized) {
      response_.insert(http::field::www_authenticate, R"(Basic realm="coldtrace", charset="UTF-8")");
      response_.insert(http::field::www_authenticate, R"(Bearer realm="coldtrace")");
    }
    stream_.expires_after(kTimeout);
    response_.keep_alive(false);
    response_.content_length(page.body.size());
    if (request_.method() != http::verb::head) response_.body() = std::move(page.body);
    http::async_write(stream_, response_,
                      [self = shared_from_this()](error_code /*error*/, size_t /*bytes*/) {});
  }

  boost::beast::tcp_stream stream_;
  std::shared_ptr<const WebSite> site_;
  asio::thread_pool& slow_thread_;
  boost::beast::flat_buffer buffer_;
  Request request_;
  http::response<http::string_body> response_;
};

class HttpServer::Acceptor {
 public:
  Acceptor(const tcp::endpoint& endpoint, Routes routes, AccessPolicy access)
      : site_(std::make_shared<const WebSite>(
            WebSite{std::move(routes), std::move(access), endpoint.address().is_loopback()})),
        socket_(context_, endpoint),
        endpoint_(socket_.local_endpoint()),
        rest_(context_) {
    accept();
    thread_ = std::jthread([this] { context_.run(); });
  }
  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;
  ~Acceptor() { context_.stop(); }

  const tcp::endpoint& endpoint() const { return endpoint_; }

 private:
  void accept() {
    socket_.async_accept([this](error_code error, tcp::socket connection) {
      if (!error) std::make_shared<Exchange>(std::move(connection), site_, slow_thread_)->start();
      const bool has_room = !error && site_.use_count() <= kMaxConnections;
      rest_.expires_after(std::chrono::milliseconds(has_room ? 0 : 200));
      rest_.async_wait([this](error_code /*error*/) { accept(); });
    });
  }

  std::shared_ptr<const WebSite> site_;
  asio::io_context context_;
  tcp::acceptor socket_;
  tcp::endpoint endpoint_;
  asio::steady_timer rest_;
  asio::thread_pool slow_thread_{1};
  std::jthread thread_;
};

HttpServer::HttpServer(const std::string& address, Routes routes, AccessPolicy access) {
  try {
    acceptor_ = std::make_unique<Acceptor>(parse_endpoint(address), std::move(routes), std::move(access));
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error("cannot listen on " + address + " (" + error.code().message() +
                             "); choose another --listen");
  }
}

HttpServer::~HttpServer() = default;

std::string HttpServer::address() const {
  std::ostringstream text;
  text << acceptor_->endpoint();
  return text.str();
}

}  // namespace coldtrace
