// Fixes for allocations, copies and other calls that hold their thread.
#include "collector/analysis/stats/quantiles.h"
#include "collector/report/advice/advisor.h"
#include "collector/report/wording.h"

namespace coldtrace::advice {
namespace {

bool names_any(std::string_view api, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [api](std::string_view word) { return api.find(word) != api.npos; });
}

// What a copy of pinned memory still takes. Hopper and later GPUs have PCIe 5, and most others PCIe 4.
Nanos transfer_time(const Subject& given, uint64_t bytes) {
  constexpr int kHopper = 9;
  constexpr uint64_t kPcie4 = 25;  // bytes a nanosecond
  const Device* device = device_of(given.finding, given.process);
  return static_cast<Nanos>(bytes / (device != nullptr && device->major >= kHopper ? 2 * kPcie4 : kPcie4));
}

std::string wait_for_copy(const Subject& given) {
  return std::string(given.speaks("OpenCL") ? "Wait on the command's event"
                                            : "Synchronise the copy's stream") +
         " before the host reads, rewrites or frees the buffer.";
}

// A copy that the host no longer waits for hides only as much as the host has to do meanwhile.
Nanos time_to_hide(const Subject& given) {
  if (!given.process.steps) return 0;
  const Budget& budget = given.process.steps->budget;
  return std::min(given.cost(), budget[static_cast<size_t>(Category::Host)] +
                                    budget[static_cast<size_t>(Category::Launch)]);
}

Fix keep_on_device(const Subject& given, Nanos saving) {
  return {"keep-on-device", saving, {{"how", given.phrase(&Dialect::keep_on_device)}}};
}

}  // namespace

// A trace holds no buffer's contents, so it cannot tell.
Fix upload_once(const Subject& given) {
  return keep_on_device(given, given.cost())
      .only("if that data is uploaded, and is the same each time, as weights are");
}

Fix for_allocation(const Subject& given, bool frees_memory) {
  const std::string& api = given.finding.api;
  const bool on_host = names_any(api, {"Host"});
  if (given.finding.count == 1 && !frees_memory)
    return {"load-early", given.cost(), {{"how", "allocate that memory"}}};
  if (given.speaks("Thrust") && !on_host) return {"thrust-allocator", given.cost()};
  if (given.speaks("CUDA") && names_any(api, {"Async"})) return {"keep-pool-memory", given.cost()};
  // A caching allocator frees nothing unless it is told to, or leaves the caching to the driver's pool.
  if (!given.dialect.empties_cache.empty() && !on_host && !names_any(api, {"Async"})) {
    return frees_memory ? Fix("keep-allocator-cache", given.cost(),
                              {{"call", std::string(given.dialect.empties_cache)}})
                        : Fix("largest-input-first", given.cost());
  }
  return {"reuse-memory", given.cost(), {{"how", given.phrase(&Dialect::reuse_memory)}}};
}

Fixes for_out_of_memory(const Subject& given) {
  const std::string settings = given.fact("PYTORCH_CUDA_ALLOC_CONF") + given.fact("PYTORCH_ALLOC_CONF");
  Fixes fixes;
  if (given.speaks("PyTorch") && !names_any(settings, {"expandable_segments:True"}))
    fixes.emplace_back("expandable-segments", given.cost());
  fixes.emplace_back("lower-peak-memory", given.cost());
  return fixes;
}

Fix for_pageable_copy(const Subject& given, uint64_t bytes) {
  // JAX has no way to pin an array.
  if (given.speaks("JAX")) return upload_once(given);
  return {"pin-host-memory",
          bytes != 0 ? std::optional(given.cost() - transfer_time(given, bytes)) : std::nullopt,
          {{"how", given.phrase(&Dialect::pin_memory)}, {"wait", wait_for_copy(given)}}};
}

Fix for_checkpoint(const Subject& given, const ReadBack& read_back) {
  const std::string_view own = given.dialect.save_in_background;
  return {"save-in-background",
          given.cost() - transfer_time(given, read_back.bytes * given.finding.count),
          {{"how", std::string(own.empty() ? "copy into pinned buffers that are kept, wait for the copies, "
                                             "and leave the rest to another thread"
                                           : own)}}};
}

// A copy, a launch or a wait has an effect at its place in the program, and cannot be moved to start-up.
Fix for_call(const Subject& given, const std::string& api) {
  const Fix::Parameters call = {{"call", api.empty() ? "that function" : api}};
  const bool releases = names_any(api, {"Free", "Destroy", "Release", "Unload", "Unregister", "Unmap"});
  if (!releases && !names_any(api, {"Alloc", "Malloc", "Create", "Load", "Register", "Instantiate"}))
    return {"call-less-often", given.cost(), call};
  return {"reuse-resource",
          given.cost(),
          {{"call", api},
           {"how", releases ? "keep and reuse what it releases"
                            : "make that call once at start-up, and reuse what it gives"}}};
}

Fixes for_hidden_sync(const Subject& given, const HiddenSync& detail) {
  const Cause cause = given.finding.leading_cause();
  if (cause == Cause::Allocation) return {for_allocation(given, detail.frees_memory)};
  if (detail.kind == CallKind::Query) return {for_call(given, call_name(given.finding))};
  Fixes fixes;
  if (detail.is_round_trip && !given.speaks("JAX")) {
    fixes.push_back(keep_on_device(given, given.cost() + detail.preparing)
                        .only("if the data that each step fetches is what the next one uploads"));
  }
  fixes.push_back(cause == Cause::PageableCopy
                      ? for_pageable_copy(given, detail.copied)
                      : Fix("make-async", time_to_hide(given),
                            {{"how", given.phrase(&Dialect::make_async)}, {"wait", wait_for_copy(given)}}));
  return fixes;
}

}  // namespace coldtrace::advice
