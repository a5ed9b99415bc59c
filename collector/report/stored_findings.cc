#include "collector/report/stored_findings.h"

#include "collector/report/json_tree.h"

namespace coldtrace {
namespace {

constexpr int kStoredFormat = 1;

std::string line_of(const Json& object) {
  return object.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

void take_line(const Json& line, StoredFindings& stored, std::map<uint64_t, LiveFinding>& findings) {
  stored.was_closed = line.value("closed", false);
  if (line.contains("format")) {
    stored.is_of_later_release = stored.is_of_later_release || line.at("format").get<int>() > kStoredFormat;
    stored.last_id = std::max(stored.last_id, line.value("last_id", uint64_t{0}));
    return;
  }
  const auto id = line.at("id").get<uint64_t>();
  stored.last_id = std::max(stored.last_id, id);
  if (line.contains("withdrawn")) {
    findings.erase(id);
  } else if (line.at("title").is_string() && line.at("causes").is_array() && line.at("program").is_string() &&
             line.at("lost_ms").is_number()) {
    findings[id] = {.id = id,
                    .trace = line.value("trace", ""),
                    .restored = LiveFinding::Restored{line_of(line), line.value("after_warmup", true)}};
  }
}

}  // namespace

std::string stored_findings_text(std::span<const LiveFinding> findings, std::span<const uint64_t> withdrawn,
                                 uint64_t last_id, bool is_closed) {
  std::string text;
  for (const LiveFinding& finding : findings) text += line_of(live_finding_tree(finding));
  for (const uint64_t id : withdrawn) text += line_of({{"id", id}, {"withdrawn", true}});
  return text + line_of({{"format", kStoredFormat}, {"last_id", last_id}, {"closed", is_closed}});
}

StoredFindings read_stored_findings(std::string_view text) {
  StoredFindings stored;
  std::map<uint64_t, LiveFinding> findings;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    try {
      take_line(Json::parse(line), stored, findings);
    } catch (const Json::exception&) {
      stored.was_closed = false;
      stored.is_damaged = stored.is_damaged || !text.empty() || stored.last_id == 0;
    }
  }
  for (auto& [id, finding] : findings) stored.findings.push_back(std::move(finding));
  return stored;
}

}  // namespace coldtrace
