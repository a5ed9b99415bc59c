#include "collector/ingest/handshake.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>
#include <system_error>
#include <vector>

#include "collector/host/random_id.h"

namespace coldtrace {
namespace {

std::vector<Descriptor> passed_descriptors(msghdr& message) {
  std::vector<Descriptor> descriptors;
  for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr; part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
    for (size_t offset = 0; CMSG_LEN(offset + sizeof(int)) <= part->cmsg_len; offset += sizeof(int)) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(part) + offset, sizeof number);
      descriptors.emplace_back(number);
    }
  }
  return descriptors;
}

ring::Region* map_region(int memory) {
  // Memory that could shrink would let the program kill the collector with SIGBUS.
  struct stat status {};
  const int seals = fcntl(memory, F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || fstat(memory, &status) != 0 ||
      status.st_size != sizeof(ring::Region)) {
    throw std::runtime_error("its shared memory is not an agent's");
  }
  void* address = mmap(nullptr, sizeof(ring::Region), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
  if (address == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot map its memory");
  return static_cast<ring::Region*>(address);
}

}  // namespace

void Unmap::operator()(ring::Region* region) const { munmap(region, sizeof *region); }

std::optional<AgentLink> receive_agent(int connection) {
  ring::Hello hello{};
  iovec body{&hello, sizeof hello};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> control{};
  msghdr message{
      .msg_iov = &body, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  const ssize_t size = recvmsg(connection, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0 && errno == EAGAIN) return std::nullopt;
  if (size < 0) throw std::system_error(errno, std::generic_category(), "cannot read its greeting");

  std::vector<Descriptor> descriptors = passed_descriptors(message);
  if (size == 0) throw std::runtime_error("it ended while connecting");
  if (size != sizeof hello || hello.magic != ring::kMagic || descriptors.empty()) {
    throw std::runtime_error("it did not greet as an agent");
  }
  if (hello.version != ring::kVersion) {
    throw std::runtime_error(
        "its libcoldtrace.so is of another release; use the one that came with this command");
  }
  AgentLink link{.pid = hello.pid};
  link.region.reset(map_region(descriptors[0].get()));
  link.memory = std::move(descriptors[0]);
  if (descriptors.size() > 1) link.pidfd = std::move(descriptors[1]);
  return link;
}

bool AgentLink::has_ended() const {
  pollfd exit{pidfd.get(), POLLIN, 0};
  return poll(&exit, 1, 0) > 0;
}

bool AgentLink::take_rings() const {
  const struct flock lock { .l_type = F_WRLCK };
  return !memory || fcntl(memory.get(), F_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

void AgentLink::give_up_rings() const {
  const struct flock lock { .l_type = F_UNLCK };
  fcntl(memory.get(), F_SETLK, &lock);
}

ucred peer_of(int connection) {
  ucred peer{0, static_cast<uid_t>(-1), static_cast<gid_t>(-1)};
  socklen_t size = sizeof peer;
  getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

Descriptor open_socket() {
  return Descriptor(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

SocketAddress::SocketAddress(const std::string& name)
    : length(static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size())) {
  if (name.size() >= sizeof address.sun_path)
    throw std::runtime_error(name + " is too long for a socket; choose a path of at most 107 bytes");
  name.copy(address.sun_path, name.size());
  if (name.starts_with('@')) address.sun_path[0] = '\0';
}

Listener::Listener() : socket_(open_socket()) {
  name_ = "@coldtrace-" + std::to_string(getpid()) + "-" + std::to_string(random_id());
  const SocketAddress address(name_);
  if (!socket_ || bind(socket_.get(), address.get(), address.length) != 0 ||
      listen(socket_.get(), SOMAXCONN) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot listen on a Unix socket");
  }
}

Descriptor Listener::accept_connection() {
  Descriptor connection(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!connection) return connection;
  // Anyone on the host can find an abstract socket.
  if (const ucred peer = peer_of(connection.get()); peer.uid != geteuid() && peer.uid != 0) {
    throw std::runtime_error("it belongs to user " + std::to_string(peer.uid) +
                             "; run coldtrace record as that user");
  }
  return connection;
}

}  // namespace coldtrace
