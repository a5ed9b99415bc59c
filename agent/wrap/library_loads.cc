#include "agent/wrap/library_loads.h"

#include <dlfcn.h>
#include <link.h>

#include <utility>

#include "agent/clock.h"
#include "agent/paths.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/region.h"
#include "agent/recorder/this_thread.h"
#include "agent/wrap/loader.h"
#include "common/hash.h"

namespace coldtrace::agent {
namespace {

constexpr uint64_t kShortestLoad = 200 * kMicrosecond;

// A library's constructors may open others.
struct Opening {
  uint64_t name_hash;
  uint64_t start;
  uint64_t loaded_before;
};
thread_local std::array<Opening, 4> openings;
thread_local uint8_t latest = 0;

uint64_t hash_of(std::string_view name) { return hash_bytes(name.data(), name.size()); }

}  // namespace

void note_dlopen(const char* path) {
  if (!recording()) return;
  const uint64_t hash = hash_of(base_name(path));
  for (Opening& opening : openings) {
    if (opening.name_hash == hash) opening = {};
  }
  openings[++latest % openings.size()] = {hash, now(), binaries_ever_loaded()};
}

void note_dlsym(void* handle) {
  if (!recording() || handle == RTLD_DEFAULT || handle == RTLD_NEXT) return;
  const std::string_view name = base_name(static_cast<const link_map*>(handle)->l_name);
  const uint64_t hash = hash_of(name);
  for (Opening& opening : openings) {
    if (opening.name_hash != hash || opening.start == 0) continue;
    const auto [name_hash, start, loaded_before] = std::exchange(opening, {});
    const uint64_t end = now();
    // A thread that makes no GPU calls has no stalls, and need not use up a ring.
    if (const SeasonedThread thread;
        thread && end - start >= kShortestLoad && binaries_ever_loaded() != loaded_before)
      thread->record_span(ring::SpanKind::LibraryLoad, start, end, thread->thread(), define_name(name));
  }
}

}  // namespace coldtrace::agent
