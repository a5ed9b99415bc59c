#include "agent/plan/plan_file.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "common/hash.h"
#include "proto/plan_format.h"

namespace coldtrace::agent::plan {
namespace {

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

// For each word of an identity, what it means if that is the first to differ.
constexpr std::array<const char*, 5> kDifferences = {
    "it was made for another program, or another build of this one",
    "it was made for another script, or this one has been edited", "it was made for other arguments",
    "it was made for other CUDA_ variables, or another local rank", "it does not cover this process"};

bool has_right_checksum(std::string_view file) {
  constexpr char kTag = 15 << 3 | kFixed64;
  uint64_t checksum = 0;
  if (file.size() <= sizeof checksum) return false;
  const size_t body = file.size() - sizeof checksum - 1;
  std::memcpy(&checksum, &file[body + 1], sizeof checksum);
  return file[body] == kTag && checksum == hash_bytes(file.data(), body);
}

size_t words_in_common(std::string_view one, std::string_view other) {
  return std::count(one.begin(), std::ranges::mismatch(one, other).in1, ' ');
}

}  // namespace

std::optional<uint64_t> Message::take_varint() {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

std::optional<Field> Message::next() {
  const std::optional<uint64_t> tag = take_varint();
  const uint64_t type = tag.value_or(0) & 7;
  std::optional<uint64_t> value;
  if (type == kVarint || type == kBytes) value = take_varint();
  if (type == kFixed64 || type == kFixed32) value = type == kFixed64 ? 8 : 4;
  if (!tag || !value || (type != kVarint && *value > rest_.size())) {
    rest_ = {};
    return std::nullopt;
  }
  if (type == kVarint) return Field{*tag >> 3, *value};
  const Field taken{*tag >> 3, 0, {rest_.data(), *value}};
  rest_.remove_prefix(*value);
  return taken;
}

std::optional<Message> Message::next_of(uint64_t number) {
  while (const std::optional<Field> one = next()) {
    if (one->number == number) return Message(one->bytes);
  }
  return std::nullopt;
}

std::optional<Field> Message::find(uint64_t number) const {
  Message rest = *this;
  while (const std::optional<Field> one = rest.next()) {
    if (one->number == number) return one;
  }
  return std::nullopt;
}

Choice choose_process(std::string_view file, std::string_view identity, std::string_view program) {
  Message plan(file);
  if (!has_right_checksum(file)) return {.obstacle = "it is damaged, or is no plan"};
  if (plan.integer(field::kVersion) != plan_format::kVersion)
    return {.obstacle = "it was made by a later version of coldtrace"};
  size_t closest = 0;
  while (const std::optional<Message> process = plan.next_of(field::kProcesses)) {
    const std::string_view planned = process->bytes(field::kIdentity);
    if (planned.empty() ? process->bytes(field::kProgram) == program : planned == identity) return {*process};
    closest = std::max(closest, words_in_common(planned, identity));
  }
  return {.obstacle = kDifferences[std::min(closest, kDifferences.size() - 1)]};
}

}  // namespace coldtrace::agent::plan
