#include "collector/ingest/definition_reader.h"

#include <algorithm>
#include <cstring>

namespace coldtrace {

using ring::DefinitionKind;

const ring::Definition& DefinitionReader::entry(size_t id) const {
  return *reinterpret_cast<const ring::Definition*>(&region_.definitions[id * ring::kDefinitionUnit]);
}

std::string DefinitionReader::payload(size_t id, DefinitionKind kind) {
  if (id == 0 || id + 1 >= kIds || entry(id).kind.load(std::memory_order_acquire) != kind) return {};
  const size_t begin = (id + 1) * ring::kDefinitionUnit;
  const size_t size = entry(id).size;
  if (size > std::min({size_t{ring::kLargestDefinition}, ring::kDefinitionBytes - begin, allowance_}))
    return {};
  allowance_ -= size;
  return {reinterpret_cast<const char*>(&region_.definitions[begin]), size};
}

std::optional<std::vector<StackFrame>> DefinitionReader::new_stack(ring::DefinitionId id) {
  if (!is_new(id)) return std::nullopt;
  const std::string bytes = payload(id, DefinitionKind::Stack);
  std::vector<StackFrame> stack;
  for (size_t index = 0; index < std::min<size_t>(bytes.size() / sizeof(ring::Frame), ring::kMaxFrames);
       ++index) {
    ring::Frame frame{};
    std::memcpy(&frame, bytes.data() + index * sizeof frame, sizeof frame);
    StackFrame& taken = stack.emplace_back(StackFrame{frame.kind, payload(frame.file, DefinitionKind::Name)});
    if (frame.kind == ring::FrameKind::Python || frame.kind == ring::FrameKind::InstalledPython) {
      taken.function = payload(frame.place >> 32, DefinitionKind::Name);
      taken.line = static_cast<uint32_t>(frame.place);
    } else {
      taken.return_address = frame.place;
    }
  }
  return stack;
}

void DefinitionReader::update(ProcessInfo& info) {
  while (next_unread_ < kIds) {
    const size_t id = next_unread_;
    const DefinitionKind kind = entry(id).kind.load(std::memory_order_acquire);
    if (kind == DefinitionKind::Unpublished) return;
    next_unread_ += 1 + (size_t{entry(id).size} + ring::kDefinitionUnit - 1) / ring::kDefinitionUnit;

    if (kind == DefinitionKind::Fact || kind == DefinitionKind::Unavailable) {
      const std::string text = payload(id, kind);
      const size_t equals = text.find('=');
      if (equals == std::string::npos) continue;
      const std::string key = text.substr(0, equals);
      (kind == DefinitionKind::Fact ? info.facts : info.unavailable)[key] = text.substr(equals + 1);
      if (kind == DefinitionKind::Unavailable && equals + 1 == text.size()) info.unavailable.erase(key);
    } else if (kind == DefinitionKind::Device) {
      const std::string bytes = payload(id, kind);
      ring::Device device{};
      if (bytes.size() != sizeof device) continue;
      std::memcpy(&device, bytes.data(), sizeof device);
      info.devices.push_back(
          {device.ordinal, payload(device.name, DefinitionKind::Name), device.major, device.minor});
    }
  }
}

ProcessInfo read_info(const ring::Region& region) {
  ProcessInfo info;
  DefinitionReader(region).update(info);
  return info;
}

}  // namespace coldtrace
