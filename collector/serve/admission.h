#pragma once

#include "collector/serve/client_pool.h"
#include "collector/serve/service_socket.h"

namespace coldtrace {

// Takes agents on from the socket, within limits, and hands them to the pool.
class Admission {
 public:
  Admission(const ServiceParts& service, Symbolizer& symbolizer, ClientPool& pool)
      : service_(service), symbolizer_(symbolizer), pool_(pool) {}

  // Call when the socket has input, and many times a second while it awaits a greeting.
  void admit(ServiceSocket& socket);
  bool awaits_greeting() const { return !newcomers_.empty(); }

 private:
  struct Newcomer {
    Descriptor connection;
    Owner owner;
    Nanos came_at = 0;
  };

  // False if it is still awaited.
  bool greet(Newcomer& newcomer);
  void refuse(const Owner& owner, const std::string& why);

  const ServiceParts& service_;
  Symbolizer& symbolizer_;
  ClientPool& pool_;
  std::list<Newcomer> newcomers_;
  Nanos quiet_until_ = 0;
};

}  // namespace coldtrace
