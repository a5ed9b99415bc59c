#pragma once

#include <string>

#include "collector/analysis/model/report.h"
#include "collector/report/page.h"

namespace coldtrace {

struct TextOptions {
  bool all = false;  // or else about one screen
  bool colour = false;
  std::vector<std::string> paths;  // of the traces, for the closing hint
};

std::string text_report(const Report& report, const TextOptions& options);

// What a reader must know before any finding, a sentence each.
std::vector<std::string> caveats_of(const Report& report);

// Its parts, for the other pages.
std::string place_text(const Finding& finding, const Report& report);
void write_caveats(const Report& report, Page& page);
void write_warmup_note(const Report& report, Page& page);
void write_title(const std::string& title, const std::string& place, Page::Style style, Page& page);
// Nothing if no deadline was given.
void write_misses(const Report& report, bool after_warmup_only, Page& page);
void write_finding(const std::string& lead, const Finding& finding, const Report& report, Page& page);

}  // namespace coldtrace
