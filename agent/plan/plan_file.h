// Reads the messages of proto/plan.proto in place. Any bytes are safe to give it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace coldtrace::agent::plan {

struct Field {
  uint64_t number = 0;
  uint64_t integer = 0;
  std::string_view bytes;
};

class Message {
 public:
  Message() = default;
  explicit Message(std::string_view bytes) : rest_(bytes) {}

  // Empty at the end, and from the first malformed field on.
  std::optional<Field> next();
  // The next element of a repeated field of messages.
  std::optional<Message> next_of(uint64_t number);
  // A field that is not repeated.
  std::optional<Field> find(uint64_t number) const;
  uint64_t integer(uint64_t number) const { return find(number).value_or(Field{}).integer; }
  std::string_view bytes(uint64_t number) const { return find(number).value_or(Field{}).bytes; }

 private:
  std::optional<uint64_t> take_varint();

  std::string_view rest_;
};

// The fields' numbers.
namespace field {
inline constexpr uint64_t kVersion = 1, kProcesses = 2;
inline constexpr uint64_t kIdentity = 1, kProgram = 2, kEarlyStart = 3, kGpus = 4, kStackBytes = 5, kCode = 6;
inline constexpr uint64_t kForks = 1, kVariableChanges = 2, kLoadingChanges = 3;
inline constexpr uint64_t kOrdinal = 1, kGpuName = 2;
inline constexpr uint64_t kBinary = 1, kBuildId = 2, kOffset = 3, kIsModule = 4, kKernels = 5;
inline constexpr uint64_t kKernelName = 1, kPrepareLaunch = 2;
}  // namespace field

struct Choice {
  Message process;
  const char* obstacle = nullptr;  // why there is none, as a clause
};

// The entry for the process of that identity, in a whole file.
Choice choose_process(std::string_view file, std::string_view identity, std::string_view program);

}  // namespace coldtrace::agent::plan
