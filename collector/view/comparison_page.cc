#include "collector/view/comparison_page.h"

#include "collector/report/text_report.h"
#include "collector/report/verdict_wording.h"
#include "collector/view/html_page.h"
#include "collector/view/report_data.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxRunsDrawn = 64;

// Of the processes that the verdict is about.
Json side_data(const std::string& name, const Report& report) {
  Json side = {{"name", name}, {"caveats", caveats_of(report)}, {"percentiles_ms", Json::array()}};
  size_t drawn = 0;
  for (const auto& [rank, runs] : main_runs(report)) {
    for (const ProcessSummary* run : runs) {
      const StepSummary* units = report.units_of(*run);
      if (units == nullptr || units->timed == 0 || drawn++ >= kMaxRunsDrawn) continue;
      for (const Nanos time : units->percentiles) side["percentiles_ms"].push_back(ms(time));
    }
  }
  return side;
}

}  // namespace

std::string comparison_page(const Report& before, const Report& after,
                            const std::array<std::string, 2>& names) {
  Comparison comparison = compare(before, after);
  const size_t left_out =
      comparison.findings.size() - std::min(comparison.findings.size(), kMaxFindingsOnPage);
  comparison.findings.resize(comparison.findings.size() - left_out);
  comparison.processes.clear();
  return html_page(page_text({{"title", names[0] + " and " + names[1]},
                              {"comparison", comparison_tree(before, after, comparison)},
                              {"findings_left_out", left_out},
                              {"verdict", verdict_line(comparison.verdict, before.unit_word())},
                              {"unit", before.unit_word()},
                              {"before", side_data(names[0], before)},
                              {"after", side_data(names[1], after)}}));
}

}  // namespace coldtrace
