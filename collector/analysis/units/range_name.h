#pragma once

#include <string>
#include <unordered_map>

#include "collector/events/batch.h"

namespace coldtrace {

// "request *" for "request 17" and for "request #". A name with no number or id in it stays as it is.
std::string group_name_of(const std::string& name);

// The range's own text, with its payload if it has one.
std::string label_of(const Span& range, const Definitions& definitions);

// Tells the ranges that have a name which the user gave. Letter case is ignored, * stands for any text, and a
// number or an id at the end may be left out.
class RangeName {
 public:
  // Unless the user gives names, the Python module's ranges are the units, and so are the steps of PyTorch's
  // profiler.
  static RangeName of_steps(const std::string& given);
  static RangeName of_requests(const std::string& given);

  bool matches(const Span& range, const Definitions& definitions);

 private:
  explicit RangeName(const std::vector<std::string>& names);
  bool matches(const std::string& name) const;

  std::vector<std::string> patterns_;
  std::unordered_map<NameId, bool> known_;
};

}  // namespace coldtrace
