#include "agent/link/collector_link.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "agent/clock.h"
#include "agent/link/spawn.h"
#include "agent/manners.h"
#include "agent/recorder/region.h"

namespace coldtrace::agent {
namespace {

constexpr uint64_t kSilentCollector = 2 * kSecond;
constexpr uint64_t kLongestReport = 10 * kSecond;

bool collector_is_private = false;

bool send_hello(int socket, int region_descriptor) {
  const auto pidfd = static_cast<int>(raw_syscall(SYS_pidfd_open, getpid()));
  const std::array<int, 2> descriptors = {region_descriptor, pidfd};
  const size_t descriptor_bytes = (pidfd >= 0 ? 2 : 1) * sizeof(int);

  ring::Hello hello{ring::kMagic, ring::kVersion, static_cast<uint32_t>(getpid())};
  iovec body{&hello, sizeof hello};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof descriptors)> control{};
  const msghdr message{.msg_iov = &body,
                       .msg_iovlen = 1,
                       .msg_control = control.data(),
                       .msg_controllen = CMSG_SPACE(descriptor_bytes)};
  auto* rights = reinterpret_cast<cmsghdr*>(control.data());
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(descriptor_bytes);
  std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptor_bytes);

  const bool sent = sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof hello;
  if (pidfd >= 0) raw_syscall(SYS_close, pidfd);
  return sent;
}

// A name that starts with @ is in the abstract namespace.
bool connect_to(int socket, const char* name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t length = std::strlen(name);
  if (length >= sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return false;
  }
  std::memcpy(address.sun_path, name, length);
  if (name[0] == '@') address.sun_path[0] = '\0';
  return connect(socket, reinterpret_cast<sockaddr*>(&address),
                 static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length)) == 0;
}

bool join_named_collector(const char* name, int region_descriptor) {
  const int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const bool joined =
      connection >= 0 && connect_to(connection, name) && send_hello(connection, region_descriptor);
  if (!joined) {
    warn("not tracing: no collector at COLDTRACE_SOCKET=%s (%s); unset it to get a private one", name,
         strerror(errno));
  }
  if (connection >= 0) close(connection);
  return joined;
}

bool start_private_collector(int region_descriptor) {
  std::array<int, 2> ends{-1, -1};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0 &&
      send_hello(ends[0], region_descriptor)) {
    collector_is_private = spawn_collector(ends[1]);
  } else {
    warn("not tracing: no socket to be had (%s); raise the limit shown by ulimit -n", strerror(errno));
  }
  for (const int end : ends) {
    if (end >= 0) close(end);
  }
  return collector_is_private;
}

}  // namespace

bool connect_collector(int region_descriptor) {
  const char* name = getenv("COLDTRACE_SOCKET");
  return name != nullptr && name[0] != '\0' ? join_named_collector(name, region_descriptor)
                                            : start_private_collector(region_descriptor);
}

void await_report() {
  if (!collector_is_private) return;
  const ring::Header& header = shared_region->header;
  const uint64_t deadline = now() + kLongestReport;
  while (header.collector_state != ring::CollectorState::Done) {
    const bool silent = header.collector_state == ring::CollectorState::Reading &&
                        header.heartbeat + kSilentCollector < now();
    if (silent || now() > deadline) {
      warn("the collector is not answering; run coldtrace report on the trace to see what it wrote");
      return;
    }
    nap(kMillisecond);
  }
}

}  // namespace coldtrace::agent
