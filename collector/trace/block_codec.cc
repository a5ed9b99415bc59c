#include "collector/trace/block_codec.h"

#include <algorithm>

#include "collector/trace/columns.h"

namespace coldtrace::trace {
namespace {

using Pairs = google::protobuf::RepeatedPtrField<stored::Pair>;

Nanos as_time(int64_t value) { return std::clamp<Nanos>(value, 0, kLatestTime); }

void encode_pairs(const std::map<std::string, std::string>& pairs, Pairs& out) {
  for (const auto& [key, value] : pairs) {
    stored::Pair& pair = *out.Add();
    pair.set_key(key);
    pair.set_value(value);
  }
}

std::map<std::string, std::string> decode_pairs(const Pairs& given) {
  std::map<std::string, std::string> pairs;
  for (const stored::Pair& pair : given) pairs[pair.key()] = pair.value();
  return pairs;
}

void encode_info(const ProcessInfo& info, stored::ProcessInfo& out) {
  out.set_pid(info.pid);
  out.set_started_at(info.started_at);
  out.set_started_at_realtime(info.started_at_realtime);
  out.set_level(info.level);
  out.set_exec_at(info.exec_at);
  out.set_exit_began_at(info.exit_began_at);
  out.set_ended_at(info.ended_at);
  for (const Device& device : info.devices) {
    stored::Device& entry = *out.add_devices();
    entry.set_ordinal(device.ordinal);
    entry.set_name(device.name);
    entry.set_major(device.major);
    entry.set_minor(device.minor);
  }
  encode_pairs(info.facts, *out.mutable_facts());
  encode_pairs(info.unavailable, *out.mutable_unavailable());
}

ProcessInfo decode_info(const stored::ProcessInfo& given) {
  ProcessInfo info{given.pid(), as_time(given.started_at()), given.started_at_realtime(),      given.level(),
                   {},          decode_pairs(given.facts()), decode_pairs(given.unavailable())};
  info.exec_at = as_time(given.exec_at());
  info.exit_began_at = as_time(given.exit_began_at());
  info.ended_at = as_time(given.ended_at());
  for (const stored::Device& device : given.devices()) {
    info.devices.push_back({device.ordinal(), device.name(), device.major(), device.minor()});
  }
  return info;
}

void encode_status(const ProcessStatus& status, stored::Status& out) {
  out.set_state(static_cast<uint32_t>(status.state));
  out.set_emitted(status.emitted);
  out.set_dropped(status.dropped);
  for (const CallInFlight& call : status.in_flight) {
    stored::CallInFlight& entry = *out.add_in_flight();
    entry.set_thread(call.thread);
    entry.set_api(call.api);
    entry.set_since(call.since);
  }
}

ProcessStatus decode_status(const stored::Status& given) {
  const uint32_t state = std::min(given.state(), static_cast<uint32_t>(ProcessState::Last));
  ProcessStatus status{static_cast<ProcessState>(state), given.emitted(), given.dropped(), {}};
  for (const stored::CallInFlight& call : given.in_flight()) {
    status.in_flight.push_back({call.thread(), call.api(), as_time(call.since())});
  }
  return status;
}

void encode_definitions(const Definitions& definitions, stored::Block& block) {
  for (const auto& [id, text] : definitions.names) {
    stored::Name& name = *block.add_names();
    name.set_id(id);
    name.set_text(text);
  }
  for (const auto& [stack, site] : definitions.sites) {
    stored::Site& entry = *block.add_sites();
    entry.set_stack(stack);
    entry.set_function(site.function);
    entry.set_file(site.file);
    entry.set_line(site.line);
    entry.set_runtime_call(site.runtime_call);
    entry.set_offset(site.offset);
    for (const std::string& step : site.via) entry.add_via(step);
    entry.set_phase(site.phase);
    for (const Frame& frame : site.frames) {
      stored::Frame& kept = *entry.add_frames();
      kept.set_function(frame.function);
      kept.set_file(frame.file);
      kept.set_line(frame.line);
      kept.set_offset(frame.offset);
      kept.set_is_python(frame.is_python);
    }
  }
}

}  // namespace

void encode_batch(const Batch& batch, stored::Block& block) {
  block.set_process(batch.process);
  block.set_complete_until(batch.complete_until);
  encode_status(batch.status, *block.mutable_status());
  if (batch.info) encode_info(*batch.info, *block.mutable_info());
  encode_definitions(batch.definitions, block);
  encode_events(batch, block);
}

std::optional<Batch> decode_batch(const stored::Block& block) {
  Batch batch{block.process(), as_time(block.complete_until()), decode_status(block.status())};
  if (block.has_info()) batch.info = decode_info(block.info());
  for (const stored::Name& name : block.names()) batch.definitions.names[name.id()] = name.text();
  for (const stored::Site& site : block.sites()) {
    batch.definitions.sites[site.stack()] = {site.function(), site.file(),
                                             site.line(),     site.runtime_call(),
                                             site.offset(),   {site.via().begin(), site.via().end()},
                                             site.phase()};
    for (const stored::Frame& frame : site.frames())
      batch.definitions.sites[site.stack()].frames.push_back(
          {frame.function(), frame.file(), frame.line(), frame.offset(), frame.is_python()});
  }
  if (!decode_events(block, batch)) return std::nullopt;
  return batch;
}

}  // namespace coldtrace::trace
