#include "collector/events/demangle.h"
#include "collector/events/sample_names.h"
#include "collector/events/slices.h"
#include "collector/export/exporter.h"
#include "collector/export/range_matcher.h"
#include "collector/export/wait_edges.h"
#include "collector/sqlite/database.h"

namespace coldtrace {
namespace {

// docs/reference/exports.md describes it. Names are stored once, and the views put them back. A new column
// must not share its name with one of a table that it is joined to, or users' queries become ambiguous.
constexpr const char* kSchema = R"(
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA user_version = 1;
BEGIN;
CREATE TABLE caveats (text TEXT);
CREATE TABLE processes (id INTEGER PRIMARY KEY, pid INT, rank INT, program TEXT, script TEXT, host TEXT, level TEXT, trace_start_unix_ns INT,
  exec_ns INT, exit_began_ns INT, ended_ns INT, state TEXT);
CREATE TABLE findings (id INTEGER PRIMARY KEY, process INT, kind TEXT, severity TEXT, title TEXT, place TEXT, remedy TEXT,
  count INT, lost_ns INT, worst_ns INT, after_warmup INT, key TEXT, leading_cause TEXT);
CREATE TABLE wall_times (process INT, part TEXT, ns INT);
CREATE TABLE startup_times (process INT, part TEXT, ns INT);
CREATE TABLE steps (id INTEGER PRIMARY KEY, process INT, number INT, start_ns INT, duration_ns INT, idle_ns INT, is_warm INT);
CREATE TABLE budgets (step INT, category TEXT, ns INT);
CREATE TABLE causes (finding INT, cause TEXT, ns INT, basis TEXT, evidence TEXT);
CREATE TABLE moments (finding INT, start_ns INT, duration_ns INT);
CREATE TABLE sites (id INTEGER PRIMARY KEY, function TEXT, file TEXT, line INT, phase TEXT);
CREATE TABLE pointers (call INT, argument INT, byte INT, alignment INT, offset INT);
CREATE TABLE waits (call INTEGER PRIMARY KEY, record INT);
CREATE TABLE communicators (process INT, communicator INT, rank INT, size INT);
CREATE TABLE gpu_states (process INT, device INT, start_ns INT, clock_mhz INT, top_clock_mhz INT, throttle_reasons INT, gpu_processes INT);
CREATE TABLE texts (id INTEGER PRIMARY KEY, text TEXT);
CREATE TABLE call_rows (id INTEGER PRIMARY KEY, process INT, thread INT, start_ns INT, duration_ns INT, kind INT, api INT,
  subject INT, correlation INT, bytes INT, result INT, repeats INT, is_first INT, is_nested INT, site INT, blocks INT, threads INT,
  api_stream INT, stream_kind INT, event INT);
CREATE TABLE device_op_rows (process INT, device INT, stream INT, start_ns INT, duration_ns INT, kind INT, name INT,
  correlation INT, bytes INT, queued_ns INT, submitted_ns INT);
CREATE TABLE span_rows (process INT, thread INT, start_ns INT, duration_ns INT, kind INT, name INT, site INT,
  own_name TEXT, payload INT, is_open INT, end_thread INT, communicator INT, collective_bytes INT,
  sequence INT);
CREATE TABLE samples (process INT, thread INT, start_ns INT, reason TEXT, state TEXT, name TEXT, site INT);
CREATE TABLE gil_holders (process INT, thread INT, start_ns INT, holder INT, site INT);
CREATE TABLE producer_loads (process INT, thread INT, start_ns INT, duration_ns INT, children INT, children_ns INT, threads_ns INT);
CREATE TABLE new_threads (process INT, thread INT, start_ns INT, sampled_ns INT);
CREATE TABLE sampler_costs (process INT, start_ns INT, duration_ns INT, cpu_ns INT);
CREATE VIEW calls AS SELECT r.id, process, thread, start_ns, duration_ns, k.text AS kind, a.text AS api, s.text AS subject,
  correlation, bytes, result, repeats, is_first, is_nested, site, blocks, threads, api_stream, sk.text AS stream_kind, event
  FROM call_rows r LEFT JOIN texts k ON k.id = r.kind LEFT JOIN texts a ON a.id = r.api LEFT JOIN texts s ON s.id = r.subject
  LEFT JOIN texts sk ON sk.id = r.stream_kind;
CREATE VIEW device_ops AS SELECT process, device, stream, start_ns, duration_ns, k.text AS kind, n.text AS name, correlation, bytes,
  queued_ns, submitted_ns
  FROM device_op_rows r LEFT JOIN texts k ON k.id = r.kind LEFT JOIN texts n ON n.id = r.name;
CREATE VIEW spans AS SELECT process, thread, start_ns, duration_ns, k.text AS kind, coalesce(own_name, n.text) AS name, site,
  n.text AS pattern, payload, is_open, end_thread, communicator, collective_bytes, sequence
  FROM span_rows r LEFT JOIN texts k ON k.id = r.kind LEFT JOIN texts n ON n.id = r.name;
)";

using sqlite::Value;

template <typename Number>
Value number(Number value) {
  return static_cast<int64_t>(value);
}

Value unless_zero(uint64_t value) { return value != 0 ? number(value) : Value(); }

sqlite::Database create_tables(const std::string& path) {
  sqlite::Database database(path, sqlite::Database::Use::Write);
  database.run(kSchema);
  return database;
}

class SqliteExporter : public Exporter {
 public:
  SqliteExporter(const std::string& path, const Outline& outline)
      : database_(create_tables(path)), outline_(outline) {
    for (const std::string& caveat : outline.caveats) insert("caveats", {caveat});
    for (const auto& [id, process] : outline.processes) {
      const ProcessInfo& info = process.info;
      const auto moment = [shift = process.shift](Nanos time) {
        return time != 0 ? Value(time + shift) : Value();
      };
      insert(
          "processes",
          {number(process.number), number(info.pid), rank_of(info) ? number(*rank_of(info)) : Value(),
           info.fact("program"), info.fact("script"), info.fact("host"), info.level, outline.started_at,
           moment(info.exec_at), moment(info.exit_began_at), moment(info.ended_at), name_of(process.state)});
      for (const auto& [part, time] : process.wall_time)
        insert("wall_times", {number(process.number), part, time});
      for (const auto& [part, time] : process.startup)
        insert("startup_times", {number(process.number), part, time});
      for (const auto& [stack, site] : process.definitions.sites)
        insert("sites",
               {site_id(process, stack), site.function, site.file, unless_zero(site.line), site.phase});
    }
    int64_t id = 0;
    for (const Outline::Finding& finding : outline.findings)
      write_finding(++id, finding, outline.processes.at(finding.process));
  }

