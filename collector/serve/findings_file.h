#pragma once

#include <condition_variable>
#include <filesystem>
#include <thread>

#include "collector/host/descriptor.h"
#include "collector/serve/findings_store.h"

namespace coldtrace {

// Keeps the findings in DIR/findings.jsonl, so that they and their ids survive a restart. It has a thread of
// its own, so that a slow or full disk holds up nothing else. docs/reference/serve.md has the format.
class FindingsFile {
 public:
  // Gives the store what the file holds. Throws std::runtime_error if a later release wrote it.
  FindingsFile(const std::string& folder, FindingsStore& store);

 private:
  void load();
  void work(const std::stop_token& stop);
  void save(bool with_recurrences, bool is_last);
  // These return false, with errno set, if they fail.
  bool append(const std::string& text);
  bool replace(const std::string& text);

  std::filesystem::path path_;
  FindingsStore& store_;
  Descriptor folder_lock_;
  Descriptor file_;  // empty until it has been written whole
  size_t lines_ = 0;
  bool is_stale_ = false;  // It lacks something that the store no longer lists as changed.
  bool has_complained_ = false;
  std::jthread worker_;
};

}  // namespace coldtrace
