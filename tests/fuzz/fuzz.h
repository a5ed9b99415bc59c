// libFuzzer targets for all that reads what it cannot trust. One binary holds them, and
// COLDTRACE_FUZZ_TARGET picks one.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <span>

#include "collector/events/batch.h"
#include "collector/host/descriptor.h"

#define EXPECT(condition)                                                          \
  do {                                                                             \
    if (!(condition)) {                                                            \
      std::fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
      std::abort();                                                                \
    }                                                                              \
  } while (false)

namespace coldtrace::fuzz {

using Bytes = std::span<const uint8_t>;

void fuzz_trace(Bytes input);
void fuzz_rings(Bytes input);
void fuzz_socket(Bytes input);
void fuzz_import(Bytes input);
void fuzz_plan(Bytes input);

// Changes a trace's events and writes it again, since changed bytes seldom get past a checksum.
// Returns the new size, or 0 if it does not fit.
size_t mutate_trace(std::span<uint8_t> room, size_t size, unsigned seed);

class ScratchFile {
 public:
  explicit ScratchFile(Bytes content = {});
  const std::string& path() const { return path_; }
  int descriptor() const { return file_.get(); }

 private:
  Descriptor file_;
  std::string path_;
};

std::vector<Batch> batches_in(const ScratchFile& file);
// Returns the number of events.
size_t write_trace(const ScratchFile& file, const std::vector<Batch>& batches);

// Takes them through analysis, to every form of report.
void report_on(const std::vector<Batch>& batches);

}  // namespace coldtrace::fuzz
