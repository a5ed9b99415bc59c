#include <map>
#include <string_view>

#include "tests/fuzz/fuzz.h"

namespace {

using namespace coldtrace::fuzz;

void (*target)(Bytes) = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's.
extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const std::map<std::string_view, void (*)(Bytes)> targets = {
      {"trace", fuzz_trace}, {"rings", fuzz_rings},   {"socket", fuzz_socket},
      {"json", fuzz_import}, {"sqlite", fuzz_import}, {"plan", fuzz_plan},
  };
  const char* name = std::getenv("COLDTRACE_FUZZ_TARGET");
  if (name == nullptr || !targets.contains(name)) {
    std::fputs("set COLDTRACE_FUZZ_TARGET to trace, rings, socket, json, sqlite or plan\n", stderr);
    std::exit(2);
  }
  target = targets.at(name);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  target({data, size});
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  const size_t changed = target == fuzz_trace && seed % 4 != 0 ? mutate_trace({data, most}, size, seed) : 0;
  return changed != 0 ? changed : LLVMFuzzerMutate(data, size, most);
}
}
// NOLINTEND(readability-identifier-naming)
