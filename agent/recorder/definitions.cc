#include "agent/recorder/definitions.h"

#include <cstdio>

#include "agent/recorder/region.h"
#include "common/hash.h"

namespace coldtrace::agent {
namespace {

constexpr size_t kProbes = 64;

std::array<std::atomic<ring::DefinitionId>, 65536> known_ids;

ring::Definition* entry_at(ring::DefinitionId id) {
  return reinterpret_cast<ring::Definition*>(&shared_region->definitions[size_t{id} * ring::kDefinitionUnit]);
}

ring::DefinitionId append(ring::DefinitionKind kind, const void* payload, size_t size) {
  const auto units = static_cast<uint32_t>(1 + (size + ring::kDefinitionUnit - 1) / ring::kDefinitionUnit);
  const uint32_t length = units * ring::kDefinitionUnit;
  std::atomic<uint32_t>& used = shared_region->header.definitions_used;
  uint32_t offset = used.load();
  do {
    if (offset > ring::kDefinitionBytes - length) return 0;
  } while (!used.compare_exchange_weak(offset, offset + length));

  const ring::DefinitionId id = offset / ring::kDefinitionUnit;
  ring::Definition* entry = entry_at(id);
  entry->size = static_cast<uint32_t>(size);
  std::memcpy(static_cast<void*>(entry + 1), payload, size);
  entry->kind.store(kind, std::memory_order_release);
  return id;
}

void define_pair(ring::DefinitionKind kind, std::string_view key, std::string_view value,
                 decltype(&define) write = define) {
  std::array<char, 1024> text{};
  snprintf(text.data(), text.size(), "%.*s=%.*s", static_cast<int>(key.size()), key.data(),
           static_cast<int>(value.size()), value.data());
  write(kind, text.data(), std::strlen(text.data()));
}

}  // namespace

ring::DefinitionId define(ring::DefinitionKind kind, const void* payload, size_t size) {
  size = std::min<size_t>(size, ring::kLargestDefinition);
  const uint64_t hash = hash_bytes(payload, size);
  ring::DefinitionId appended = 0;
  for (size_t probe = 0; probe < kProbes; ++probe) {
    std::atomic<ring::DefinitionId>& slot = known_ids[(hash + probe) % known_ids.size()];
    ring::DefinitionId id = slot.load();
    if (id == 0) {
      if (appended == 0) appended = append(kind, payload, size);
      if (appended == 0 || slot.compare_exchange_strong(id, appended)) return appended;
    }
    const ring::Definition* entry = entry_at(id);
    if (entry->kind.load() == kind && entry->size == size && std::memcmp(entry + 1, payload, size) == 0) {
      return id;
    }
  }
  return appended;
}

void define_fact(std::string_view key, std::string_view value) {
  define_pair(ring::DefinitionKind::Fact, key, value);
}

void define_unavailable(std::string_view source, const Reason& why) {
  define_pair(ring::DefinitionKind::Unavailable, source, encode_reason(why).data());
}

void restate_unavailable(std::string_view source, const std::optional<Reason>& why) {
  define_pair(ring::DefinitionKind::Unavailable, source, why ? encode_reason(*why).data() : "", append);
}

}  // namespace coldtrace::agent
