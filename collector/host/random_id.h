#pragma once

#include <sys/random.h>

#include <cerrno>
#include <cstdint>
#include <system_error>

namespace coldtrace {

// std::random_device would need glibc 2.36.
inline uint64_t random_id() {
  uint64_t id = 0;
  if (getrandom(&id, sizeof id, 0) != sizeof id)
    throw std::system_error(errno, std::generic_category(), "getrandom is refused; allow it in the sandbox");
  return id;
}

}  // namespace coldtrace
