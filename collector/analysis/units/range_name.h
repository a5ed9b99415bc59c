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
  explicit RangeName(const std::string& given);

  bool matches(const Span& range, const Definitions& definitions);

 private:
  bool matches(const std::string& name) const;

  std::string pattern_;
  std::unordered_map<NameId, bool> known_;
};

}  // namespace coldtrace
