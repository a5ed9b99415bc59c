#include "collector/import/import.h"
#include "tests/fuzz/fuzz.h"

namespace coldtrace::fuzz {

void fuzz_trace(Bytes input) { report_on(batches_in(ScratchFile(input))); }

void fuzz_import(Bytes input) {
  // SQLite follows links, so it cannot open a file in memory by its name.
  const std::string path = "fuzz-input." + std::to_string(getpid());
  FILE* file = std::fopen(path.c_str(), "w");
  EXPECT(file != nullptr && std::fwrite(input.data(), 1, input.size(), file) == input.size());
  std::fclose(file);
  std::vector<Batch> batches;
  try {
    if (foreign::may_be_trace(path))
      foreign::read(path, {[&](Batch batch) { batches.push_back(std::move(batch)); }, [](auto, auto) {}});
  } catch (const std::runtime_error& refusal) {
    EXPECT(std::string_view(refusal.what()).starts_with(path));
  }
  unlink(path.c_str());
  report_on(batches);
}

}  // namespace coldtrace::fuzz
