#include "collector/ingest/site_finder.h"

#include <algorithm>
#include <filesystem>
#include <initializer_list>

namespace coldtrace {
namespace {

using Texts = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Texts prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
}

bool contains_any(std::string_view text, Texts parts) {
  return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != std::string_view::npos; });
}

std::string base_name(const std::string& path) { return std::filesystem::path(path).filename(); }

bool is_foreign_binary(const std::string& path) {
  return path.empty() || contains_any(path, {"/site-packages/", "/dist-packages/", "/lib-dynload/"}) ||
         starts_with_any(base_name(path), {"libcoldtrace.", "libcuda.", "libcupti", "libc."});
}

bool is_runtime(const std::string& path) { return base_name(path).starts_with("libcudart"); }

// "cudaMemcpy" for the symbol "cudaMemcpy_ptds"; empty for what is no runtime call.
std::string runtime_call_in(std::string_view symbol) {
  if (symbol.starts_with("__")) symbol.remove_prefix(2);
  if (symbol.size() < 5 || !symbol.starts_with("cuda") ||
      std::isupper(static_cast<unsigned char>(symbol[4])) == 0 || contains_any(symbol, {"(", " "})) {
    return {};
  }
  return std::string(symbol.substr(0, symbol.find('_')));
}

bool is_kernel_stub(const Site& place) { return contains_any(place.function, {"__device_stub_"}); }

bool is_foreign_place(const Site& place) {
  if (place.line == 0) {  // All we have is a symbol.
    return place.function.empty() || starts_with_any(place.function, {"cuda", "libcudart", "_"}) ||
           contains_any(place.function.substr(0, place.function.find('(')),
                        {"thrust::", "cub::", "std::", " cudaLaunch"});
  }
  return place.file.starts_with("/usr/include/") || starts_with_any(place.function, {"__cuda"}) ||
         contains_any(place.file, {"/include/c++/", "/include/crt/", "/include/cuda", "/include/cccl/",
                                   "/include/thrust/", "/include/cub/", ".cudafe1."});
}

}  // namespace

const std::vector<Site>& SiteFinder::places(const StackFrame& frame) {
  const auto [entry, is_new] = places_.try_emplace({frame.binary, frame.return_address});
  if (is_new) {
    const DebugInfo& binary = binaries_.try_emplace(frame.binary, frame.binary).first->second;
    const uint64_t call = frame.return_address - 1;
    entry->second = binary.places(call);
    // Without lines, only the program itself can be taken for the user's own code.
    if (entry->second.empty() && (frame.in_program || is_runtime(frame.binary))) {
      const std::string symbol = binary.symbol(call);
      entry->second.push_back({symbol, frame.binary, 0});
    }
  }
  return entry->second;
}

std::optional<Site> SiteFinder::find(const std::vector<StackFrame>& stack) {
  bool called_stub = false;
  std::string runtime_call;
  for (const StackFrame& frame : stack) {
    // Beyond this lies the interpreter, whose C lines would point the user nowhere.
    if (starts_with_any(base_name(frame.binary), {"python", "libpython"})) break;
    if (is_foreign_binary(frame.binary) && !is_runtime(frame.binary)) continue;
    for (Site place : places(frame)) {
      if (runtime_call.empty() && place.line == 0) runtime_call = runtime_call_in(place.function);
      if (is_runtime(frame.binary)) continue;
      place.runtime_call = runtime_call;
      // nvcc gives each kernel a host function of the same name, which only calls the stub.
      const bool is_kernel_shell = called_stub && place.line != 0;
      called_stub = is_kernel_stub(place);
      if (!called_stub && !is_kernel_shell && !is_foreign_place(place)) return place;
    }
  }
  return runtime_call.empty() ? std::nullopt : std::optional(Site{.runtime_call = runtime_call});
}

}  // namespace coldtrace
