// The collector's end of the socket on which agents hand over their regions.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "collector/host/descriptor.h"
#include "proto/ring.h"

namespace coldtrace {

struct Unmap {
  void operator()(ring::Region* region) const;
};

struct AgentLink {
  std::unique_ptr<ring::Region, Unmap> region;
  Descriptor pidfd;  // absent on old kernels
  uint32_t pid = 0;  // as the process itself sees it
};

// Empty if the Hello has not come yet. Throws std::runtime_error if what came is no Hello of ours.
std::optional<AgentLink> receive_agent(int connection);

// A socket in the abstract namespace, which needs no writable folder and leaves nothing behind.
class Listener {
 public:
  Listener();

  // The value for COLDTRACE_SOCKET.
  const std::string& name() const { return name_; }
  // Empty if none is waiting. Throws std::runtime_error for a peer of another user.
  Descriptor accept_connection();

 private:
  Descriptor socket_;
  std::string name_;
};

}  // namespace coldtrace
