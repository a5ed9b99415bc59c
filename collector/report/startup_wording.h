// A process's start-up budget, in words.
#pragma once

#include "collector/analysis/model/report.h"
#include "collector/report/page.h"

namespace coldtrace {

std::string_view part_words(const Startup& startup, StartPart part);

// The parts that have any time, the largest first.
std::vector<StartPart> largest_parts(const Startup& startup);

// What that part's time went into; it may be empty.
std::string detail_of(const Startup& startup, StartPart part);

// "Start-up: 8.2 s imports, 0.9 s starting CUDA. coldtrace fix can remove about 5 s of it."
std::string startup_line(const Report& report, size_t process);

// A row for each part.
void write_startup_table(const Report& report, size_t process, Page& page);

}  // namespace coldtrace
