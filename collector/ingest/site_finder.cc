#include "collector/ingest/site_finder.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <initializer_list>

#include "collector/events/base_name.h"

namespace coldtrace {
namespace {

using ring::FrameKind;
using Texts = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Texts prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
}

bool contains_any(std::string_view text, Texts parts) {
  return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != std::string_view::npos; });
}

bool is_native(const StackFrame& frame) { return frame.kind <= FrameKind::Program; }

// What is in every stack, and tells nothing.
bool is_plumbing(const std::string& path) {
  return path.empty() || starts_with_any(base_name(path), {"libcoldtrace.", "libcuda.", "libcudart",
                                                           "libcupti", "libc.", "libpthread", "libstdc++",
                                                           "libffi", "ld-linux", "python", "libpython"});
}

bool is_foreign_binary(const std::string& path) {
  return is_plumbing(path) || contains_any(path, {"/site-packages/", "/dist-packages/", "/lib-dynload/"}) ||
         starts_with_any(base_name(path),
                         {"libcublas",   "libcudnn",    "libcufft",   "libcurand",      "libcusolver",
                          "libcusparse", "libcutensor", "libnccl",    "libnpp",         "libnvinfer",
                          "libnvjpeg",   "libtorch",    "libc10",     "libonnxruntime", "libgomp",
                          "libmpi",      "libopen-",    "libpmix",    "libevent_",      "libuc",
                          "libfabric",   "mca_",        "libnvidia-", "libsycl",        "libur_"});
}

bool is_typed_in(const std::string& path) { return path == "<string>" || path == "<stdin>"; }

// When a whole program is installed as a package, its own frames are those outside the frameworks.
// Code from a string is a framework's own making, unless the program itself is `typed_in`.
bool is_framework_file(const std::string& path, bool typed_in) {
  if (!contains_any(path, {"-packages/"})) return !typed_in || !is_typed_in(path);
  return starts_with_any(from_package_down(path),
                         {"torch/", "triton/", "jax", "cupy", "numpy/", "numba", "cuda/", "tensorflow/"});
}

size_t find_python(std::span<const StackFrame> stack, Site& site) {
  auto frame = std::ranges::find(stack, FrameKind::Python, &StackFrame::kind);
  if (frame == stack.end()) {
    const auto outermost = std::find_if(stack.rbegin(), stack.rend(), [](const StackFrame& other) {
      return other.kind == FrameKind::InstalledPython;
    });
    const bool typed_in = outermost != stack.rend() && is_typed_in(outermost->file);
    frame = std::ranges::find_if(stack, [typed_in](const StackFrame& other) {
      return other.kind == FrameKind::InstalledPython && !is_framework_file(other.file, typed_in);
    });
  }
  if (frame != stack.end()) site = {frame->function, frame->file, frame->line, site.runtime_call};
  return frame - stack.begin();
}

// A loader with no workers runs the program's own dataset, so it lies further out than the program's line.
bool calls_dataset(const StackFrame& frame) {
  return frame.kind == FrameKind::InstalledPython && contains_any(frame.file, {"/torch/utils/data/"});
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

// Empty if it has gone.
std::string version_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return {};
  return std::to_string(status.st_ino) + " " + std::to_string(status.st_ctim.tv_sec) + " " +
         std::to_string(status.st_ctim.tv_nsec);
}

bool is_kernel_stub(const Site& place) { return contains_any(place.function, {"__device_stub_"}); }

bool is_foreign_place(const Site& place) {
  if (place.line == 0) {  // All we have is a symbol.
    return starts_with_any(place.function, {"cuda", "libcudart", "_"}) ||
           contains_any(place.function.substr(0, place.function.find('(')),
                        {"thrust::", "cub::", "std::", " cudaLaunch"});
  }
  return place.file.starts_with("/usr/include/") || starts_with_any(place.function, {"__cuda"}) ||
         contains_any(place.file,
                      {"/include/c++/", "/include/crt/", "/include/cuda", "/include/cccl/",
                       "/include/thrust/", "/include/cub/", "/include/sycl/", "/nvtx3/", ".cudafe1."});
}

}  // namespace

std::string from_package_down(const std::string& path) {
  for (const std::string_view root : {"-packages/", "/python3.", "/torchinductor_"}) {
    const size_t at = path.rfind(root);
    if (at == std::string::npos) continue;
    return root == "/torchinductor_" ? "torchinductor" : path.substr(path.find('/', at + 1) + 1);
  }
  return path;
}

const DebugInfo& SiteFinder::binary_of(const StackFrame& frame) {
  const std::string path = frame.root + frame.file;
  // The root goes with its process.
  const bool has_gone = !frame.root.empty() && access(frame.root.c_str(), F_OK) != 0;
  if (!binaries_.contains(path)) versions_.try_emplace(path, version_of(path));
  return binaries_.try_emplace(path, has_gone ? frame.file : path).first->second;
}

void SiteFinder::forget_replaced_binaries() {
  constexpr size_t kMaxFiles = 512;
  const bool has_too_many = versions_.size() > kMaxFiles;
  std::erase_if(versions_, [&](const auto& entry) {
    const auto& [path, version] = entry;
    if (!has_too_many && version_of(path) == version) return false;
    binaries_.erase(path);
    places_.erase(places_.lower_bound({path, 0}), places_.upper_bound({path, UINT64_MAX}));
    return true;
  });
}

const std::vector<Site>& SiteFinder::places(const StackFrame& frame) {
  const auto [entry, is_new] = places_.try_emplace({frame.root + frame.file, frame.return_address});
  if (is_new) {
    const uint64_t call = frame.return_address - 1;
    entry->second = binary_of(frame).places(call);
    if (entry->second.empty())
      entry->second.push_back(
          {.function = binary_of(frame).symbol(call), .file = frame.file, .offset = call});
  }
  return entry->second;
}