  void write(const Batch& batch, const Outline::Process& process) override {
    Unmatched& unmatched = unmatched_[batch.process];
    for (const Call& call : batch.calls) {
      if (call.kind == CallKind::Node) continue;
      write_call(call, process);
      unmatched.edges.add(call, calls_);
    }
    for (const DeviceOp& op : batch.device_ops) write_device_op(op, process);
    for (const WholeRange& range : unmatched.ranges.add(batch)) write_range(range, process);
    for (const Span& span : batch.spans) {
      if (span.kind != SpanKind::Range && span.kind != SpanKind::RangeBegin) write_span(span, {}, process);
    }
    for (const HostSample& host_sample : batch.host_samples) {
      if (const std::optional<Slice> slice = slice_of(host_sample)) write_slice(*slice, {}, process);
      if (host_sample.kind == HostSampleKind::GpuState) write_gpu_state(host_sample, process);
      write_sample(host_sample, process);
    }
  }

  bool takes_steps() const override { return true; }

  void write_step(const Outline::Step& step, const Outline::Process& process) override {
    insert("steps", {++steps_, number(process.number), number(step.number), step.start + process.shift,
                     step.time, step.idle, number(step.is_warm)});
    for (const auto& [category, time] : step.budget) insert("budgets", {steps_, category, time});
  }

  void finish() override {
    for (auto& [id, unmatched] : unmatched_) {
      const Outline::Process& process = outline_.processes.at(id);
      for (const WholeRange& range : unmatched.ranges.finish(process.info.ended_at))
        write_range(range, process);
      for (const auto& [wait, record] : unmatched.edges.finish())
        insert("waits", {wait, record ? Value(*record) : Value()});
    }
    database_.run("CREATE INDEX work_of_call ON device_op_rows (process, correlation); COMMIT");
  }

