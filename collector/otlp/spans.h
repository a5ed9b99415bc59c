// Findings and slow requests as OpenTelemetry spans. Each result is an encoded ExportTraceServiceRequest, and
// several of those in a row are one too.
#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

std::string otlp_span(const Finding& finding, const ProcessSummary& process);
std::string otlp_span(const RequestSummary::Request& request, const ProcessSummary& process);

// Of all its findings and slowest requests.
std::string otlp_spans(const Report& report);

}  // namespace coldtrace
