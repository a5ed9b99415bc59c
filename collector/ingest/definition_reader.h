#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collector/events/batch.h"
#include "collector/ingest/site_finder.h"
#include "proto/ring.h"

namespace coldtrace {

// Reads the agent's definitions log. A bad id or entry reads as unknown.
class DefinitionReader {
 public:
  explicit DefinitionReader(const ring::Region& region) : region_(region) {}

  // Adds the name to `definitions` the first time that it is asked for.
  void share_name(ring::DefinitionId id, Definitions& definitions) {
    if (is_new(id)) definitions.names.emplace(id, payload(id, ring::DefinitionKind::Name));
  }

  // The stack's frames, the first time that it is asked for.
  std::optional<std::vector<StackFrame>> new_stack(ring::DefinitionId id);

  // Takes in the devices and facts that have been logged since the last time.
  void update(ProcessInfo& info);
  // False if nothing has been logged since then.
  bool has_news() const {
    return next_unread_ < kIds && entry(next_unread_).kind != ring::DefinitionKind::Unpublished;
  }

 private:
  static constexpr size_t kIds = ring::kDefinitionBytes / ring::kDefinitionUnit;

  bool is_new(ring::DefinitionId id) {
    if (id == 0 || id >= kIds) return false;
    if (id >= shared_.size()) shared_.resize(id + 1);
    if (shared_[id]) return false;
    shared_[id] = true;
    return true;
  }

  const ring::Definition& entry(size_t id) const;
  std::string payload(size_t id, ring::DefinitionKind kind);

  const ring::Region& region_;
  std::vector<bool> shared_;
  size_t next_unread_ = 1;
  // Honest entries do not overlap. This keeps garbage ones from filling memory.
  size_t allowance_ = 32 * size_t{ring::kDefinitionBytes};
};

// The devices and facts as they stand.
ProcessInfo read_info(const ring::Region& region);

}  // namespace coldtrace
