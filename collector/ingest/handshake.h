// The collector's end of the socket on which agents hand over their regions.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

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
  Descriptor memory;
  bool is_visible = true;  // false if neither `pidfd` nor `pid` may be believed

  // Always false with no pidfd.
  bool has_ended() const;
  // Only the collector that has taken the rings may read them. It loses them when it dies.
  bool take_rings() const;
  void give_up_rings() const;
};

// Empty if the Hello has not come yet. Throws std::runtime_error if what came is no Hello of ours.
std::optional<AgentLink> receive_agent(int connection);

// As this process's namespaces number them.
ucred peer_of(int connection);

// It never blocks.
Descriptor open_socket();

struct SocketAddress {
  // A name that starts with @ is in the abstract namespace. Throws std::runtime_error if it is too long.
  explicit SocketAddress(const std::string& name);
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX};
  socklen_t length;
};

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
