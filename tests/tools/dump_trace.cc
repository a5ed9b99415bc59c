// Prints a trace's events, one JSON object a line, for tests that must see more than the report.
#include <iostream>
#include <nlohmann/json.hpp>

#include "collector/events/sample_names.h"
#include "collector/events/slices.h"
#include "collector/trace/trace_reader.h"

namespace coldtrace {
namespace {

using nlohmann::json;

void print(const json& event) {
  std::cout << event.dump(-1, ' ', false, json::error_handler_t::replace) << '\n';
}

Site site_of(StackId stack, const Definitions& known) {
  const auto found = known.sites.find(stack);
  return found != known.sites.end() ? found->second : Site{};
}

void dump_sample(const HostSample& one, const Definitions& known) {
  const auto print_as = [&](const char* type, int64_t stack, json fields) {
    const Site site = site_of(static_cast<StackId>(stack), known);
    fields.update({{"type", type},
                   {"start", one.start},
                   {"ns", one.end - one.start},
                   {"thread", one.thread},
                   {"file", site.file},
                   {"line", site.line},
                   {"function", site.function},
                   {"via", site.via}});
    print(fields);
  };
  if (one.kind == HostSampleKind::StackSample) {
    const auto sample = one.as<host_sample::StackSample>();
    print_as("sample", sample.stack,
             {{"state", state_name(sample)},
              {"trigger", trigger_name(sample)},
              {"name", known.name(static_cast<NameId>(sample.target_name))}});
  } else if (one.kind == HostSampleKind::GilHolder) {
    const auto holder = one.as<host_sample::GilHolder>();
    print_as("gil-holder", holder.stack, {{"holder", holder.thread}});
  } else if (one.kind == HostSampleKind::ProducerLoad) {
    const auto load = one.as<host_sample::ProducerLoad>();
    print_as("producer-load", 0, {{"children_us", load.children_us}, {"threads_us", load.threads_us}});
  } else if (one.kind == HostSampleKind::DumpedThread) {
    const auto thread = one.as<host_sample::DumpedThread>();
    json frames = json::array();
    for (const Frame& frame : site_of(static_cast<StackId>(thread.stack), known).frames)
      frames.push_back({frame.function, frame.file, frame.line});
    print_as("dumped-thread", thread.stack,
             {{"state", state_name({.wait = thread.wait, .target = thread.target})},
              {"api", known.name(static_cast<NameId>(thread.api))},
              {"holder", thread.holder},
              {"flags", thread.flags},
              {"frames", frames}});
  } else if (one.kind == HostSampleKind::ThreadDump) {
    const auto dump = one.as<host_sample::ThreadDump>();
    print_as("thread-dump", 0,
             {{"threads", dump.threads}, {"flags", dump.flags}, {"valid_for", dump.valid_for}});
  } else if (one.kind == HostSampleKind::TimedLaunch) {
    const auto timed = one.as<host_sample::TimedLaunch>();
    print_as("timed-launch", 0,
             {{"elapsed", timed.elapsed}, {"to_return", timed.to_return}, {"to_event", timed.to_event}});
  } else if (one.kind == HostSampleKind::SamplerCost) {
    print_as("sampler-cost", 0, {{"time_us", one.as<host_sample::SamplerCost>().time_us}});
  }
}

void dump(const Batch& batch, const Definitions& known) {
  for (const Call& call : batch.calls) {
    json pointers = json::array();
    json starts = json::array();
    for (const PointerArgument& pointer : call.pointers) {
      pointers.push_back({pointer.argument, pointer.byte, pointer.offset});
      starts.push_back(pointer.from_start ? json(*pointer.from_start) : json());
    }
    const Site site = site_of(call.stack, known);
    print({{"type", "call"},
           {"start", call.start},
           {"ns", call.duration()},
           {"thread", call.thread},
           {"api", known.name(call.api)},
           {"subject", known.name(call.subject)},
           {"flags", call.flags},
           {"result", call.result},
           {"correlation", call.correlation},
           {"repeats", call.repeats},
           {"scalars", call.scalars},
           {"pointers", pointers},
           {"pointer_starts", starts},
           {"is_node", call.kind == CallKind::Node},
           {"file", site.file},
           {"line", site.line},
           {"function", site.function},
           {"offset", site.offset},
           {"via", site.via},
           {"phase", site.phase},
           {"kind", name_of(call.kind)},
           {"stream", call.stream},
           {"stream_kind", name_of(call.stream_kind)},
           {"event", call.event},
           {"bytes", call.bytes},
           {"grid", call.shape.grid}});
  }
  for (const DeviceOp& op : batch.device_ops) {
    print({{"type", "device"},
           {"start", op.start},
           {"ns", op.end - op.start},
           {"kind", op.kind},
           {"name", known.name(op.name)},
           {"stream", op.stream},
           {"pageable", op.pageable},
           {"before_submit", op.before_submit},
           {"before_start", op.before_start},
           {"correlation", op.correlation}});
  }
  for (const Span& span : batch.spans) {
    const Site site = site_of(span.has_stack() ? span.subject : span.stack, known);
    print({{"type", "span"},
           {"start", span.start},
           {"ns", span.end - span.start},
           {"kind", span.kind},
           {"thread", span.thread},
           {"subject", span.has_name() ? json(known.name(span.subject)) : json(span.subject)},
           {"kind_name", name_of(span.kind)},
           {"flags", span.flags},
           {"id", span.id},
           {"value", span.value},
           {"text", span.text},
           {"sequence", span.sequence},
           {"file", site.file},
           {"line", site.line},
           {"via", site.via}});
  }
  for (const HostSample& one : batch.host_samples) {
    print({{"type", "host-sample"},
           {"start", one.start},
           {"ns", one.end - one.start},
           {"kind", one.kind},
           {"thread", one.thread},
           {"values", one.values}});
    dump_sample(one, known);
  }
  if (batch.info) {
    print({{"type", "process"},
           {"start", batch.info->started_at},
           {"exec_at", batch.info->exec_at},
           {"exit_began_at", batch.info->exit_began_at},
           {"ended_at", batch.info->ended_at},
           {"unavailable", batch.info->unavailable}});
  }
  print({{"type", "batch"},
         {"start", batch.complete_until},
         {"emitted", batch.status.emitted},
         {"dropped", batch.status.dropped}});
}

void dump_file(const std::string& path) {
  std::map<ProcessId, Definitions> known;
  for (trace::TraceReader reader(path); auto batch = reader.next();)
    known[batch->process].add(batch->definitions);
  for (trace::TraceReader reader(path); auto batch = reader.next();) dump(*batch, known[batch->process]);
}

}  // namespace
}  // namespace coldtrace

int main(int argc, char** argv) {
  try {
    for (int index = 1; index < argc; ++index) coldtrace::dump_file(argv[index]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
