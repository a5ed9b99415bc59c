#include <algorithm>
#include <deque>

#include "collector/events/sample_names.h"
#include "collector/events/slices.h"
#include "collector/export/perfetto_writer.h"
#include "collector/export/range_matcher.h"
#include "collector/export/wait_edges.h"

namespace coldtrace {
namespace {

std::string track_name(const Slice& slice) {
  const std::string owner = std::to_string(slice.owner);
  if (slice.layer == Layer::Stream) return "GPU " + std::to_string(slice.device) + " stream " + owner;
  if (slice.layer == Layer::Range && slice.owner == 0) return "Ranges of any thread";
  return "Thread " + owner + (slice.layer == Layer::Call ? "" : " " + std::string(name_of(slice.layer)));
}

// In this order, bars take the fewest tracks.
template <typename Event>
std::vector<const Event*> by_start(const std::vector<Event>& events) {
  std::vector<const Event*> sorted;
  sorted.reserve(events.size());
  for (const Event& event : events) sorted.push_back(&event);
  std::ranges::stable_sort(sorted, {},
                           [](const Event* event) { return std::pair(event->start, -event->end); });
  return sorted;
}

// The tracks of one process.
class ProcessTracks {
 public:
  ProcessTracks(PerfettoWriter& writer, const Outline::Process& process)
      : writer_(writer), process_(process) {}

  void write_finding(const Outline::Finding& finding) {
    for (const auto& [start, end] : finding.moments) {
      Bar bar = writer_.add_bar(process_, "Findings", start, end);
      bar.set_name(finding.title);
      bar.set_category(finding.kind);
      bar.add_text("severity", finding.severity);
      bar.add_text("place", finding.place);
      bar.add_text("fix", finding.remedy);
      for (const Outline::Cause& cause : finding.causes) bar.add_text(cause.name, cause.evidence);
    }
    writer_.flush();
  }

  void write(const Batch& batch) {
    for (const Call* call : by_start(batch.calls)) {
      if (edges_.add(*call, std::ssize(event_calls_))) {
        event_calls_.push_back(*call);
      } else if (call->kind != CallKind::Node) {
        write_call(*call);
      }
    }
    for (const DeviceOp* op : by_start(batch.device_ops)) write_slice(slice_of(*op));
    write_ranges(ranges_.add(batch));
    for (const Span* span : by_start(batch.spans)) {
      if (span->kind != SpanKind::Range && span->kind != SpanKind::RangeBegin) write_span(*span);
    }
    for (const HostSample* host_sample : by_start(batch.host_samples)) {
      if (const std::optional<Slice> slice = slice_of(*host_sample)) write_slice(*slice);
      if (host_sample->kind == HostSampleKind::GpuState) write_gpu_state(*host_sample);
      if (host_sample->kind == HostSampleKind::StackSample) write_sample(*host_sample);
    }
    writer_.flush();
  }

  void finish() {
    write_event_calls();
    write_ranges(ranges_.finish(process_.info.ended_at));
    write_milestone("exec", process_.info.exec_at);
    write_milestone("exit began", process_.info.exit_began_at);
    write_milestone(std::string(name_of(process_.state)), process_.info.ended_at);
    writer_.flush();
  }

 private:
  using Bar = PerfettoWriter::Bar;

  Bar write_slice(const Slice& slice) {
    const Definitions& definitions = process_.definitions;
    Bar bar = writer_.add_bar(process_, track_name(slice), slice.start, slice.end);
    if (slice.text.empty()) {
      bar.set_name(slice.name != 0 ? definitions.name(slice.name) : std::string(slice.kind));
    } else {
      bar.set_unique_name(slice.text);
    }
    bar.set_category(std::string(slice.kind));
    if (slice.correlation != 0) bar.add_flow(uint64_t{process_.number} << 32 | slice.correlation);
    bar.add_text("subject", definitions.name(slice.subject));
    add_site(bar, slice.stack);
    if (slice.bytes != 0) bar.add_number("bytes", slice.bytes);
    return bar;
  }

  void add_site(Bar& bar, StackId stack) const {
    if (const std::optional<Site> site = process_.definitions.site(stack))
      bar.add_text("site", site->function + " " + site->file + ":" + std::to_string(site->line));
  }

  void write_sample(const HostSample& host_sample) {
    const auto sample = host_sample.as<host_sample::StackSample>();
    Bar bar = writer_.add_bar(process_, "Thread " + std::to_string(host_sample.thread) + " samples",
                              host_sample.end, host_sample.end);
    bar.set_name(std::string(state_name(sample)));
    bar.set_category("sample");
    bar.add_text("subject", process_.definitions.name(static_cast<NameId>(sample.target_name)));
    add_site(bar, static_cast<StackId>(sample.stack));
  }

