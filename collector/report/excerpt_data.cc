#include "collector/report/excerpt_data.h"

#include "collector/report/kernel_name.h"
#include "collector/report/plain_text.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

// Threads first, each from its top row down.
auto lane_of(const Slice& slice) {
  return std::tuple(slice.layer == Layer::Stream, slice.device, slice.owner, slice.layer);
}

// The kernel's counters only say roughly what context switches say exactly.
void drop_rough_delays(std::vector<Slice>& slices) {
  std::set<uint32_t> exact;
  for (const Slice& slice : slices) {
    if (slice.kind == "preempted" || slice.kind == "blocked") exact.insert(slice.owner);
  }
  std::erase_if(slices,
                [&](const Slice& slice) { return slice.kind == "run-delay" && exact.contains(slice.owner); });
}

}  // namespace

size_t ExcerptData::index_of(const std::string& text) {
  constexpr size_t kMaxBytes = 700'000;
  if (bytes_ > kMaxBytes && !indices_.contains(text)) return 0;
  const auto [entry, is_new] = indices_.try_emplace(text, texts_.size());
  if (is_new) {
    texts_.push_back(text);
    bytes_ += text.size() + 3;
  }
  return entry->second;
}

const std::string& ExcerptData::shortened(const std::string& name) {
  const auto [entry, is_new] = short_names_.try_emplace(name);
  if (is_new) entry->second = short_kernel_name(name);
  return entry->second;
}

std::string ExcerptData::detail_of(const Slice& slice, const Definitions& definitions) {
  std::string text;
  const auto add = [&text](const std::string& part) {
    text += (text.empty() || part.empty() ? "" : " · ") + part;
  };
  add(shortened(definitions.name(slice.subject)));
  if (slice.bytes != 0) add(counted(slice.bytes, "byte", "bytes"));
  if (const std::optional<Site> site = definitions.site(slice.stack)) add(place_of(*site));
  add(definitions.phase(slice.stack));
  return text;
}

Json ExcerptData::describe(const Excerpt& excerpt, Nanos shift, const Definitions& definitions) {
  std::vector<Slice> slices = excerpt.slices;
  drop_rough_delays(slices);
  std::ranges::sort(slices, {},
                    [](const Slice& one) { return std::tuple(lane_of(one), one.start, -one.end); });
  const Nanos origin = excerpt.window.start;
  Json lanes = Json::array();
  std::map<uint32_t, size_t> links;
  for (size_t index = 0; index < slices.size(); ++index) {
    const Slice& slice = slices[index];
    if (index == 0 || lane_of(slices[index - 1]) != lane_of(slice)) {
      lanes.push_back({{"layer", name_of(slice.layer)}, {"owner", slice.owner}});
      if (slice.layer == Layer::Stream) lanes.back()["device"] = slice.device;
    }
    const size_t link =
        slice.correlation == 0 ? 0 : links.try_emplace(slice.correlation, links.size() + 1).first->second;
    const std::string label = slice.label(definitions);
    lanes.back()["slices"].push_back({slice.start - origin, slice.end - slice.start,
                                      index_of(slice.layer == Layer::Stream ? shortened(label) : label),
                                      index_of(std::string(slice.kind)),
                                      index_of(detail_of(slice, definitions)), link});
  }
  return {{"at_ms", ms(origin + shift)},
          {"length_ns", excerpt.window.length()},
          {"focus_ns", {excerpt.focus.start - origin, excerpt.focus.end - origin}},
          {"left_out", excerpt.left_out},
          {"lanes", std::move(lanes)}};
}

}  // namespace coldtrace
