#pragma once

#include "collector/analysis/model/finding.h"

namespace coldtrace {

struct Place {
  NameId api = 0;  // of the call, or of the call after the gap
  NameId kernel = 0;
  StackId stack = 0;
  bool is_gap = false;

  auto operator<=>(const Place&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

inline Place place_of(const Call& call, bool is_gap = false) {
  return {call.api, call.kind == CallKind::Launch ? call.subject : 0, call.stack, is_gap};
}

inline void locate(Finding& finding, const Place& place, const Definitions& definitions) {
  finding.api = definitions.call_name(place.api, place.stack);
  finding.kernel = definitions.name(place.kernel);
  finding.site = definitions.site(place.stack);
  finding.phase = definitions.phase(place.stack);
}

}  // namespace coldtrace