  Bar write_call(const Call& call) {
    Bar bar = write_slice(slice_of(call));
    if (call.stream != 0) bar.add_number("api_stream", call.stream);
    bar.add_text("stream_kind", std::string(name_of(call.stream_kind)));
    if (call.event != 0) bar.add_number("event", call.event);
    return bar;
  }

  // Each wait has a flow of its own, since Perfetto would lead a shared one from wait to wait.
  void write_event_calls() {
    constexpr uint64_t kWaitFlow = uint64_t{1} << 63;  // which no flow of a launch has
    constexpr int64_t kCallsPerFlush = 4096;
    std::multimap<int64_t, uint64_t> flows;
    for (const auto& [wait, record] : edges_.finish()) {
      if (!record) continue;
      const uint64_t flow = kWaitFlow | uint64_t{process_.number} << 32 | static_cast<uint64_t>(wait);
      flows.insert({{*record, flow}, {wait, flow}});
    }
    for (int64_t index = 0; index < std::ssize(event_calls_); ++index) {
      Bar bar = write_call(event_calls_[index]);
      for (auto [flow, end] = flows.equal_range(index); flow != end; ++flow) bar.add_flow(flow->second);
      if (index % kCallsPerFlush == 0) writer_.flush();
    }
  }

  Bar write_span(const Span& span) {
    Slice slice = slice_of(span);
    slice.text = span.text;  // whole, since a cut could split a character
    Bar bar = write_slice(slice);
    if (span.is_annotation() && span.has(Span::kHasId)) bar.add_number("payload", span.id);
    if (span.sequence != 0) bar.add_number("sequence", span.sequence);
    if (span.is_collective() || span.kind == SpanKind::Communicator) bar.add_number("communicator", span.id);
    if (span.kind == SpanKind::Communicator) {
      bar.add_number("rank", span.value & UINT32_MAX);
      bar.add_number("size", span.value >> 32);
    }
    return bar;
  }

  void write_ranges(std::vector<WholeRange> ranges) {
    std::ranges::stable_sort(ranges, {},
                             [](const WholeRange& one) { return std::pair(one.span.start, -one.span.end); });
    for (const WholeRange& range : ranges) {
      Bar bar = write_span(range.span);
      if (range.is_open) bar.add_number("is_open", 1);
      if (!range.span.has(Span::kAnyThread)) continue;
      bar.add_number("thread", range.span.thread);
      if (!range.is_open) bar.add_number("end_thread", range.end_thread);
    }
  }

  void write_gpu_state(const HostSample& host_sample) {
    const auto state = host_sample.as<host_sample::GpuState>();
    const auto add = [&](const char* counter, int64_t value) {
      writer_.add_counter_value(process_, "GPU " + std::to_string(state.device) + " " + counter,
                                host_sample.start, value);
    };
    if (state.clock_mhz != 0) add("clock (MHz)", state.clock_mhz);
    if (state.top_clock_mhz != 0) add("top clock (MHz)", state.top_clock_mhz);
    add("throttle reasons", state.slowed_by);
    if (state.processes != 0) add("processes", state.processes);
  }

  void write_milestone(const std::string& name, Nanos time) {
    if (time == 0) return;
    Bar bar = writer_.add_bar(process_, "Process", time, time);
    bar.set_name(name);
    bar.set_category("process");
  }

  PerfettoWriter& writer_;
  const Outline::Process& process_;
  RangeMatcher ranges_;
  WaitEdges edges_;
  std::deque<Call> event_calls_;  // held until their edges are known
};

class PerfettoExporter : public Exporter {
 public:
  PerfettoExporter(const std::string& path, const Outline& outline) : writer_(path, outline) {
    for (const auto& [id, process] : outline.processes) tracks_.try_emplace(id, writer_, process);
    for (const Outline::Finding& finding : outline.findings)
      tracks_.at(finding.process).write_finding(finding);
  }

  void write(const Batch& batch, const Outline::Process& /*process*/) override {
    tracks_.at(batch.process).write(batch);
  }

  void finish() override {
    for (auto& [id, tracks] : tracks_) tracks.finish();
    writer_.close();
  }

 private:
  PerfettoWriter writer_;
  std::map<ProcessId, ProcessTracks> tracks_;
};

}  // namespace

std::unique_ptr<Exporter> export_to_perfetto(const std::string& path, const Outline& outline) {
  return std::make_unique<PerfettoExporter>(path, outline);
}

}  // namespace coldtrace