// With no symbols, the static runtime's frames look like the program's. But it is linked after the
// program's own code, and has its entry points far from its start: a long way down is the way out.
size_t SiteFinder::skip_stripped_runtime(std::span<const StackFrame> stack, size_t innermost) {
  constexpr int64_t kLongWayDown = 64 << 10;
  constexpr int64_t kRuntimeSize = 512 << 10;
  const bool shared_runtime =
      std::ranges::any_of(stack, [](const StackFrame& frame) { return is_runtime(frame.file); });
  if (shared_runtime || !binary_of(stack[innermost]).has_section(".nvFatBinSegment")) return innermost;
  const auto above = [&](size_t one, size_t other) {
    return static_cast<int64_t>(stack[one].return_address - stack[other].return_address);
  };
  size_t own = innermost;
  size_t lowest = innermost;
  size_t inner = innermost;
  for (size_t index = innermost + 1; index < stack.size(); ++index) {
    if (stack[index].file != stack[innermost].file) continue;  // such as pthread_once
    if (above(lowest, index) > 0 && above(inner, index) >= kLongWayDown) own = index;
    if (above(lowest, index) > 0) lowest = index;
    inner = index;
    if (std::abs(above(index, innermost)) >= kRuntimeSize) break;
  }
  return own;
}

size_t SiteFinder::find_native(std::span<const StackFrame> stack, bool needs_line, Site& site) {
  bool called_stub = false;
  for (size_t index = 0; index < stack.size() && is_native(stack[index]); ++index) {
    const StackFrame& frame = stack[index];
    // Beyond this lies the interpreter, whose C lines would point the user nowhere.
    if (starts_with_any(base_name(frame.file), {"python", "libpython"})) break;
    if (is_foreign_binary(frame.file) && !is_runtime(frame.file)) continue;
    for (const Site& place : places(frame)) {
      if (site.runtime_call.empty() && place.line == 0) site.runtime_call = runtime_call_in(place.function);
      if (is_runtime(frame.file) || (needs_line && place.line == 0)) continue;
      // nvcc gives each kernel a host function of the same name, which only calls the stub.
      const bool is_kernel_shell = called_stub && place.line != 0;
      called_stub = is_kernel_stub(place);
      // Thrust is all headers, so no library of its own is in the stack.
      if (is_foreign_place(place) && site.via.empty() && contains_any(place.file, {"/thrust/"}))
        site.via = {"thrust/"};
      if (called_stub || is_kernel_shell || is_foreign_place(place)) continue;
      const bool stripped = place.line == 0 && place.function.empty();
      const size_t own = stripped ? skip_stripped_runtime(stack, index) : index;
      Site found = own == index ? place : places(stack[own]).front();
      found.runtime_call = std::move(site.runtime_call);
      found.via = std::move(site.via);
      site = std::move(found);
      return own;
    }
  }
  return stack.size();
}

// PyTorch's waits for other ranks are in the same library as all its operators. Looking up its symbols takes
// time, so that is done only for a thread that is blocked there.
std::string SiteFinder::process_group_function(std::span<const StackFrame> stack) {
  constexpr size_t kMaxDepth = 12;
  if (stack.empty() || !starts_with_any(base_name(stack[0].file), {"libc.", "libpthread"})) return {};
  for (const StackFrame& frame : stack.first(std::min(stack.size(), kMaxDepth))) {
    if (!is_native(frame) || !base_name(frame.file).starts_with("libtorch")) continue;
    const std::string& function = places(frame).front().function;
    if (starts_with_any(function, {"c10d::", "gloo::"}))
      return function.substr(0, function.find_first_of("(<"));
  }
  return {};
}

std::vector<Frame> SiteFinder::frames_of(std::span<const StackFrame> stack) {
  constexpr size_t kLongestName = 400;
  std::vector<Frame> frames;
  for (const StackFrame& frame : stack) {
    if (frame.kind > FrameKind::Python || frame.file.empty()) continue;
    if (!is_native(frame)) {
      frames.push_back({frame.function, frame.file, frame.line, 0, true});
      continue;
    }
    for (const Site& place : places(frame))
      frames.push_back({place.function.substr(0, kLongestName), place.file, place.line, place.offset});
  }
  return frames;
}

Site SiteFinder::find(const std::vector<StackFrame>& stack) {
  constexpr size_t kMaxOpen = 64;
  if (binaries_.size() > kMaxOpen) close_binaries();

  // A source line in any language beats an offset.
  Site site;
  size_t own = find_native(stack, true, site);
  if (own == stack.size()) own = find_python(stack, site);
  if (own == stack.size()) own = find_native(stack, false, site);

  for (size_t index = 0; index < stack.size(); ++index) {
    const StackFrame& frame = stack[index];
    if (frame.kind == FrameKind::Phase) site.phase = frame.file;
    if ((index >= own && !calls_dataset(frame)) || frame.kind > FrameKind::InstalledPython) continue;
    if (is_native(frame) &&
        (is_plumbing(frame.file) || (own < stack.size() && frame.file == stack[own].file)))
      continue;
    std::string step = is_native(frame) ? base_name(frame.file) : from_package_down(frame.file);
    if (std::ranges::find(site.via, step) == site.via.end()) site.via.push_back(std::move(step));
  }
  if (std::string function = process_group_function(stack); !function.empty())
    site.via.insert(
        std::ranges::find_if(site.via, [](const std::string& step) { return step.ends_with(".py"); }),
        std::move(function));
  if (!stack.empty() && stack.back().kind == FrameKind::Whole) site.frames = frames_of(stack);
  return site;
}

}  // namespace coldtrace