 private:
  struct Unmatched {
    RangeMatcher ranges;
    WaitEdges edges;
  };
  // The columns that only some kinds of span have.
  struct SpanDetails {
    Value own_name;
    Value payload;
    Value is_open;
    Value end_thread;
    Value communicator;
    Value collective_bytes;
    Value sequence;
  };

  void write_finding(int64_t id, const Outline::Finding& finding, const Outline::Process& process) {
    insert("findings", {id, number(process.number), finding.kind, finding.severity, finding.title,
                        finding.place, finding.remedy, number(finding.count), finding.lost, finding.worst,
                        number(finding.after_warmup), finding.key, finding.leading_cause});
    for (const Outline::Cause& cause : finding.causes)
      insert("causes",
             {id, cause.name, cause.time, cause.measured ? "measured" : "inferred", cause.evidence});
    for (const auto& [start, end] : finding.moments)
      insert("moments", {id, start + process.shift, end - start});
  }

  void write_call(const Call& call, const Outline::Process& process) {
    const auto count = [](double value) {
      return unless_zero(static_cast<uint64_t>(std::min(value, 0x1p62)));
    };
    insert("call_rows", {++calls_,
                         number(process.number),
                         number(call.thread),
                         call.start + process.shift,
                         call.duration(),
                         text_id(std::string(name_of(call.kind))),
                         text_id(process.definitions.name(call.api)),
                         text_id(process.definitions.name(call.subject)),
                         unless_zero(slice_of(call).correlation),
                         unless_zero(call.bytes),
                         number(call.result),
                         number(call.repeats),
                         number(call.has(Call::kFirst)),
                         number(call.has(Call::kNested)),
                         site_id(process, call.stack),
                         count(call.shape.blocks()),
                         count(call.shape.threads()),
                         unless_zero(call.stream),
                         text_id(std::string(name_of(call.stream_kind))),
                         unless_zero(call.event)});
    for (const PointerArgument& pointer : call.pointers) {
      insert("pointers", {calls_, number(pointer.argument), number(pointer.byte), number(pointer.alignment()),
                          pointer.from_start ? number(*pointer.from_start) : Value()});
    }
  }

  void write_device_op(const DeviceOp& op, const Outline::Process& process) {
    const Nanos start = op.start + process.shift;
    const auto earlier = [&](Nanos by) { return op.before_start != 0 ? Value(start - by) : Value(); };
    insert("device_op_rows",
           {number(process.number), number(op.device), number(op.stream), start, op.end - op.start,
            text_id(std::string(name_of(op.kind))), text_id(process.definitions.name(op.name)),
            unless_zero(op.correlation), unless_zero(op.bytes), earlier(op.before_submit + op.before_start),
            earlier(op.before_start)});
  }

  void write_range(const WholeRange& range, const Outline::Process& process) {
    const bool has_end_thread = range.span.has(Span::kAnyThread) && !range.is_open;
    write_span(
        range.span,
        {.is_open = number(range.is_open), .end_thread = has_end_thread ? number(range.end_thread) : Value()},
        process);
  }

  void write_span(const Span& span, SpanDetails details, const Outline::Process& process) {
    details.own_name = span.text;
    if (span.is_annotation() && span.has(Span::kHasId)) details.payload = number(span.id);
    if (span.is_collective()) {
      details.sequence = unless_zero(span.sequence);
      details.communicator = number(span.id);
      details.collective_bytes = unless_zero(span.value);
    } else if (span.kind == SpanKind::Communicator) {
      details.communicator = number(span.id);
      insert("communicators", {number(process.number), number(span.id), number(span.value & UINT32_MAX),
                               number(span.value >> 32)});
    }
    Slice slice = slice_of(span);
    slice.owner = span.thread;  // even for a range of any thread
    write_slice(slice, details, process);
  }

