#pragma once

#include "collector/attach/live_process.h"
#include "collector/host/descriptor.h"

namespace coldtrace {

// The agent's library, at a path where another process can load it. If that takes a copy inside its own
// mounts, the copy is removed with this.
class AgentFile {
 public:
  // Throws std::runtime_error if there is no such place.
  AgentFile(const LiveProcess& process, const std::string& library);
  AgentFile(const AgentFile&) = delete;
  AgentFile& operator=(const AgentFile&) = delete;
  ~AgentFile();

  // As that process sees it.
  const std::string& path() const { return path_; }

 private:
  bool copy_into(const Descriptor& root, const std::string& folder, const std::string& library);

  std::string path_;
  Descriptor copy_folder_;
  std::string copy_name_;
};

}  // namespace coldtrace
