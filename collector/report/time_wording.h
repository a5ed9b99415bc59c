// Where a process's time went, in words.
#pragma once

#include <string>

#include "collector/analysis/model/report.h"

namespace coldtrace {

// "train.py (pid 4121) · NVIDIA H200 · 31.4 s: start-up 9.6 s, 571 steps 20 s, idle 0, shutdown 1.8 s"
std::string headline(const ProcessSummary& process);

// The usual step and its budget; or why there is none.
std::string step_line(const ProcessSummary& process);

// A line for each loop of another thread or phase.
std::vector<std::string> other_series_lines(const ProcessSummary& process);

std::string noise_line(const Finding& finding);

// The categories that have any time, the largest first.
std::vector<std::pair<Category, Nanos>> largest_first(const Budget& budget);
std::string_view category_words(Category category);
// "90% waiting for input, 7% launching"
std::string budget_text(const Budget& budget);

}  // namespace coldtrace
