#include "collector/report/advice/fix.h"

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "collector/report/plain_text.h"

namespace coldtrace {
namespace {

std::string fill_in(std::string_view pattern, const Fix::Parameters& parameters) {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const auto& [name, value] : parameters) arguments.push_back(fmt::arg(name.c_str(), value));
  return fmt::vformat(pattern, arguments);
}

}  // namespace

Fix::Fix(std::string_view id, std::optional<Nanos> saving, Parameters parameters)
    : saving(saving > 0 ? saving : std::nullopt), parameters(std::move(parameters)) {
  const auto found = std::ranges::find(fix_kinds(), id, &FixKind::id);
  if (found == fix_kinds().end()) throw std::logic_error(fmt::format("there is no fix {}", id));
  kind = &*found;
}

std::string_view effect_name(FixKind::Effect effect) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"removes", "moves", "reduces", "investigates", "none"});
  return kNames[static_cast<size_t>(effect)];
}

std::string trade_off_of(const Fix& fix) { return fill_in(fix.kind->trade_off, fix.parameters); }

std::string text_of(const Fix& fix) {
  std::string text =
      (fix.condition.empty() ? "" : fix.condition + ", ") + fill_in(fix.kind->action, fix.parameters) + ".";
  if (const std::string trade_off = trade_off_of(fix); !trade_off.empty()) text += " " + trade_off;
  if (fix.kind->effect == FixKind::Effect::Moves) {
    text += " The fix moves the cost; it does not remove it.";
  } else if (fix.saving) {
    text += (fix.is_upper_bound ? " Expect to save at most " : " Expect to save ") +
            format_time(*fix.saving) + " of this run.";
  }
  return fix.kind->has(FixKind::kUntried) ? text + " This fix is untried." : text;
}

}  // namespace coldtrace
