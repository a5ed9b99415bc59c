// Takes the program's NVTX calls. Each binary has its own copy of NVTX, which at its first call loads
// the library named by NVTX_INJECTION64_PATH and has it fill in tables of functions.
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/single_threaded.h>

#include <algorithm>
#include <cstring>

#include "agent/nvtx/ranges.h"
#include "agent/wrap/loader.h"

namespace coldtrace::agent::nvtx {
namespace {

// Libraries annotate their every call. Those are not the program's phases, and would cost it time.
constexpr auto kLibraryDomains =
    std::to_array<std::string_view>({"CCCL", "NCCL", "NVSHMEM", "TensorRT", "cuBLAS", "cuDNN", "cuFFT",
                                     "cuRAND", "cuSOLVER", "cuSPARSE", "cuFile"});
// XLA builds annotations for everything once it is given a domain.
constexpr std::string_view kRefusedDomain = "TSL";

char recorded_domain;
char ignored_domain;

bool is_recorded(nvtxDomainHandle_t domain) { return static_cast<void*>(domain) != &ignored_domain; }

Label label_of(const char* text, Use use) { return text != nullptr ? label_for(text, use) : 0; }

Label label_of(const wchar_t* text, Use use) {
  std::array<char, 128> narrow{};
  for (size_t index = 0; text != nullptr && text[index] != 0 && index + 1 < narrow.size(); ++index)
    narrow[index] = text[index] < 0x80 ? static_cast<char>(text[index]) : '?';
  return label_of(narrow.data(), use);
}

Label label_of(const nvtxEventAttributes_t* event, Use use) {
  if (event == nullptr || event->size < offsetof(nvtxEventAttributes_t, message) + sizeof event->message)
    return 0;
  switch (event->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII:
      return label_of(event->message.ascii, use);
    case NVTX_MESSAGE_TYPE_UNICODE:
      return label_of(event->message.unicode, use);
    case NVTX_MESSAGE_TYPE_REGISTERED:
      return static_cast<Label>(reinterpret_cast<uintptr_t>(event->message.registered));
    default:
      return 0;
  }
}

template <typename Message>
void on_mark(const Message* message) {
  mark(label_of(message, Use::Mark));
}

template <typename Message>
nvtxRangeId_t on_start(const Message* message) {
  return start(label_of(message, Use::Range));
}

// These two answer as NVTX does with no tool.
template <typename Message>
int on_push(const Message* message) {
  push(label_of(message, Use::Range));
  return NVTX_NO_PUSH_POP_TRACKING;
}

int on_pop() {
  pop();
  return NVTX_NO_PUSH_POP_TRACKING;
}

template <auto Handler, typename... Arguments>
auto in_domain(nvtxDomainHandle_t domain, Arguments... arguments) {
  using Result = decltype(Handler(arguments...));
  return is_recorded(domain) ? Handler(arguments...) : Result();
}

template <typename Letter>
nvtxStringHandle_t on_register(nvtxDomainHandle_t domain, const Letter* text) {
  return reinterpret_cast<nvtxStringHandle_t>(
      uintptr_t{is_recorded(domain) ? label_of(text, Use::Range) : 0});
}

void* on_domain(const char* name) {
  const std::string_view text = name != nullptr ? name : "";
  if (text == kRefusedDomain) return nullptr;
  const bool ignored =
      std::ranges::any_of(kLibraryDomains, [text](auto library) { return text.starts_with(library); });
  return ignored ? &ignored_domain : &recorded_domain;
}

class Table {
 public:
  Table(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &slots_, &size_) == 0) size_ = 0;
  }

  template <typename Function>
  void set(unsigned id, Function* function) {
    if (id < size_ && slots_[id] != nullptr) std::memcpy(slots_[id], &function, sizeof function);
  }

 private:
  NvtxFunctionTable slots_ = nullptr;
  unsigned size_ = 0;
};

void fill_tables(const NvtxExportTableCallbacks& callbacks) {
  using Event = nvtxEventAttributes_t;
  Table plain(callbacks, NVTX_CB_MODULE_CORE);
  plain.set(NVTX_CBID_CORE_MarkEx, on_mark<Event>);
  plain.set(NVTX_CBID_CORE_MarkA, on_mark<char>);
  plain.set(NVTX_CBID_CORE_MarkW, on_mark<wchar_t>);
  plain.set(NVTX_CBID_CORE_RangeStartEx, on_start<Event>);
  plain.set(NVTX_CBID_CORE_RangeStartA, on_start<char>);
  plain.set(NVTX_CBID_CORE_RangeStartW, on_start<wchar_t>);
  plain.set(NVTX_CBID_CORE_RangeEnd, end);
  plain.set(NVTX_CBID_CORE_RangePushEx, on_push<Event>);
  plain.set(NVTX_CBID_CORE_RangePushA, on_push<char>);
  plain.set(NVTX_CBID_CORE_RangePushW, on_push<wchar_t>);
  plain.set(NVTX_CBID_CORE_RangePop, on_pop);

  Table domains(callbacks, NVTX_CB_MODULE_CORE2);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, on_domain);
  domains.set(NVTX_CBID_CORE2_DomainMarkEx, in_domain<on_mark<Event>, const Event*>);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, in_domain<on_start<Event>, const Event*>);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, in_domain<end, uint64_t>);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, in_domain<on_push<Event>, const Event*>);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, in_domain<on_pop>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, on_register<char>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, on_register<wchar_t>);
}

// Now, because a range may open before CUDA starts. Loaded late, we go without: setenv is not safe
// once there are threads.
// Another tool's setting stands. Shells have a setenv of their own, which is not ready yet.
__attribute__((constructor)) void offer_ourselves() {
  if (__libc_single_threaded == 0) return;
  Dl_info self{};
  auto* set = reinterpret_cast<int (*)(const char*, const char*, int)>(real_dlsym(RTLD_NEXT, "setenv"));
  if (set != nullptr && dladdr(&recorded_domain, &self) != 0) set("NVTX_INJECTION64_PATH", self.dli_fname, 0);
}

}  // namespace
}  // namespace coldtrace::agent::nvtx

// NOLINTNEXTLINE(readability-identifier-naming): the name is NVTX's.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t find) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(find(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;
  coldtrace::agent::nvtx::fill_tables(*callbacks);
  return 1;
}
