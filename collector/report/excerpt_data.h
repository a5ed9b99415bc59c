#pragma once

#include "collector/report/excerpts.h"
#include "collector/report/json_tree.h"

namespace coldtrace {

// Timelines for the viewer. They share one table of texts.
class ExcerptData {
 public:
  // `shift` turns the process's times into the report's.
  Json describe(const Excerpt& excerpt, Nanos shift, const Definitions& definitions);
  const std::vector<std::string>& texts() const { return texts_; }

 private:
  size_t index_of(const std::string& text);
  const std::string& shortened(const std::string& name);
  std::string detail_of(const Slice& slice, const Definitions& definitions);

  std::vector<std::string> texts_{""};
  std::map<std::string, size_t> indices_{{"", 0}};
  std::map<std::string, std::string> short_names_;
  size_t bytes_ = 0;
};

}  // namespace coldtrace
