#include "collector/view/time_table.h"

#include <cmath>

#include "collector/analysis/stats/key.h"

namespace coldtrace {

void TimeTable::Totals::add(size_t process, Interval on_axis) {
  total += on_axis.length();
  if (count++ > 0 && on_axis.length() <= worst.length()) return;
  worst_process = process;
  worst = on_axis;
}

Nanos TimeTable::Row::quantile(double share) const {
  std::vector<std::pair<Nanos, uint64_t>> sorted(lengths.begin(), lengths.end());
  std::ranges::sort(sorted);
  const auto rank = static_cast<uint64_t>(std::ceil(share * static_cast<double>(all.count)));
  uint64_t seen = 0;
  for (const auto& [length, count] : sorted) {
    seen += count;
    if (seen >= rank) return length;
  }
  return all.worst.length();
}

void TimeTable::add(size_t process, const TimelineSlice& slice, Nanos shift, const Definitions& definitions) {
  constexpr size_t kMaxRows = 4096;
  Row*& row = known_[make_key(process, slice.name, slice.kind[0])];
  if (row == nullptr) {
    const std::string label = slice.label(definitions);
    row = &rows_[rows_.size() < kMaxRows || rows_.contains(label) ? label : "(all others)"];
    row->kind = slice.kind;
  }
  const Interval on_axis{slice.start + shift, slice.end + shift};
  if (row->all.count == 0 || on_axis.length() > row->all.worst.length()) row->worst = slice;
  if (on_axis.start < row->first.start) row->first = on_axis;
  row->all.add(process, on_axis);
  const Nanos bin =
      std::clamp<Nanos>((on_axis.start - extent_.start) / bin_width(extent_, kBins), 0, kBins - 1);
  row->bins[bin].add(process, on_axis);
  ++row->lengths[on_axis.length()];
}

}  // namespace coldtrace
