// Takes the program's NVTX calls. Each binary has its own copy of NVTX, which at its first call loads
// the library named by NVTX_INJECTION64_PATH and has it fill in tables of functions.
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "agent/nvtx/nccl.h"
#include "agent/nvtx/payload_extension.h"
#include "agent/nvtx/pushed_ranges.h"
#include "agent/nvtx/ranges.h"
#include "agent/nvtx/started_ranges.h"
#include "agent/process_guards.h"
#include "agent/wrap/loader.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): glibc has it from 2.32 on.
extern "C" __attribute__((weak)) char __libc_single_threaded;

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
char nccl_domain;

using Event = nvtxEventAttributes_t;

bool is_nccl(nvtxDomainHandle_t domain) { return static_cast<void*>(domain) == &nccl_domain; }

bool is_recorded(nvtxDomainHandle_t domain) {
  return static_cast<void*>(domain) != &ignored_domain && !is_nccl(domain);
}

bool is_whole(const Event* event) {
  return event != nullptr && event->size >= offsetof(Event, message) + sizeof event->message;
}

// Reads a message in any of NVTX's forms. The annotation's text lasts as long as this and the call do.
class Message {
 public:
  template <typename Form>
  Message(const Form* form, Use use) : use_(use) {
    if (form != nullptr) read(form);
  }
  Message(const Message&) = delete;
  Message& operator=(const Message&) = delete;

  const Annotation& annotation() const { return annotation_; }

 private:
  void read(const char* text) {
    if (text == nullptr) return;
    const std::string_view name(text, strnlen(text, ring::kLongestAnnotation));
    const Labelled labelled = label_for(name, use_);
    annotation_.label = labelled.label;
    if (labelled.is_pattern) annotation_.text = name;
  }

  void read(const wchar_t* text) {
    size_t size = 0;
    for (; text != nullptr && text[size] != 0 && size + 1 < narrow_.size(); ++size)
      narrow_[size] = text[size] < 0x80 ? static_cast<char>(text[size]) : '?';
    narrow_[size] = 0;
    read(narrow_.data());
  }

  void read(const Event* event) {
    if (!is_whole(event)) return;
    if (event->messageType == NVTX_MESSAGE_TYPE_ASCII) read(event->message.ascii);
    if (event->messageType == NVTX_MESSAGE_TYPE_UNICODE) read(event->message.unicode);
    if (event->messageType == NVTX_MESSAGE_TYPE_REGISTERED)
      annotation_.label = reinterpret_cast<uintptr_t>(event->message.registered) % kLabels;
    if (const std::optional<uint64_t> id = integer_payload(*event)) {
      annotation_.flags = kHasId;
      annotation_.id = *id;
    }
  }

  // Any other payload may be the program's data, such as a loss or a struct.
  static std::optional<uint64_t> integer_payload(const Event& event) {
    switch (event.payloadType) {
      case NVTX_PAYLOAD_TYPE_UNSIGNED_INT64:
      case NVTX_PAYLOAD_TYPE_INT64:
        return event.payload.ullValue;
      case NVTX_PAYLOAD_TYPE_UNSIGNED_INT32:
        return event.payload.uiValue;
      case NVTX_PAYLOAD_TYPE_INT32:
        return static_cast<uint64_t>(int64_t{event.payload.iValue});
      default:
        return std::nullopt;
    }
  }

  Use use_;
  Annotation annotation_;
  std::array<char, ring::kLongestAnnotation + 1> narrow_;
};

template <typename Form>
void on_mark(const Form* form) {
  mark(Message(form, Use::Mark).annotation());
}

template <typename Form>
nvtxRangeId_t on_start(const Form* form) {
  return start(Message(form, Use::Range).annotation());
}

