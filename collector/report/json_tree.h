// For the files of this folder only, so that no other has to compile the JSON library.
#pragma once

#include <cmath>
#include <nlohmann/json.hpp>

#include "collector/report/coverage.h"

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

Json site_tree(const Site& site);
Json finding_tree(const Finding& finding, const Report& report);
Json report_tree(const Report& report);

}  // namespace coldtrace