  void write_slice(const Slice& slice, const SpanDetails& details, const Outline::Process& process) {
    insert("span_rows",
           {number(process.number), number(slice.owner), slice.start + process.shift, slice.end - slice.start,
            text_id(std::string(slice.kind)), text_id(process.definitions.name(slice.name)),
            site_id(process, slice.stack), details.own_name, details.payload, details.is_open,
            details.end_thread, details.communicator, details.collective_bytes, details.sequence});
  }

  void write_gpu_state(const HostSample& host_sample, const Outline::Process& process) {
    const auto state = host_sample.as<host_sample::GpuState>();
    insert("gpu_states", {number(process.number), state.device, host_sample.start + process.shift,
                          unless_zero(state.clock_mhz), unless_zero(state.top_clock_mhz), state.slowed_by,
                          unless_zero(state.processes)});
  }

  void write_sample(const HostSample& one, const Outline::Process& process) {
    const Value owner = number(process.number);
    const Value thread = number(one.thread);
    const Nanos start = one.start + process.shift;
    const auto site = [&](int64_t stack) { return site_id(process, static_cast<StackId>(stack)); };
    const auto in_ns = [](int64_t us) { return std::min(us, kLatestTime / kMicrosecond) * kMicrosecond; };
    if (one.kind == HostSampleKind::StackSample) {
      const auto sample = one.as<host_sample::StackSample>();
      const std::string name = process.definitions.name(static_cast<NameId>(sample.target_name));
      insert("samples",
             {owner, thread, start, std::string(trigger_name(sample)), std::string(state_name(sample)),
              name.empty() ? Value() : Value(name), site(sample.stack)});
    } else if (one.kind == HostSampleKind::DumpedThread) {
      const auto dumped = one.as<host_sample::DumpedThread>();
      insert("samples", {owner, thread, one.end + process.shift, "dump",
                         std::string(state_name({.wait = dumped.wait, .target = dumped.target})), Value(),
                         site(dumped.stack)});
    } else if (one.kind == HostSampleKind::GilHolder) {
      const auto holder = one.as<host_sample::GilHolder>();
      insert("gil_holders", {owner, thread, start, holder.thread, site(holder.stack)});
    } else if (one.kind == HostSampleKind::ProducerLoad) {
      const auto load = one.as<host_sample::ProducerLoad>();
      insert("producer_loads", {owner, thread, start, one.end - one.start, load.children,
                                in_ns(load.children_us), in_ns(load.threads_us)});
    } else if (one.kind == HostSampleKind::NewThread) {
      insert("new_threads", {owner, thread, start, one.end + process.shift});
    } else if (one.kind == HostSampleKind::SamplerCost) {
      insert("sampler_costs",
             {owner, start, one.end - one.start, in_ns(one.as<host_sample::SamplerCost>().time_us)});
    }
  }

  static Value site_id(const Outline::Process& process, StackId stack) {
    return process.definitions.sites.contains(stack) ? number(uint64_t{process.number} << 32 | stack)
                                                     : Value();
  }

  Value text_id(const std::string& text) {
    if (text.empty()) return {};
    const auto [entry, is_new] = texts_.try_emplace(text, std::ssize(texts_) + 1);
    if (is_new) insert("texts", {entry->second, demangle(text)});
    return entry->second;
  }

  void insert(std::string_view table, std::initializer_list<Value> values) {
    auto statement = inserts_.find(table);
    if (statement == inserts_.end()) {
      std::string marks = "?";
      for (size_t index = 1; index < values.size(); ++index) marks += ",?";
      statement = inserts_
                      .emplace(table, database_.prepare("INSERT INTO " + std::string(table) + " VALUES (" +
                                                        marks + ")"))
                      .first;
    }
    statement->second.run_with(values);
  }

  sqlite::Database database_;
  const Outline& outline_;
  std::map<ProcessId, Unmatched> unmatched_;
  std::map<std::string_view, sqlite::Statement> inserts_;
  std::unordered_map<std::string, int64_t> texts_;
  int64_t calls_ = 0;
  int64_t steps_ = 0;
};

}  // namespace

std::unique_ptr<Exporter> export_to_sqlite(const std::string& path, const Outline& outline) {
  return std::make_unique<SqliteExporter>(path, outline);
}

}  // namespace coldtrace
