#pragma once

#include <fstream>
#include <string>

#include "proto/ring.h"

// The agent's shared memory in this process.
inline coldtrace::ring::Region* find_region() {
  std::ifstream maps("/proc/self/maps");
  std::string line;
  while (std::getline(maps, line) && line.find("memfd:coldtrace") == std::string::npos) {
  }
  return reinterpret_cast<coldtrace::ring::Region*>(std::stoull(line, nullptr, 16));
}
