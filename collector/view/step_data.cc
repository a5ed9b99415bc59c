#include "collector/view/step_data.h"

namespace coldtrace {
namespace {

// A row of the schema's Steps.
struct StepRow {
  Interval span;
  uint64_t count = 1;
  Interval worst;  // as long as its time
  bool is_warm = true;
  std::array<double, kCategoryNames.size()> mean{};
};

Json columns_of(const std::vector<StepRow>& rows, Nanos shift) {
  Json columns = {{"budget", Json::object()}};
  const auto column = [&rows](auto value_of) {
    Json values = Json::array();
    for (const StepRow& row : rows) values.push_back(value_of(row));
    return values;
  };
  columns["start_ms"] = column([&](const StepRow& row) { return ms(row.span.start + shift); });
  columns["end_ms"] = column([&](const StepRow& row) { return ms(row.span.end + shift); });
  columns["worst_ms"] = column([](const StepRow& row) { return ms(row.worst.length()); });
  columns["warm_from"] = std::ranges::find_if(rows, &StepRow::is_warm) - rows.begin();
  if (std::ranges::any_of(rows, [](const StepRow& row) { return row.count > 1; })) {
    columns["count"] = column([](const StepRow& row) { return row.count; });
    columns["worst_at_ms"] = column([&](const StepRow& row) { return ms(row.worst.start + shift); });
  }
  for (size_t category = 0; category < kCategoryNames.size(); ++category) {
    const auto mean_of = [category](const StepRow& row) { return std::llround(row.mean[category]); };
    if (std::ranges::any_of(rows, mean_of))
      columns["budget"][std::string(kCategoryNames[category])] = column(mean_of);
  }
  return columns;
}

}  // namespace

Json grouped_steps_data(const ProcessSummary& process, Nanos shift, size_t room) {
  if (!process.steps) return columns_of({}, shift);
  const std::vector<StepSeries::Bucket>& buckets = *process.steps->series;
  const auto is_warm = [&](const StepSeries::Bucket& one) {
    return one.span.start >= process.warm_since.value_or(0);
  };
  // Groups are of equal time, so that none reaches across a long pause.
  const Nanos width =
      buckets.size() > room ? bin_width({buckets.front().span.start, buckets.back().span.end}, room) : 0;
  std::vector<StepSeries::Bucket> groups;
  for (const StepSeries::Bucket& bucket : buckets) {
    if (width == 0 || groups.empty() || bucket.span.start >= groups.back().span.start + width ||
        is_warm(bucket) != is_warm(groups.back()))
      groups.emplace_back();
    groups.back().add(bucket);
  }
  std::vector<StepRow> rows;
  for (const StepSeries::Bucket& group : groups) {
    const Interval worst{group.longest_at, group.longest_at + group.longest};
    StepRow& row = rows.emplace_back(
        StepRow{group.span, group.count, worst, worst.start >= process.warm_since.value_or(0)});
    std::ranges::transform(group.parts, row.mean.begin(),
                           [&](float part) { return part / static_cast<double>(group.count); });
  }
  return columns_of(rows, shift);
}

Json single_steps_data(std::vector<StepRecord> steps, Key series, Nanos shift) {
  std::erase_if(steps, [series](const StepRecord& step) { return step.series != series; });
  std::ranges::sort(steps, {},
                    [](const StepRecord& step) { return std::pair(step.interval.start, step.index); });
  std::vector<StepRow> rows;
  Json numbers = Json::array();
  for (const StepRecord& step : steps) {
    StepRow& row = rows.emplace_back(StepRow{step.interval, 1, {0, step.time}, step.is_warm});
    std::ranges::transform(step.budget, row.mean.begin(),
                           [](Nanos part) { return static_cast<double>(part); });
    numbers.push_back(step.index);
  }
  Json columns = columns_of(rows, shift);
  columns["number"] = std::move(numbers);
  return columns;
}

Json load_data(GpuLoad& load, Nanos shift) {
  const std::vector<int> shares = load.finish();
  if (shares.empty()) return {};
  return {{"start_ms", ms(load.extent().start + shift)},
          {"bin_ms", ms(bin_width(load.extent(), shares.size()))},
          {"basis", load.is_measured() ? "measured" : "sampled"},
          {"busy", shares}};
}

}  // namespace coldtrace
