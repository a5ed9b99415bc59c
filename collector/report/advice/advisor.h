// What the files that choose fixes share. Each has one family of causes.
#pragma once

#include "collector/frameworks/stack_role.h"
#include "collector/report/advice/advice.h"

namespace coldtrace::advice {

using Fixes = std::vector<Fix>;

struct Subject {
  const Finding& finding;
  const ProcessSummary& process;
  const Dialect& dialect;

  std::string fact(const std::string& key) const { return process.info.fact(key); }
  // The loss that an untraced run has too.
  Nanos cost() const { return finding.lost - finding.time_of(Cause::Tracer); }
  bool speaks(std::string_view name) const { return dialect.name == name; }
  // Where the framework has no words of its own, those of its language, which may be empty too.
  std::string phrase(std::string_view Dialect::*field) const;
};

inline Fix no_fix(std::string why) { return {"none", std::nullopt, {{"why", std::move(why)}}}; }
inline Fix investigate(std::string how) { return {"investigate", std::nullopt, {{"how", std::move(how)}}}; }

Fixes for_start(const Subject& given);
Fixes for_first_call(const Subject& given, const FirstCall& detail);
Fixes for_compiler(const Subject& given, const FirstCall& detail);
Fixes for_repeated_set_up(const Subject& given, const FirstCall& detail);
Nanos untraced_graph_cost(const Subject& given);
Fix warm_up(const Subject& given);
// Empty unless a plan could do most of that work in the time before the program's first call.
std::optional<Fix> use_plan(const Subject& given, const FirstCall& detail);

Fixes for_spike(const Subject& given, const Spike& detail);
Fix for_preemption(const Subject& given, const NamedEvidence& evidence);
Fixes for_unused_gpus(const Subject& given);
Fixes for_idle_wake(const Subject& given, const IdleWake& detail);

Fixes for_hidden_sync(const Subject& given, const HiddenSync& detail);
Fixes for_bottleneck(const Subject& given, const Bottleneck& detail);
Fix upload_once(const Subject& given);
Fix for_allocation(const Subject& given, bool frees_memory);
Fixes for_out_of_memory(const Subject& given);
// `bytes` is 0 if it is not known.
Fix for_pageable_copy(const Subject& given, uint64_t bytes);
Fix for_checkpoint(const Subject& given, const ReadBack& read_back);
Fix for_call(const Subject& given, const std::string& api);

Fix for_hang(const Subject& given, const Hang& detail);
Fix for_late_rank(const Bottleneck::Late& late);

Fixes for_misaligned(const Subject& given, const Misaligned& detail);

}  // namespace coldtrace::advice
