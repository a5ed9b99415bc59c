#include "collector/serve/service_socket.h"

#include <sys/stat.h>

#include <cstring>
#include <filesystem>

#include "collector/ingest/handshake.h"

namespace coldtrace {

ServiceSocket::ServiceSocket(const std::string& path)
    : path_(std::filesystem::absolute(path)), socket_(open_socket()) {
  if (path.starts_with('@'))
    throw std::runtime_error("agents do not look for an abstract socket twice; give --socket a path");
  const SocketAddress address(path);
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), ignored);
  if (std::filesystem::is_socket(path, ignored)) {
    if (connect(open_socket().get(), address.get(), address.length) == 0 || errno == EAGAIN)
      throw std::runtime_error("another collector listens at " + path +
                               "; stop it, or choose another --socket");
    if (errno == ECONNREFUSED) unlink(path.c_str());
  }
  const mode_t mask = umask(0111);
  const bool bound = bind(socket_.get(), address.get(), address.length) == 0;
  umask(mask);
  if (!bound || listen(socket_.get(), SOMAXCONN) != 0)
    throw std::runtime_error("cannot listen at " + path + " (" + std::strerror(errno) +
                             "); choose another --socket");
}

ServiceSocket::~ServiceSocket() { unlink(path_.c_str()); }

Descriptor ServiceSocket::accept_connection() {
  return Descriptor(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
}

}  // namespace coldtrace
