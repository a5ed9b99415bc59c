#pragma once

#include <string>

#include "collector/host/descriptor.h"

namespace coldtrace {

// The socket on which agents find the service. Who may connect is up to the folder that holds it.
class ServiceSocket {
 public:
  // Replaces one that a killed service has left. Throws std::runtime_error if it cannot.
  explicit ServiceSocket(const std::string& path);
  ServiceSocket(const ServiceSocket&) = delete;
  ServiceSocket& operator=(const ServiceSocket&) = delete;
  ~ServiceSocket();

  const std::string& path() const { return path_; }
  // Empty if none is waiting.
  Descriptor accept_connection();
  int descriptor() const { return socket_.get(); }

 private:
  std::string path_;
  Descriptor socket_;
};

}  // namespace coldtrace
