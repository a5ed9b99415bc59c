// Only for the files that write JSON, so that no other has to compile its library.
#pragma once

#include <cmath>
#include <nlohmann/json.hpp>

#include "collector/analysis/job/comparison.h"
#include "collector/report/coverage.h"
#include "collector/report/live_finding.h"

namespace coldtrace {

using Json = nlohmann::ordered_json;

inline double ms(Nanos time) { return static_cast<double>(time) / kMillisecond; }

inline double rounded(double value) { return std::round(value * 1000) / 1000; }

inline void set_text(Json& object, const char* field, const std::string& text) {
  if (!text.empty()) object[field] = text;
}

inline void set_rank(Json& object, const ProcessSummary& process) {
  if (const std::optional<uint32_t> rank = rank_of(process.info)) object["rank"] = *rank;
}

// ASCII, so that no control character from a traced program reaches a terminal.
inline std::string as_text(const Json& root) {
  return root.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

Json site_tree(const Site& site);
Json finding_tree(const Finding& finding, const Report& report);
void add_hang(Json& object, const Hang& detail);
Json late_rank_tree(const Bottleneck::Late& late);
Json job_tree(const Job& job, const Report& report);
Json live_finding_tree(const LiveFinding& live);
Json report_tree(const Report& report);
Json comparison_tree(const Report& before, const Report& after, const Comparison& comparison);
Json thread_tree(const ThreadWait& thread, bool with_stacks);

}  // namespace coldtrace
