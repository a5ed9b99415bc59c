#include "agent/plan/notes.h"

#include <cstdio>
#include <cstring>

#include "agent/clock.h"
#include "agent/plan/binaries.h"
#include "agent/plan/code_calls.h"
#include "agent/plan/identity.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/region.h"
#include "agent/recorder/this_thread.h"
#include "common/hash.h"
#include "proto/plan_format.h"

namespace coldtrace::agent::plan {
namespace {

// Its place in this table is its id in the trace.
struct NotedCode {
  std::atomic<uintptr_t> image;
  std::atomic<uint64_t> handle;  // the latest
};
std::array<NotedCode, plan_format::kMaxCode> noted_code;
std::array<std::atomic<uint64_t>, 16384> noted_lookups;  // Some programs look a kernel up in every step.

NotedCode* code_with_handle(uint64_t handle) {
  for (NotedCode& code : noted_code) {
    if (code.image == 0) break;
    if (code.handle == handle) return &code;
  }
  return nullptr;
}

void write_note(ThreadRecorder& thread, ring::SpanKind kind, std::string_view name, const NotedCode& code,
                ring::AnnotationRecord record) {
  const uint64_t time = now();
  const size_t size = offsetof(ring::AnnotationRecord, text) + (record.text_size + 7) / 8 * 8;
  record.span = {{static_cast<uint16_t>(size), ring::RecordType::Annotation, record.span.header.flags},
                 kind,
                 time,
                 time,
                 thread.thread(),
                 define_name(name)};
  record.id = &code - noted_code.data();
  thread.ring().write(&record, record.span.header.size);
}

void note_load(ThreadRecorder& thread, const Load& load) {
  const std::optional<Binary> binary = binary_of_image(load.image);
  if (!binary) return;
  for (NotedCode& code : noted_code) {
    uintptr_t held = 0;
    const bool is_new = code.image.compare_exchange_strong(held, load.image);
    if (!is_new && held != load.image) continue;
    code.handle = reinterpret_cast<uint64_t>(*load.handle);
    if (!is_new) return;
    ring::AnnotationRecord record{.value = load.image - binary->base};
    record.span.header.flags = load.is_module ? ring::kIsModule : 0;
    record.text_size = std::string_view(binary->build_id.data()).copy(record.text.data(), record.text.size());
    return write_note(thread, ring::SpanKind::CodeImage, binary->name.data(), code, record);
  }
}

void note_lookup(ThreadRecorder& thread, uint64_t handle, std::string_view kernel) {
  const NotedCode* code = code_with_handle(handle);
  if (code == nullptr) return;
  const uint64_t key = mix(code->image + hash_bytes(kernel.data(), kernel.size()));
  if (noted_lookups[key % noted_lookups.size()].exchange(key) != key)
    write_note(thread, ring::SpanKind::KernelLookup, kernel, *code, {});
}

void note_primary_context(uint32_t device) {
  static std::atomic<uint64_t> noted{0};
  if (device >= plan_format::kMaxGpus) return;
  const uint64_t before = noted.fetch_or(1ULL << device);
  if ((before >> device & 1) != 0) return;
  std::array<char, 32> key{};
  snprintf(key.data(), key.size(), "primary-context.%u", device);
  define_fact(key.data(), before == 0 ? "first" : "later");
}

// The buffer of printf and the heap of malloc keep their size once a launch has been set up.
bool is_fixed_by_first_launch(uint32_t limit) { return limit == 1 || limit == 2; }

}  // namespace

void describe_process(EarlyEvents before_init) {
  const Identity own = identity();
  if (own[0] == '\0') return;
  define_fact("identity", own.data());
  // A constructor would wait for the plan's cuInit with the loader's lock held, which that may need.
  if (is_worker() || is_in_loader() || has_ancestor_like_it()) return;
  std::array<char, 48> counts{};
  snprintf(counts.data(), counts.size(), "%u %u %u", before_init.forks, before_init.variable_changes,
           before_init.loading_changes);
  define_fact("early-start", counts.data());
}

void note_call(const TracedCall& call, const CallFrame& frame) {
  const auto& words = frame.in_registers;
  // Also while nothing is recorded, since the handle may come back for other code.
  if (NotedCode* code = unloads_code(call) ? code_with_handle(words[0]) : nullptr) code->handle = 0;
  const ThisThread thread;
  if (!thread) return;
  if (const std::optional<Load> load = plain_load(call, frame)) note_load(*thread, *load);
  if (call.arguments == Arguments::Lookup)
    note_lookup(*thread, words[1], reinterpret_cast<const char*>(words[2]));
  if (call.arguments == Arguments::Device) note_primary_context(static_cast<uint32_t>(words[1]));
  if (call.arguments == Arguments::Limit && is_fixed_by_first_launch(static_cast<uint32_t>(words[0])))
    define_fact("device-buffers", "resized");
}

}  // namespace coldtrace::agent::plan
