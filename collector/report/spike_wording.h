// The kinds `spike`, `idle-wake` and `hidden-sync` in words.
#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

std::string title(const Finding& finding, const Spike& detail);
std::string title(const Finding& finding, const IdleWake& detail);
std::string title(const Finding& finding, const HiddenSync& detail);

std::string evidence(const Finding& finding, const Spike& detail, Cause cause);
std::string evidence(const Finding& finding, const IdleWake& detail, Cause cause);
std::string evidence(const Finding& finding, const HiddenSync& detail, Cause cause);

std::vector<std::string> notes(const Finding& finding, const Spike& detail, const ProcessSummary& process);
std::vector<std::string> notes(const IdleWake& detail);

// "logrotate (pid 377)"; empty if none is known.
std::string preemptor_of(const NamedEvidence& evidence);
std::string peer_name(const Peer& peer);

}  // namespace coldtrace
