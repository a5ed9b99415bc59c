#include "collector/report/advice/start_fixes.h"

#include "collector/analysis/policy.h"
#include "collector/analysis/stats/quantiles.h"
#include "collector/frameworks/stack_role.h"
#include "collector/report/advice/advice.h"

namespace coldtrace {
namespace {

using StartKind = StartFix::Kind;

Nanos time_of_item(const Startup::Part& part, std::string_view name, Nanos Startup::Item::*field) {
  const auto item = std::ranges::find(part.items, name, &Startup::Item::name);
  return item != part.items.end() ? (*item).*field : 0;
}

void add_compiler_caches(const Startup& startup, std::vector<StartFix>& fixes) {
  for (const CompilerCache* own : compiler_caches()) {
    const Nanos compiling =
        time_of_item(startup[StartPart::Compile], own->compiler, &Startup::Item::uncached);
    if (compiling == 0) continue;
    // The cache also holds what the compiler's autotuner chose.
    const Nanos expected =
        compiling + time_of_item(startup[StartPart::Autotune], own->compiler, &Startup::Item::time);
    const auto covering = std::ranges::find_if(
        fixes, [own](const StartFix& fix) { return std::ranges::count(fix.caches, own) > 0; });
    if (covering != fixes.end()) {
      covering->expected += expected;
      continue;
    }
    StartFix& fix = fixes.emplace_back(StartFix{StartKind::CompilerCache,
                                                std::string(own->id),
                                                "keep " + std::string(own->compiler) + "'s cache",
                                                expected,
                                                {own}});
    if (const CompilerCache* inner = cache_of_compiler(own->uses)) fix.caches.push_back(inner);
  }
}

struct Removable {
  Nanos jit = 0;
  Nanos early_set_up = 0;  // without that, as is the next
  Nanos late_set_up = 0;
  std::map<std::string_view, Nanos> by_setting;
};

Removable removable_in(const Report& report, size_t process) {
  Removable sums;
  for (const Finding& finding : report.findings) {
    if (finding.process != process) continue;
    for (const Fix& fix : fixes_for(finding, report.processes[process])) {
      // Moving a cost within start-up gains nothing.
      if (fix.kind->effect != FixKind::Effect::Moves || finding.after_warmup)
        sums.by_setting[fix.kind->id] += fix.saving.value_or(0);
    }
    const auto* first = std::get_if<FirstCall>(&finding.detail);
    if (first == nullptr) continue;
    Nanos& set_up = finding.after_warmup ? sums.late_set_up : sums.early_set_up;
    (first->jit_cache == JitCache::Hit ? set_up : sums.jit) += finding.time_of(Cause::PtxJit);
    set_up += plannable_time(finding);
  }
  return sums;
}

}  // namespace

Nanos plannable_time(const Finding& finding) {
  using enum Cause;
  Nanos time = 0;
  for (const Cause cause : {DriverInit, ContextCreate, ModuleLoad, FunctionLoad, StackGrowth, DeviceRuntime})
    time += finding.time_of(cause);
  return time;
}

size_t max_start_fixes() { return compiler_caches().size() + 5; }

std::vector<StartFix> start_fixes(const Report& report, size_t process) {
  const ProcessSummary& summary = report.processes[process];
  const Startup& startup = summary.startup;
  Removable removable = removable_in(report, process);
  const Nanos bytecode = startup[StartPart::Imports].uncached();
  std::vector<StartFix> fixes = {{StartKind::Bytecode, "bytecode-cache", "keep Python's bytecode", bytecode}};
  add_compiler_caches(startup, fixes);
  fixes.push_back({StartKind::JitCache, "jit-cache", "keep the CUDA JIT's cache", removable.jit});
  // The largest first, since what it removes would be noise in the measurement of the others.
  std::ranges::stable_sort(fixes, std::greater(), &StartFix::expected);
  // A plan only gains where there is other work to hide its own behind.
  const ProcessInfo& info = summary.info;
  const Nanos head_start =
      info.fact("early-start").empty()
          ? 0
          : scaled(startup.before_first_call, 1 - ratio(bytecode, startup[StartPart::Imports].time + 1));
  if (!info.fact("identity").empty() && info.fact("plan").empty() && !info.devices_with_context().empty()) {
    fixes.push_back({StartKind::Plan, "plan", "start CUDA and load its code in the background",
                     std::min(removable.early_set_up, head_start) + removable.late_set_up});
  }
  fixes.push_back({StartKind::LazyLoading, "lazy-loading", "load each kernel at its first use",
                   removable.by_setting["lazy-loading"]});
  fixes.push_back({StartKind::EagerLoading, "eager-loading", "load every kernel at start-up",
                   removable.by_setting["eager-loading"]});
  fixes.push_back({StartKind::ExpandableSegments, "expandable-segments",
                   "let PyTorch's allocator grow its segments", removable.by_setting["expandable-segments"]});
  std::erase_if(fixes, [&](const StartFix& fix) {
    return fix.expected < std::max(policy::kMinStartGain, scaled(startup.first_step, policy::kMinStartShare));
  });
  return fixes;
}

std::vector<StartFix> likely_start_fixes(const Report& report, size_t process) {
  const ProcessSummary& summary = report.processes[process];
  if (summary.launches + summary.graph_launches == 0) return {};
  std::vector<StartFix> fixes;
  Nanos left = summary.time.startup;
  for (StartFix& fix : start_fixes(report, process)) {
    fix.expected = std::min(fix.expected, left);
    if (fix.kind > StartFix::Kind::LazyLoading || fix.expected <= 0) continue;
    left -= fix.expected;
    fixes.push_back(std::move(fix));
  }
  return fixes;
}

}  // namespace coldtrace
