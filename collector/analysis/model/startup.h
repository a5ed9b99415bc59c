// Where the time went, from a process's exec to the end of its warm-up.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "collector/events/events.h"

namespace coldtrace {

enum class StartPart : uint8_t {
  Interpreter,
  Imports,
  Read,
  Upload,
  CudaInit,
  CodeLoad,
  Compile,
  Autotune,
  GraphCapture,
  Peers,
  Host,
  Gpu,
  Tracer,
  Unknown
};
inline constexpr auto kStartPartNames = std::to_array<std::string_view>(
    {"interpreter", "imports", "read", "upload", "cuda-init", "code-load", "compile", "autotune",
     "graph-capture", "peers", "host", "gpu", "tracer", "unknown"});

enum class CacheUse : uint8_t { Unknown, Hit, Miss };

struct Startup {
  static constexpr Nanos kBins = 128;

  // One package, library or compiler.
  struct Item {
    std::string name;
    bool is_jit = false;  // the driver's compiling of that library's PTX
    Nanos time = 0;
    Nanos uncached = 0;  // what was seen to go into work that a cache would have saved
    CacheUse cache = CacheUse::Unknown;
  };
  struct Part {
    Nanos time = 0;
    uint64_t bytes = 0;
    std::vector<Item> items;  // the largest first; time with no name is in none
    std::vector<float> when;  // its time in each of kBins equal parts of the start-up; empty if it has none

    Nanos uncached() const {
      Nanos sum = 0;
      for (const Item& item : items) sum += item.uncached;
      return sum;
    }
  };

  Nanos began_at = 0;
  std::array<Part, kStartPartNames.size()> parts;  // They sum to WallTime::startup.
  Nanos first_step = 0;    // until its end; with no steps, until that of the last work
  Nanos later_stalls = 0;  // the initialisation after that
  Nanos before_first_call = 0;
  bool was_watched = false;  // from outside, so that the time before the first call has parts

  const Part& operator[](StartPart part) const { return parts[static_cast<size_t>(part)]; }
};

}  // namespace coldtrace
