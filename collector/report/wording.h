// Findings in words, shared by every form of the report. The text is not yet made printable.
#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

std::string_view severity_name(Severity severity);
std::string_view cause_name(Cause cause);

std::string title_of(const Finding& finding);
// "main app.cu:41"
std::string place_of(const Site& site);
// The same with the phase, if there is one; empty if nothing is known.
std::string place_of(const Finding& finding);
// What shows that this cause was at work.
std::string evidence_for(const Finding& finding, const CauseShare& share, const ProcessInfo& info);
// What else the reader should know, a line each.
std::vector<std::string> notes_on(const Finding& finding, const ProcessSummary& process);

std::string call_name(const Finding& finding);
bool is_about_opencl(const Finding& finding, const ProcessInfo& info);

// The device that a finding is about, or else the one that its process used; null if unknown.
const Device* device_of(const Finding& finding, const ProcessSummary& process);

}  // namespace coldtrace
