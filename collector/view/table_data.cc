#include "collector/view/table_data.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxRows = 1000;
constexpr size_t kMaxCells = 8000;

Json bins_data(const TimeTable::Row& row) {
  Json cells = Json::array();
  for (size_t bin = 0; bin < row.bins.size(); ++bin) {
    const TimeTable::Totals& one = row.bins[bin];
    if (one.count > 0)
      cells.push_back(
          {bin, one.count, ms(one.total), ms(one.worst.length()), ms(one.worst.start), one.worst_process});
  }
  return cells;
}

}  // namespace

std::vector<std::pair<const std::string*, const TimeTable::Row*>> costliest_rows(const TimeTable& table) {
  std::vector<std::pair<const std::string*, const TimeTable::Row*>> rows;
  for (const auto& [name, row] : table.rows()) rows.emplace_back(&name, &row);
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second->all.total; });
  rows.resize(std::min(rows.size(), kMaxRows));
  return rows;
}

Json table_data(const TimeTable& table, const std::map<std::string, std::string>& labels, bool with_bins) {
  Json rows = Json::array();
  size_t cells = 0;
  for (const auto& [name, row] : costliest_rows(table)) {
    const auto label = labels.find(*name);
    Json& entry = rows.emplace_back(Json{{"name", label != labels.end() ? label->second : *name},
                                         {"kind", row->kind},
                                         {"count", row->all.count},
                                         {"first_ms", ms(row->first.length())},
                                         {"median_ms", ms(row->quantile(0.5))},
                                         {"p99_ms", ms(row->quantile(0.99))},
                                         {"worst_ms", ms(row->all.worst.length())},
                                         {"total_ms", ms(row->all.total)},
                                         {"worst_at_ms", ms(row->all.worst.start)},
                                         {"worst_process", row->all.worst_process}});
    if (entry["name"] != *name) entry["full_name"] = *name;
    if (with_bins && cells < kMaxCells) cells += (entry["bins"] = bins_data(*row)).size();
  }
  return {{"left_out", table.rows().size() - rows.size()},
          {"start_ms", ms(table.extent().start)},
          {"bin_ms", ms(bin_width(table.extent(), TimeTable::kBins))},
          {"rows", std::move(rows)}};
}

}  // namespace coldtrace
