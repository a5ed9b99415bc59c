#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "collector/serve/access_policy.h"

namespace coldtrace {

// Serves a few read-only pages, on threads of its own.
class HttpServer {
 public:
  struct Page {
    std::string content_type;
    std::string body;
    unsigned status = 200;
  };
  enum class Audience { Admitted, Anyone };  // admitted by the AccessPolicy
  struct Route {
    std::function<Page(std::string_view query)> page;
    Audience audience = Audience::Admitted;
    bool is_slow = false;  // Such pages are made in turn, on a thread apart, so that they hold up no scrape.
  };
  using Routes = std::map<std::string, Route, std::less<>>;

  // `address` is like 127.0.0.1:9464 or [::1]:9464. Throws std::runtime_error if it cannot be had.
  HttpServer(const std::string& address, Routes routes, AccessPolicy access);
  ~HttpServer();

  // With the port that was chosen, if 0 was asked for.
  std::string address() const;

 private:
  class Acceptor;
  std::unique_ptr<Acceptor> acceptor_;
};

}  // namespace coldtrace
