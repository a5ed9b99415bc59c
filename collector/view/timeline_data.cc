#include "collector/view/timeline_data.h"

#include <unordered_map>

#include "collector/events/demangle.h"
#include "collector/report/plain_text.h"
#include "collector/report/wording.h"
#include "collector/view/wait_causes.h"

namespace coldtrace {
namespace {

// Threads first, each from its top row down.
auto lane_of(const Slice& slice) {
  return std::tuple(slice.layer == Layer::Stream, slice.device, slice.owner, slice.layer);
}

// A slice may have been kept for several reasons.
void put_in_order(std::vector<TimelineSlice>& slices) {
  const auto place = [](const Slice& one) {
    return std::tuple(lane_of(one), one.start, -one.end, one.name, one.correlation, one.kind,
                      std::string_view(one.text));
  };
  std::ranges::sort(slices, {}, place);
  slices.erase(std::ranges::unique(slices, {}, place).begin(), slices.end());
}

// The kernel's counters only say roughly what context switches say exactly.
void drop_rough_delays(std::vector<TimelineSlice>& slices) {
  std::set<uint32_t> exact;
  for (const Slice& slice : slices) {
    if (slice.layer == Layer::Scheduler && (slice.kind == "preempted" || slice.kind == "blocked"))
      exact.insert(slice.owner);
  }
  std::erase_if(slices,
                [&](const Slice& slice) { return slice.kind == "run-delay" && exact.contains(slice.owner); });
}

}  // namespace

Json omissions_data(const SlicePool::Kept& kept, Interval extent, Nanos shift) {
  Json omissions = Json::array();
  const auto add = [&](Interval interval, const SlicePool::Loss& loss) {
    if (loss.count > 0 && interval.length() > 0)
      omissions.push_back({{"start_ms", ms(interval.start + shift)},
                           {"end_ms", ms(interval.end + shift)},
                           {"longest_ms", ms(loss.longest)}});
  };
  Nanos from = extent.start;
  for (const SlicePool::Region& window : kept.windows) {
    add({from, window.interval.start}, kept.elsewhere);
    add(window.interval, window.loss);
    from = window.interval.end;
  }
  add({from, extent.end}, kept.elsewhere);
  return omissions;
}

size_t TimelineData::index_of(const std::string& text) {
  constexpr size_t kMaxBytes = 700'000;
  if (bytes_ > kMaxBytes && !text_indices_.contains(text)) return 0;
  const auto [entry, is_new] = text_indices_.try_emplace(text, texts_.size());
  if (is_new) {
    texts_.push_back(text);
    bytes_ += text.size() + 20;
  }
  return entry->second;
}

std::string TimelineData::label_of(const std::string& name) const {
  const auto label = labels_.find(name);
  return label != labels_.end() ? label->second : name;
}

size_t TimelineData::style_of(const Slice& slice, const Definitions& definitions) {
  std::string detail;
  const auto add = [&detail](const std::string& part) {
    detail += (detail.empty() || part.empty() ? "" : " · ") + part;
  };
  add(label_of(demangle(definitions.name(slice.subject))));
  if (slice.bytes != 0) add(counted(slice.bytes, "byte", "bytes"));
  if (const std::optional<Site> site = definitions.site(slice.stack)) add(place_of(*site));
  add(definitions.phase(slice.stack));
  const std::string label = slice.label(definitions);
  const std::array style = {index_of(slice.layer == Layer::Stream ? label_of(label) : label),
                            index_of(std::string(slice.kind)), index_of(detail)};
  const auto [entry, is_new] = style_indices_.try_emplace(style, styles_.size());
  if (is_new) styles_.push_back(style);
  return entry->second;
}

Json TimelineData::describe(SlicePool::Kept kept, Nanos shift, const Definitions& definitions) {
  drop_rough_delays(kept.slices);
  put_in_order(kept.slices);
  const std::vector<std::optional<size_t>> causes = causes_of(kept);
  std::unordered_map<Key, size_t> known;
  Json lanes = Json::array();
  for (size_t index = 0; index < kept.slices.size();) {
    const Slice& first = kept.slices[index];
    std::vector<Nanos> columns;
    for (Nanos last_start = -shift;
         index < kept.slices.size() && lane_of(kept.slices[index]) == lane_of(first); ++index) {
      const Slice& slice = kept.slices[index];
      const auto [style, is_new] = known.try_emplace(
          make_key(slice.layer, slice.name, slice.subject, slice.stack, slice.bytes,
                   std::hash<std::string_view>()(slice.kind), std::hash<std::string>()(slice.text)));
      if (is_new) style->second = style_of(slice, definitions);
      const std::optional<size_t> cause = causes[index];
      columns.insert(columns.end(),
                     {slice.start - std::exchange(last_start, slice.start), slice.end - slice.start,
                      static_cast<Nanos>(style->second), cause ? static_cast<Nanos>(*cause) + 1 : 0});
    }
    lanes.push_back({{"layer", name_of(first.layer)},
                     {"owner", first.owner},
                     {"device", first.device},
                     {"slices", columns}});
  }
  return lanes;
}

}  // namespace coldtrace
