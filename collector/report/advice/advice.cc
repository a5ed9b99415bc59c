#include "collector/report/advice/advice.h"

#include "collector/report/advice/advisor.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

const Dialect& dialect_of(const Finding& finding, const ProcessSummary& process) {
  if (is_about_opencl(finding, process.info)) return opencl_dialect();
  if (const Dialect* own = dialect_at(finding.site ? &*finding.site : nullptr)) return *own;
  const bool in_python = finding.site && finding.site->line != 0 ? finding.site->file.ends_with(".py")
                                                                 : process.info.runs_python();
  if (!in_python) return cuda_dialect();
  return process.dialect != nullptr && process.dialect->is_python ? *process.dialect : python_dialect();
}

advice::Fixes choose(const advice::Subject& given) {
  const auto* detail = &given.finding.detail;
  if (const auto* first = std::get_if<FirstCall>(detail)) {
    advice::Fixes fixes = for_first_call(given, *first);
    if (std::optional<Fix> plan = use_plan(given, *first)) {
      std::erase_if(fixes, [](const Fix& fix) { return fix.kind->effect == FixKind::Effect::None; });
      fixes.push_back(std::move(*plan));
    }
    return fixes;
  }
  if (const auto* spike = std::get_if<Spike>(detail)) return for_spike(given, *spike);
  if (const auto* wake = std::get_if<IdleWake>(detail)) return for_idle_wake(given, *wake);
  if (const auto* sync = std::get_if<HiddenSync>(detail)) return for_hidden_sync(given, *sync);
  if (const auto* bottleneck = std::get_if<Bottleneck>(detail)) return for_bottleneck(given, *bottleneck);
  if (const auto* hang = std::get_if<Hang>(detail)) return {for_hang(given, *hang)};
  return for_misaligned(given, std::get<Misaligned>(*detail));
}

}  // namespace

std::string advice::Subject::phrase(std::string_view Dialect::*field) const {
  const Dialect& language = dialect.is_python ? python_dialect() : cuda_dialect();
  return std::string((dialect.*field).empty() ? language.*field : dialect.*field);
}

std::vector<Fix> fixes_for(const Finding& finding, const ProcessSummary& process) {
  std::vector<Fix> fixes = choose({finding, process, dialect_of(finding, process)});
  for (Fix& fix : fixes) {
    if (fix.kind->effect == FixKind::Effect::Moves && !finding.after_warmup)
      fix.condition = "if this lies in the timed path";
  }
  std::ranges::stable_sort(fixes, {}, [](const Fix& fix) { return fix.kind->effect; });
  return fixes;
}

std::string remedy_for(const Finding& finding, const ProcessSummary& process) {
  return text_of(fixes_for(finding, process).front());
}

}  // namespace coldtrace
