#pragma once

#include <fstream>
#include <optional>

#include "collector/trace/block_packer.h"

namespace coldtrace::trace {

// Reads whatever a file still holds: it stops at a cut, and steps over damage.
class TraceReader {
 public:
  // Throws std::runtime_error, with the fix in its text, for a file that is no trace of ours.
  explicit TraceReader(const std::string& path);

  std::optional<Batch> next();

  uint64_t position() const { return position_; }
  uint64_t size() const { return size_; }
  // After the last batch: why the file is not whole, or nothing if it is.
  std::vector<std::string> flaws() const;

 private:
  bool read_at(uint64_t position, void* out, size_t size);
  bool read_block();
  bool has_expanded_too_far() const;
  void skip_to_next_marker();

  std::ifstream file_;
  uint64_t size_ = 0;
  uint64_t position_ = 0;
  BlockPacker packer_;
  const stored::Block* block_ = nullptr;
  std::string compressed_;
  uint64_t unreadable_bytes_ = 0;  // since the last good block
  uint64_t damaged_bytes_ = 0;
  uint64_t bytes_read_ = 0;
  std::set<ProcessId> processes_;
  bool saw_end_ = false;
  bool cut_at_size_limit_ = false;
};

}  // namespace coldtrace::trace
