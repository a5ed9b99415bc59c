// A fix as data, and its text.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "collector/events/events.h"

namespace coldtrace {

struct FixKind {
  // Best first. The last two are no fixes, but say what to do in place of one.
  enum class Effect : uint8_t { Removes, Moves, Reduces, Investigates, None };
  enum Flag : uint8_t {
    kAutomatic = 1,  // It can be applied without editing code.
    kUntried = 2,    // It needs hardware or rights that its test lacks, and so has no pair in tests/fixes.
  };

  std::string_view id;
  Effect effect;
  std::string_view action;  // with a {name} for each parameter, as has the next
  std::string_view trade_off;
  int flags = 0;

  bool has(Flag flag) const { return (flags & flag) != 0; }
};

std::span<const FixKind> fix_kinds();

struct Fix {
  using Parameters = std::map<std::string, std::string>;

  // Throws for an id that fix_kinds() lacks.
  Fix(std::string_view id, std::optional<Nanos> saving = std::nullopt, Parameters parameters = {});

  const FixKind* kind;
  std::optional<Nanos> saving;  // over the whole run
  Parameters parameters;
  bool is_upper_bound = false;  // the saving
  std::string condition;        // that the trace cannot settle, as a clause that begins with "if"

  Fix only(std::string clause) && {
    condition = std::move(clause);
    return std::move(*this);
  }
};

std::string_view effect_name(FixKind::Effect effect);
std::string trade_off_of(const Fix& fix);
// What to do, at what price, and what it saves. It is not yet made printable.
std::string text_of(const Fix& fix);

}  // namespace coldtrace
