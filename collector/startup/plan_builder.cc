#include "collector/startup/plan_builder.h"

#include <algorithm>
#include <stdexcept>

#include "collector/host/system.h"
#include "common/hash.h"
#include "proto/plan.pb.h"
#include "proto/plan_format.h"

namespace coldtrace {
namespace {

using Recorded = PlanBuilder::Recorded;

// The primary contexts, the first one first. A trace without the notes does not tell those from others.
std::vector<uint32_t> planned_gpus(const ProcessInfo& info) {
  std::vector<uint32_t> gpus;
  for (const uint32_t device : info.devices_with_context()) {
    const std::string order = info.fact("primary-context." + std::to_string(device));
    if (!order.empty() || info.fact("identity").empty())
      gpus.insert(order == "first" ? gpus.begin() : gpus.end(), device);
  }
  return gpus;
}

void describe_start(const ProcessInfo& info, planned::Process& process) {
  process.set_identity(info.fact("identity"));
  process.set_program(info.fact("program"));
  const std::string counts = info.fact("early-start");
  if (const std::vector<std::string_view> words = split(counts);
      words.size() == 3 && info.fact("missed-start").empty()) {
    process.mutable_early_start()->set_forks(static_cast<uint32_t>(number_in(words[0])));
    process.mutable_early_start()->set_variable_changes(static_cast<uint32_t>(number_in(words[1])));
    process.mutable_early_start()->set_loading_changes(static_cast<uint32_t>(number_in(words[2])));
  }
  for (const uint32_t ordinal : planned_gpus(info)) {
    const auto device = std::ranges::find(info.devices, ordinal, &Device::ordinal);
    if (device == info.devices.end()) continue;
    planned::Gpu& gpu = *process.add_gpus();
    gpu.set_ordinal(ordinal);
    gpu.set_name(device->name);
  }
}

// Null if there is no room for more.
planned::Code* find_or_add_code(const Span& image, const std::string& binary, planned::Process& process) {
  for (planned::Code& code : *process.mutable_code()) {
    if (code.offset() == image.value && code.build_id() == image.text) return &code;
  }
  if (static_cast<size_t>(process.code_size()) >= plan_format::kMaxCode) return nullptr;
  planned::Code& code = *process.add_code();
  code.set_binary(binary);
  code.set_build_id(image.text);
  code.set_offset(image.value);
  code.set_is_module(image.has(Span::kIsModule));
  return &code;
}

void add_code(const Recorded& recorded, planned::Process& process) {
  std::vector<Span> notes = recorded.notes;
  std::ranges::stable_sort(notes, {}, &Span::start);
  std::set<std::string> launched;
  for (const NameId kernel : recorded.launched) launched.insert(recorded.definitions.name(kernel));
  // Setting a launch up would fix the sizes of the buffers that the program is going to change.
  const bool may_prepare = recorded.info.fact("device-buffers").empty();
  std::map<uint64_t, planned::Code*> by_id;
  std::set<std::pair<const planned::Code*, std::string>> listed;
  for (const planned::Code& code : process.code()) {
    for (const planned::Kernel& kernel : code.kernels()) listed.emplace(&code, kernel.name());
  }
  for (const Span& note : notes) {
    const std::string name = recorded.definitions.name(note.subject);
    planned::Code*& code = by_id[note.id];
    if (note.kind == SpanKind::CodeImage) {
      code = find_or_add_code(note, name, process);
    } else if (code != nullptr && listed.emplace(code, name).second) {
      planned::Kernel& kernel = *code->add_kernels();
      kernel.set_name(name);
      kernel.set_prepare_launch(may_prepare && launched.contains(name));
    }
  }
  if (process.gpus_size() == 1)
    process.set_stack_bytes(std::max(process.stack_bytes(), recorded.stack_bytes));
}

// Processes that the agent cannot tell apart share an entry. It starts early only if they all began alike.
planned::Process& entry_for(planned::Process start, std::map<std::string, planned::Process>& starts,
                            planned::Plan& plan) {
  const std::string key = start.identity().empty() ? "\n" + start.program() : start.identity();
  const auto [known, is_new] = starts.try_emplace(key, start);
  if (is_new) return *plan.add_processes() = std::move(start);
  planned::Process& shared =
      *std::ranges::find_if(*plan.mutable_processes(), [&](const planned::Process& one) {
        return one.identity() == start.identity() && one.program() == known->second.program();
      });
  if (known->second.SerializeAsString() != start.SerializeAsString()) shared.clear_early_start();
  return shared;
}

std::string with_checksum(planned::Plan& plan) {
  const std::string body = plan.SerializeAsString();
  plan.set_checksum(hash_bytes(body.data(), body.size()));
  if (plan.ByteSizeLong() > plan_format::kMaxBytes)
    throw std::runtime_error("the plan would be over 32 MiB; make it from a trace of fewer processes");
  return plan.SerializeAsString();
}

}  // namespace

void PlanBuilder::consume(const Batch& batch) {
  constexpr size_t kMaxNotes = 200'000;
  Recorded& process = processes_[batch.process];
  if (batch.info) process.info = *batch.info;
  process.definitions.names.insert(batch.definitions.names.begin(), batch.definitions.names.end());
  for (const Call& call : batch.calls) {
    if (call.kind == CallKind::Launch || call.kind == CallKind::Node) process.launched.insert(call.subject);
  }
  for (const Span& span : batch.spans) {
    if (span.kind == SpanKind::StackGrowth) process.stack_bytes = std::max(process.stack_bytes, span.subject);
    if ((span.kind == SpanKind::CodeImage || span.kind == SpanKind::KernelLookup) &&
        process.notes.size() < kMaxNotes)
      process.notes.push_back(span);
  }
}

PlanBuilder::Plan PlanBuilder::finish() const {
  std::vector<const Recorded*> in_order;
  for (const auto& [id, recorded] : processes_) {
    const ProcessInfo& info = recorded.info;
    // A launcher or a helper makes no context, and a window repeats a part of its process.
    if (!info.devices_with_context().empty() && !info.fact("driver").empty() && !info.is_imported() &&
        info.fact("saved-for").empty())
      in_order.push_back(&recorded);
  }
  std::ranges::stable_sort(in_order, {}, [](const Recorded* one) { return one->info.started_at; });
  planned::Plan plan;
  plan.set_version(plan_format::kVersion);
  std::map<std::string, planned::Process> starts;
  for (const Recorded* recorded : in_order) {
    planned::Process start;
    describe_start(recorded->info, start);
    add_code(*recorded, entry_for(std::move(start), starts, plan));
  }
  Plan made{.file = with_checksum(plan), .processes = starts.size()};
  for (const planned::Process& process : plan.processes()) {
    made.late_starters += process.has_early_start() ? 0 : 1;
    made.without_notes += process.identity().empty() ? 1 : 0;
    made.code += process.code_size();
    for (const planned::Code& code : process.code()) made.kernels += code.kernels_size();
  }
  return made;
}

}  // namespace coldtrace
