#include "agent/cupti/library.h"

#include <dlfcn.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "agent/driver.h"
#include "agent/recorder/definitions.h"
#include "agent/wrap/loader.h"

namespace coldtrace::agent::cupti {
namespace {

void* open_library(const char* path) { return real_dlopen(path, RTLD_LAZY | RTLD_LOCAL); }

void* open_in(const char* root, const char* folder, int major) {
  if (root == nullptr) return nullptr;
  Path path{};
  const int length = snprintf(path.data(), path.size(), "%s%slibcupti.so.%d", root, folder, major);
  return static_cast<size_t>(length) < path.size() ? open_library(path.data()) : nullptr;
}

void* open_major(int major) {
  // What the program ships comes first: beside its runtime, or among its pip packages.
  Path runtime = find_loaded("/libcudart.so");
  if (char* slash = std::strrchr(runtime.data(), '/')) {
    *slash = '\0';
    if (void* handle = open_in(runtime.data(), "/", major)) return handle;
  }
  constexpr std::string_view kPackages = "-packages/";
  Path packages = find_loaded(kPackages.data());
  if (char* end = std::strstr(packages.data(), kPackages.data())) {
    end[kPackages.size()] = '\0';
    for (const char* folder : {"nvidia/cu13/lib/", "nvidia/cuda_cupti/lib/"}) {
      if (void* handle = open_in(packages.data(), folder, major)) return handle;
    }
  }
  if (void* handle = open_in("", "", major)) return handle;
  const std::array<const char*, 4> toolkits = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda",
                                               "/opt/cuda"};
  for (const char* toolkit : toolkits) {
    for (const char* folder : {"/lib64/", "/extras/CUPTI/lib64/"}) {
      if (void* handle = open_in(toolkit, folder, major)) return handle;
    }
  }
  return nullptr;
}

void* open_best() {
  // Two copies in one process collide, so the program's own comes first.
  if (const Path mapped = find_loaded("/libcupti"); mapped[0] != '\0') {
    library.is_programs_own = true;
    return open_library(mapped.data());
  }
  if (const char* chosen = getenv("COLDTRACE_CUPTI"); chosen != nullptr && chosen[0] != '\0') {
    return open_library(chosen);
  }
  int driver_version = 0;
  if (driver.version != nullptr) driver.version(&driver_version);
  const bool driver_predates_13 = driver_version != 0 && driver_version < 13000;
  void* handle = driver_predates_13 ? nullptr : open_major(13);
  return handle != nullptr ? handle : open_major(12);
}

}  // namespace

std::optional<Reason> load_library() {
  void* handle = library.handle != nullptr ? library.handle : open_best();
  if (handle == nullptr) return reason("cupti-not-found");
  library.handle = handle;
  bool whole = true;
  const auto find = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(real_dlsym(handle, name));
    whole = whole && function != nullptr;
  };
  find(library.subscribe, "cuptiSubscribe");
  find(library.unsubscribe, "cuptiUnsubscribe");
  find(library.finalize, "cuptiFinalize");
  find(library.disable_activity, "cuptiActivityDisable");
  find(library.get_attribute, "cuptiActivityGetAttribute");
  find(library.enable_callback, "cuptiEnableCallback");
  find(library.callback_name, "cuptiGetCallbackName");
  find(library.result_string, "cuptiGetResultString");
  find(library.timestamp, "cuptiGetTimestamp");
  find(library.set_thread_id_type, "cuptiSetThreadIdType");
  find(library.set_attribute, "cuptiActivitySetAttribute");
  find(library.register_buffers, "cuptiActivityRegisterCallbacks");
  find(library.enable_activity, "cuptiActivityEnable");
  find(library.next_record, "cuptiActivityGetNextRecord");
  find(library.dropped_records, "cuptiActivityGetNumDroppedRecords");
  find(library.flush_all, "cuptiActivityFlushAll");
  decltype(&cuptiGetVersion) get_version = nullptr;
  find(get_version, "cuptiGetVersion");

  uint32_t version = 0;
  if (whole) get_version(&version);
  library.traits = traits_of(version);
  if (library.traits.why_unusable) return advise_other_copy(*library.traits.why_unusable);
  std::array<char, 16> text{};
  snprintf(text.data(), text.size(), "%u", version);
  define_fact("cupti", text.data());
  return std::nullopt;
}

Reason advise_other_copy(Reason problem) {
  problem.has_own_cupti = library.is_programs_own;
  return problem;
}

std::optional<Reason> known_hang() {
  int version = 0;
  int count = 0;
  if (driver.version == nullptr || driver.device_count == nullptr || driver.device_attribute == nullptr ||
      driver.version(&version) != kSuccess || driver.device_count(&count) != kSuccess)
    return std::nullopt;
  for (int device = 0; device < count; ++device) {
    int uses_mps = 0;
    int major = 0;
    driver.device_attribute(&uses_mps, CU_DEVICE_ATTRIBUTE_MPS_ENABLED, device);
    driver.device_attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    if (uses_mps != 0 && (major < kFirstGpuSafeUnderMps || version < kFirstDriverSafeUnderMps))
      return reason("cupti-unsafe-under-mps");
  }
  return std::nullopt;
}

}  // namespace coldtrace::agent::cupti
