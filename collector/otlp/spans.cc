#include "collector/otlp/spans.h"

#include "collector/report/advice/advice.h"
#include "collector/report/coverage.h"
#include "collector/report/plain_text.h"
#include "collector/report/wording.h"
#include "common/hash.h"
#include "proto/otlp.pb.h"

namespace coldtrace {
namespace {

using Attributes = google::protobuf::RepeatedPtrField<otlp::KeyValue>;

otlp::AnyValue& add_value(Attributes& attributes, const char* key) {
  otlp::KeyValue& entry = *attributes.Add();
  entry.set_key(key);
  return *entry.mutable_value();
}

// A receiver refuses the whole request if one text is not UTF-8.
void add_text(Attributes& attributes, const char* key, std::string_view text) {
  if (!text.empty()) add_value(attributes, key).set_string_value(printable(text));
}

void add_time(Attributes& attributes, const char* key, Nanos time) {
  add_value(attributes, key).set_double_value(static_cast<double>(time) / kMillisecond);
}

void add_site(Attributes& attributes, const Site& site) {
  add_text(attributes, "coldtrace.place", place_of(site));
  add_text(attributes, "code.function.name", site.function);
  add_text(attributes, "code.file.path", site.file);
  if (site.line != 0) add_value(attributes, "code.line.number").set_int_value(site.line);
}

std::string as_id(Key key) {
  key |= 1;  // An id of zeros is invalid.
  return {reinterpret_cast<const char*>(&key), sizeof key};
}

// One process's spans make one trace. Their ids come from what they stand for, so a second export repeats
// them.
otlp::Span& add_span(otlp::ExportTraceServiceRequest& request, const ProcessSummary& process,
                     std::string_view kind, const std::string& identity, Interval interval) {
  const ProcessInfo& info = process.info;
  otlp::ResourceSpans& all = *request.add_resource_spans();
  Attributes& resource = *all.mutable_resource()->mutable_attributes();
  const std::string program = program_name(info);
  add_text(resource, "service.name", program.empty() ? "unknown_service" : program);
  add_text(resource, "host.name", info.fact("host"));
  add_value(resource, "process.pid").set_int_value(info.pid);
  if (const std::optional<uint32_t> rank = rank_of(info))
    add_value(resource, "coldtrace.rank").set_int_value(*rank);

  otlp::ScopeSpans& scope = *all.add_scope_spans();
  scope.mutable_scope()->set_name("coldtrace");
  otlp::Span& span = *scope.add_spans();
  span.set_trace_id(as_id(make_key(process.id)) + as_id(make_key(process.id, info.started_at_realtime)));
  span.set_span_id(
      as_id(make_key(hash_bytes(identity.data(), identity.size()), interval.start, interval.end)));
  span.set_name("coldtrace " + std::string(kind));
  span.set_kind(otlp::Span::SPAN_KIND_INTERNAL);
  span.set_start_time_unix_nano(std::max<Nanos>(process.job_time(interval.start), 0));
  span.set_end_time_unix_nano(span.start_time_unix_nano() + std::max<Nanos>(interval.length(), 0));
  add_text(*span.mutable_attributes(), "coldtrace.kind", kind);
  return span;
}

}  // namespace

std::string otlp_span(const Finding& finding, const ProcessSummary& process) {
  otlp::ExportTraceServiceRequest request;
  const Interval moment = std::holds_alternative<Hang>(finding.detail)
                              ? Interval{finding.first_at, finding.first_at + finding.worst}
                              : finding.moment();
  otlp::Span& span =
      add_span(request, process, kind_name(finding), key_of(finding) + title_of(finding), moment);
  if (finding.severity == Severity::Error) span.mutable_status()->set_code(otlp::Status::STATUS_CODE_ERROR);
  Attributes& attributes = *span.mutable_attributes();
  if (!finding.causes.empty()) add_text(attributes, "coldtrace.cause", cause_name(finding.leading_cause()));
  if (finding.site) add_site(attributes, *finding.site);
  add_text(attributes, "coldtrace.severity", severity_name(finding.severity));
  add_text(attributes, "coldtrace.key", key_of(finding));
  add_text(attributes, "coldtrace.title", title_of(finding));
  add_text(attributes, "coldtrace.fix", remedy_for(finding, process));
  add_value(attributes, "coldtrace.count").set_int_value(static_cast<int64_t>(finding.count));
  add_value(attributes, "coldtrace.after_warmup").set_bool_value(finding.after_warmup);
  add_time(attributes, "coldtrace.lost_ms", finding.lost);
  return request.SerializeAsString();
}

std::string otlp_span(const RequestSummary::Request& request, const ProcessSummary& process) {
  otlp::ExportTraceServiceRequest message;
  Attributes& attributes =
      *add_span(message, process, "request", request.label, request.interval).mutable_attributes();
  if (!request.causes.empty())
    add_text(attributes, "coldtrace.cause", cause_name(leading_cause(request.causes)));
  if (request.site) add_site(attributes, *request.site);
  add_text(attributes, "coldtrace.request", request.label);
  add_text(attributes, "coldtrace.behind", request.behind);
  if (process.requests) add_time(attributes, "coldtrace.median_ms", process.requests->p50);
  return message.SerializeAsString();
}

std::string otlp_spans(const Report& report) {
  std::string all;
  for (const Finding& finding : report.findings) all += otlp_span(finding, report.processes[finding.process]);
  for (const ProcessSummary& process : report.processes) {
    if (!process.requests) continue;
    for (const RequestSummary::Request& request : process.requests->slowest)
      all += otlp_span(request, process);
  }
  return all;
}

}  // namespace coldtrace