// These two answer as NVTX does with no tool.
template <typename Form>
int on_push(const Form* form) {
  push(Message(form, Use::Range).annotation());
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

nccl::Payload first_payload(const extension::PayloadData* payloads, size_t count) {
  if (payloads == nullptr || count == 0 || payloads->bytes == nullptr) return {};
  return {payloads->bytes, payloads->size};
}

int on_domain_push(nvtxDomainHandle_t domain, const Event* event) {
  if (!is_nccl(domain)) return in_domain<on_push<Event>>(domain, event);
  nccl::Function function = 0;
  nccl::Payload payload;
  if (is_whole(event) && event->messageType == NVTX_MESSAGE_TYPE_REGISTERED) {
    function = reinterpret_cast<uintptr_t>(event->message.registered);
    if (event->payloadType == extension::kPayloadType) {
      payload = first_payload(reinterpret_cast<const extension::PayloadData*>(event->payload.ullValue),
                              event->reserved0);
    }
  }
  nccl::push(function, payload);
  return NVTX_NO_PUSH_POP_TRACKING;
}

int on_pop_with_payload(nvtxDomainHandle_t domain, const extension::PayloadData* payloads, size_t count) {
  if (!is_nccl(domain)) return in_domain<on_pop>(domain);
  nccl::pop(first_payload(payloads, count));
  return NVTX_NO_PUSH_POP_TRACKING;
}

int on_domain_pop(nvtxDomainHandle_t domain) { return on_pop_with_payload(domain, nullptr, 0); }

// Such a range's name is in its payload, so it is only counted, to match its pop.
int on_push_with_payload(nvtxDomainHandle_t domain, const extension::PayloadData* /*payloads*/,
                         size_t /*count*/) {
  return on_domain_push(domain, nullptr);
}

void on_end_with_payload(nvtxDomainHandle_t domain, nvtxRangeId_t range,
                         const extension::PayloadData* /*payloads*/, size_t /*count*/) {
  in_domain<end>(domain, range);
}

template <typename Letter>
nvtxStringHandle_t on_register(nvtxDomainHandle_t domain, const Letter* text) {
  uintptr_t handle = is_recorded(domain) ? Message(text, Use::Range).annotation().label : 0;
  if constexpr (std::is_same_v<Letter, char>) {
    if (is_nccl(domain) && text != nullptr) handle = nccl::function_named(text);
  }
  return reinterpret_cast<nvtxStringHandle_t>(handle);
}

void* on_domain(const char* name) {
  const std::string_view text = name != nullptr ? name : "";
  if (text == kRefusedDomain) return nullptr;
  if (text == "NCCL") return &nccl_domain;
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
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, on_domain_push);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, on_domain_pop);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, on_register<char>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, on_register<wchar_t>);
}

// NCCL ends some ranges through this extension. Without it, those pops would never arrive.
void fill_extension(const extension::Module& module) {
  if (module.id != extension::kPayloadModule || module.compatibility < extension::kOldestVersion ||
      module.compatibility > extension::kNewestVersion || module.segment_count == 0 ||
      module.segments->slot_count <= extension::kEndSlot)
    return;
  intptr_t* slots = module.segments->slots;
  slots[extension::kPushSlot] = reinterpret_cast<intptr_t>(on_push_with_payload);
  slots[extension::kPopSlot] = reinterpret_cast<intptr_t>(on_pop_with_payload);
  slots[extension::kEndSlot] = reinterpret_cast<intptr_t>(on_end_with_payload);
}

bool is_single_threaded() {
  if (&__libc_single_threaded != nullptr) return __libc_single_threaded != 0;
  // That folder has a link for each thread, and two of its own.
  const KeepErrno keep;
  struct stat tasks {};
  return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3;
}

// Now, because a range may open before CUDA starts. Loaded late, we go without: setenv is not safe
// once there are threads.
// Another tool's setting stands. Shells have a setenv of their own, which is not ready yet.
__attribute__((constructor)) void offer_ourselves() {
  if (!is_single_threaded()) return;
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
  // An empty path makes NVTX look in the program itself, where it finds a preloaded agent too.
  const char* path = getenv("NVTX_INJECTION64_PATH");
  if (callbacks == nullptr || (path != nullptr && *path == '\0')) return 0;
  coldtrace::agent::nvtx::fill_tables(*callbacks);
  return 1;
}

// NOLINTNEXTLINE(readability-identifier-naming): likewise. NVTX disables the slots that are left empty.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtxExtension(
    const coldtrace::agent::nvtx::extension::Module* module) {
  coldtrace::agent::nvtx::fill_extension(*module);
  return 1;
}
