#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "collector/import/import.h"

namespace coldtrace::foreign {

// The plain values inside one JSON value, by their path: "ts", "args.stream", "args.grid.0".
class Fields {
 public:
  struct Value {
    std::string text;
    std::optional<double> real;
    std::optional<int64_t> whole;
  };

  void clear() { size_ = 0; }
  // Null if there are too many.
  Value* add(const std::string& path);

  std::string_view text(std::string_view path) const;
  // A string that spells a number counts as one.
  std::optional<double> real(std::string_view path) const;
  std::optional<int64_t> whole(std::string_view path) const;

 private:
  const Value* find(std::string_view path) const;

  std::vector<std::pair<std::string, Value>> values_;  // reused, to spare allocations
  size_t size_ = 0;
};

struct JsonEnd {
  std::optional<uint64_t> stopped_at;  // a byte, if the text is cut off or damaged
  bool reached_end = false;
  std::string past_limit;  // if that is why it stopped: "nests more than ..."
};

// Streams a JSON file. `visit` gets each member of the outer object, or each element if that is an
// array. An outer array stands for a member with no name.
JsonEnd read_json_objects(const std::string& path, const Listener& listener,
                          const std::function<void(const std::string& member, const Fields&)>& visit);

}  // namespace coldtrace::foreign
