// The fixes for a start-up that need no change of code, and change no result. `coldtrace fix` measures these.
#pragma once

#include "collector/analysis/model/report.h"
#include "collector/frameworks/framework.h"

namespace coldtrace {

struct StartFix {
  enum class Kind : uint8_t {
    Bytecode,
    CompilerCache,
    JitCache,
    Plan,
    LazyLoading,
    EagerLoading,
    ExpandableSegments
  };

  Kind kind;
  std::string id;
  std::string text;
  Nanos expected = 0;
  std::vector<const CompilerCache*> caches;  // of a compiler

  bool is_cache() const { return kind <= Kind::JitCache; }
};

// What a plan could do of a first call's work, but for compiling PTX.
Nanos plannable_time(const Finding& finding);

// The most that there can be.
size_t max_start_fixes();

// In the order in which to apply them. Each one's gain is what it adds to those before it.
std::vector<StartFix> start_fixes(const Report& report, size_t process);
// Those that are expected to gain, and are not only tried. Together they save no more than the start-up.
std::vector<StartFix> likely_start_fixes(const Report& report, size_t process);

}  // namespace coldtrace
