#pragma once

#include "collector/report/json_tree.h"
#include "collector/view/slice_pool.h"

namespace coldtrace {

// The times in which slices were left out, in order.
Json omissions_data(const SlicePool::Kept& kept, Interval extent, Nanos shift);

// The timelines of a page's processes, as JSON. They share one table of texts.
class TimelineData {
 public:
  // `labels` has the short label of each kernel, by its demangled name.
  explicit TimelineData(const std::map<std::string, std::string>& labels) : labels_(labels) {}

  // `shift` leads from the process's clock to its axis.
  Json describe(SlicePool::Kept kept, Nanos shift, const Definitions& definitions);
  Json styles() const { return styles_; }
  Json texts() const { return texts_; }

 private:
  size_t index_of(const std::string& text);
  std::string label_of(const std::string& name) const;
  size_t style_of(const Slice& slice, const Definitions& definitions);

  const std::map<std::string, std::string>& labels_;
  std::vector<std::string> texts_{""};
  std::map<std::string, size_t> text_indices_{{"", 0}};
  size_t bytes_ = 0;
  std::vector<std::array<size_t, 3>> styles_;
  std::map<std::array<size_t, 3>, size_t> style_indices_;
};

}  // namespace coldtrace
