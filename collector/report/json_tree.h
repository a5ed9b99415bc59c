// For the files of this folder only, so that no other has to compile the JSON library.
#pragma once

#include <nlohmann/json.hpp>

#include "collector/analysis/model/report.h"

namespace coldtrace {

using Json = nlohmann::ordered_json;

inline double ms(Nanos time) { return static_cast<double>(time) / kMillisecond; }

Json report_tree(const Report& report);

}  // namespace coldtrace
