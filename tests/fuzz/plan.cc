#include <cstring>

#include "agent/plan/plan_file.h"
#include "common/hash.h"
#include "tests/fuzz/fuzz.h"

namespace coldtrace::fuzz {
namespace {

// Reads every field as a message too, as deep as a plan goes.
void walk_plan(agent::plan::Message message, std::string_view file, int depth) {
  while (const std::optional<agent::plan::Field> field = message.next()) {
    const std::string_view bytes = field->bytes;
    EXPECT(bytes.empty() ||
           (bytes.data() >= file.data() && bytes.data() + bytes.size() <= file.data() + file.size()));
    if (depth > 0) walk_plan(agent::plan::Message(bytes), file, depth - 1);
  }
}

}  // namespace

// Changed bytes seldom get past a checksum, so the input is also tried with a right one.
void fuzz_plan(Bytes input) {
  const std::string given(input.begin(), input.end());
  const uint64_t checksum = hash_bytes(given.data(), given.size());
  const std::string whole =
      given + '\x79' + std::string(reinterpret_cast<const char*>(&checksum), sizeof checksum);
  for (const std::string& text : {given, whole}) {
    const std::vector<char> exact(text.begin(), text.end());  // with no byte to spare after it
    const std::string_view file(exact.data(), exact.size());
    const agent::plan::Choice choice = agent::plan::choose_process(file, "1 2 3 4 executed", "starts_cold");
    walk_plan(choice.process, file, 3);
  }
}

}  // namespace coldtrace::fuzz
