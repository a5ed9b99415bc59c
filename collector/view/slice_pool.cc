#include "collector/view/slice_pool.h"

namespace coldtrace {
namespace {

constexpr auto kLengthOf = [](const auto& entry) { return entry.slice.length(); };

std::optional<size_t> index_of(const std::vector<SlicePool::Region>& windows, Interval interval) {
  const auto found = std::ranges::lower_bound(windows, interval.start, {},
                                              [](const SlicePool::Region& one) { return one.interval.end; });
  if (found == windows.end() || found->interval.start > interval.end) return std::nullopt;
  return found - windows.begin();
}

}  // namespace

bool SlicePool::Kept::is_complete_at(Nanos time) const {
  const std::optional<size_t> window = index_of(windows, {time, time});
  return (window ? windows[*window].loss : elsewhere).count == 0;
}

std::optional<SlicePool::Entry> SlicePool::Heap::push(Entry entry) {
  if (entries.size() >= room && (entries.empty() || kLengthOf(entry) <= kLengthOf(entries.front())))
    return entry;
  entries.push_back(std::move(entry));
  std::ranges::push_heap(entries, std::greater(), kLengthOf);
  return entries.size() > room ? std::optional(pop()) : std::nullopt;
}

SlicePool::Entry SlicePool::Heap::pop() {
  std::ranges::pop_heap(entries, std::greater(), kLengthOf);
  Entry shortest = std::move(entries.back());
  entries.pop_back();
  return shortest;
}

SlicePool::SlicePool(std::vector<std::vector<Window>> windows, size_t room)
    : kept_(windows.size()), in_windows_(windows.size()), anywhere_{.room = room} {
  for (size_t process = 0; process < windows.size(); ++process) {
    std::ranges::sort(windows[process], {}, [](const Window& one) { return one.interval.start; });
    std::vector<Region>& joined = kept_[process].windows;
    for (const Window& window : windows[process]) {
      if (joined.empty() || window.interval.start > joined.back().interval.end) {
        joined.push_back({window.interval});
        in_windows_[process].emplace_back();
      }
      joined.back().interval.end = std::max(joined.back().interval.end, window.interval.end);
      in_windows_[process].back().room += window.room;
    }
  }
}

std::optional<size_t> SlicePool::window_at(size_t process, Interval interval) const {
  return index_of(kept_[process].windows, interval);
}

void SlicePool::add(size_t process, TimelineSlice slice, std::optional<size_t> window) {
  std::optional<Entry> entry = Entry{std::move(slice), process, window};
  if (window) entry = in_windows_[process][*window].push(std::move(*entry));
  if (entry) entry = anywhere_.push(std::move(*entry));
  if (entry) count_as_lost(*entry);
}

void SlicePool::keep(size_t process, TimelineSlice slice) {
  kept_[process].slices.push_back(std::move(slice));
}

void SlicePool::count_as_lost(const Entry& entry) {
  Kept& kept = kept_[entry.process];
  Loss& loss = entry.window ? kept.windows[*entry.window].loss : kept.elsewhere;
  loss = {loss.count + 1, std::max(loss.longest, entry.slice.length())};
}

std::vector<SlicePool::Kept> SlicePool::finish() {
  size_t left = anywhere_.room;
  for (std::vector<Heap>& heaps : in_windows_) {
    for (Heap& heap : heaps) {
      left -= std::min(left, heap.entries.size());
      for (Entry& entry : heap.entries) keep(entry.process, std::move(entry.slice));
    }
  }
  while (anywhere_.entries.size() > left) count_as_lost(anywhere_.pop());
  for (Entry& entry : anywhere_.entries) keep(entry.process, std::move(entry.slice));
  return std::move(kept_);
}

}  // namespace coldtrace
