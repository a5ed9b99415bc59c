#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

namespace coldtrace {

// Serves a few read-only pages, on threads of its own.
class HttpServer {
 public:
  struct Page {
    std::string content_type;
    std::string body;
    unsigned status = 200;
  };
  // Two may run at once.
  using Routes = std::map<std::string, std::function<Page(std::string_view query)>, std::less<>>;

  // `address` is like 127.0.0.1:9464 or [::1]:9464. Throws std::runtime_error if it cannot be had.
  HttpServer(const std::string& address, Routes routes);
  ~HttpServer();

  // With the port that was chosen, if 0 was asked for.
  std::string address() const;

 private:
  class Acceptor;
  std::unique_ptr<Acceptor> acceptor_;
};

}  // namespace coldtrace
