#pragma once

#include "collector/analysis/stats/intervals.h"
#include "collector/events/slices.h"

namespace coldtrace {

// A slice, with what it takes to tell what it waited for.
struct TimelineSlice : Slice {
  uint32_t stream = 0;  // as in Call, as is the next
  uint32_t event = 0;
  CallKind call_kind = CallKind::Other;

  Nanos length() const { return end - start; }
};

// Chooses the slices that a page has room for. Each window, a time of interest, has a share of its own. The
// rest of the room goes to the longest slices anywhere.
class SlicePool {
 public:
  struct Window {
    Interval interval;
    size_t room = 0;
  };
  struct Loss {
    uint64_t count = 0;
    Nanos longest = 0;
  };
  struct Region {
    Interval interval;
    Loss loss;
  };
  struct Kept {
    std::vector<TimelineSlice> slices;
    std::vector<Region> windows;  // in order, and apart
    Loss elsewhere;

    bool is_complete_at(Nanos time) const;
  };

  // `windows` are those of each process, and may overlap.
  SlicePool(std::vector<std::vector<Window>> windows, size_t room);

  // The window that the interval overlaps, if any.
  std::optional<size_t> window_at(size_t process, Interval interval) const;
  void add(size_t process, TimelineSlice slice, std::optional<size_t> window);
  // Beyond the room.
  void keep(size_t process, TimelineSlice slice);
  // For each process.
  std::vector<Kept> finish();

 private:
  struct Entry {
    TimelineSlice slice;
    size_t process = 0;
    std::optional<size_t> window;
  };
  // The shortest is on top.
  struct Heap {
    std::vector<Entry> entries;
    size_t room = 0;

    // Returns the entry that there is no room for.
    std::optional<Entry> push(Entry entry);
    Entry pop();
  };

  void count_as_lost(const Entry& entry);

  std::vector<Kept> kept_;
  std::vector<std::vector<Heap>> in_windows_;
  Heap anywhere_;
};

}  // namespace coldtrace
