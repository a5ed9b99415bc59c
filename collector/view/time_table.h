#pragma once

#include <unordered_map>

#include "collector/analysis/stats/intervals.h"
#include "collector/view/slice_pool.h"

namespace coldtrace {

// The times of each call on the host, or of each piece of work on the device, by name, over all processes.
class TimeTable {
 public:
  static constexpr size_t kBins = 100;

  // The slices that began in some time.
  struct Totals {
    uint64_t count = 0;
    Nanos total = 0;
    size_t worst_process = 0;
    Interval worst;  // on the axis

    void add(size_t process, Interval on_axis);
  };
  struct Row {
    std::string_view kind;
    Totals all;
    std::vector<Totals> bins{kBins};
    Interval first{kLatestTime, kLatestTime};  // on the axis
    TimelineSlice worst;
    // Short slices share their lengths and long ones are few, so this stays small.
    std::unordered_map<Nanos, uint64_t> lengths;

    // The least length that this share of the slices does not exceed.
    Nanos quantile(double share) const;
  };

  // `extent` is on the axis.
  explicit TimeTable(Interval extent) : extent_(extent) {}

  // `shift` leads from the slice's clock to the axis.
  void add(size_t process, const TimelineSlice& slice, Nanos shift, const Definitions& definitions);

  const std::map<std::string, Row>& rows() const { return rows_; }
  Interval extent() const { return extent_; }

 private:
  Interval extent_;
  std::map<std::string, Row> rows_;
  std::unordered_map<uint64_t, Row*> known_;
};

}  // namespace coldtrace
