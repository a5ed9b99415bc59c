#include <sys/mman.h>

#include "collector/analysis/analysis.h"
#include "collector/analysis/job/ranks.h"
#include "collector/report/gate.h"
#include "collector/report/json_report.h"
#include "collector/report/text_report.h"
#include "collector/trace/trace_reader.h"
#include "collector/trace/trace_writer.h"
#include "collector/view/trace_page.h"
#include "tests/fuzz/fuzz.h"

namespace coldtrace::fuzz {

ScratchFile::ScratchFile(Bytes content)
    : file_(memfd_create("input", 0)), path_("/proc/self/fd/" + std::to_string(file_.get())) {
  EXPECT(write(file_.get(), content.data(), content.size()) == std::ssize(content));
}

std::vector<Batch> batches_in(const ScratchFile& file) {
  std::optional<trace::TraceReader> reader;
  try {
    reader.emplace(file.path());
  } catch (const std::runtime_error&) {
    return {};
  }
  std::vector<Batch> batches;
  while (std::optional<Batch> batch = reader->next()) batches.push_back(std::move(*batch));
  return batches;
}

size_t write_trace(const ScratchFile& file, const std::vector<Batch>& batches) {
  trace::TraceWriter writer(file.descriptor(), UINT64_MAX);
  size_t events = 0;
  for (const Batch& batch : batches) {
    writer.write(batch);
    events += batch.size();
  }
  writer.finish();
  return events;
}

void report_on(const std::vector<Batch>& batches) {
  Analysis analysis({.deadline = kMillisecond});
  std::map<ProcessId, Definitions> definitions;
  for (const Batch& batch : batches) {
    definitions[batch.process].add(batch.definitions);
    analysis.consume(batch);
  }
  Report report = analysis.finish();
  json_comparison(report, report, compare(report, report));
  aggregate_ranks(report);

  const std::string text =
      text_report(report, {.all = true}) + gate_text(report, {}, apply_gate(report, {}), false);
  EXPECT(std::ranges::none_of(text, [](unsigned char byte) { return byte < ' ' && byte != '\n'; }));
  json_report(report);
  trace_page({report, definitions, [&](const auto& consume) { std::ranges::for_each(batches, consume); }},
             {});
}

}  // namespace coldtrace::fuzz
