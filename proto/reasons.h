// Why a trace lacks a source. The agent records a code, and its sentence is looked up when it is shown, so
// that better advice reaches old traces too.
//
// A reason is stored as CODE[+own-copy][:ARGUMENT]. Traces keep codes, so never rename or remove one.
#pragma once

#include <algorithm>
#include <array>
#include <cstdio>
#include <optional>
#include <string_view>

namespace coldtrace {

struct ReasonWording {
  std::string_view code;
  std::string_view sentence;     // what went wrong, and how to mend it; {} stands for the argument
  std::string_view other_cupti;  // if another CUPTI mends it, where to get that from
};

inline constexpr auto kReasonWordings = std::to_array<ReasonWording>({
    // The level, and how the agent was loaded
    {"level-light", "the level is light; set COLDTRACE_LEVEL=full"},
    {"light-needs-preload", "level light needs LD_PRELOAD or coldtrace record"},
    {"init-needs-preload", "cuInit is only seen under LD_PRELOAD or coldtrace record"},
    {"calls-need-preload", "without CUPTI, they need LD_PRELOAD or coldtrace record"},

    // Starting CUPTI
    {"cupti-not-built", "this build has no CUPTI support; install the CUDA Toolkit and run scripts/build"},
    {"cupti-not-found",
     "CUPTI was not found; install the CUDA Toolkit, or set COLDTRACE_CUPTI to the path of libcupti.so"},
    {"cupti-too-old", "this CUPTI is too old", "CUDA 12.6 to 12.9, or 13.0 update 1 or later"},
    {"cupti-13-0-unsafe", "the first release of CUPTI 13.0 can crash or hang the program",
     "CUDA 12.6 to 12.9, or 13.0 update 1 or later"},
    {"cupti-unsafe-under-mps",
     "under MPS, CUPTI can hang a cooperative kernel before Hopper or driver 580; run without MPS"},
    {"cupti-taken", "another profiler holds CUPTI; run the program without it"},
    {"cupti-error", "CUPTI failed with {}", "the driver's version of CUDA"},
    {"cupti-unknown-error", "CUPTI failed with an unknown error", "the driver's version of CUDA"},
    {"cupti-refused-record", "CUPTI refused a kind of record; use one that matches the driver"},
    {"cupti-times-nodes",
     "CUPTI 12.4 and 12.5 can crash when they time whole graphs, so each node is timed, which adds about 1.5 "
     "µs a node",
     "CUDA 12.6 or later"},

    // Losing CUPTI, or its last records
    {"cupti-handed-over", "CUPTI was handed over to the program's own profiler; run the program without it"},
    {"cupti-leaks",
     "CUPTI leaks memory in a program with graphs, and is being removed; to keep device times for longer, "
     "raise COLDTRACE_CUPTI_MEMORY"},
    {"cupti-holds-records",
     "CUPTI holds all records back behind a kernel that has not ended; with a persistent kernel, set "
     "COLDTRACE_LEVEL=light"},
    {"cupti-impossible-times", "CUPTI's times stopped making sense", "a newer CUDA"},
    {"cupti-shut-down", "CUPTI shut itself down", "the driver's version of CUDA"},
    {"unfinished-work",
     "some work was still on the GPU when device times ended, so neither it nor later work has them"},
    {"gpu-busy-at-exit", "the GPU was still busy at exit; synchronise before exiting"},

    // Attaching
    {"attached-light", "the level is light; attach with --level full"},
    {"cupti-not-removable", "this CUPTI cannot be removed safely afterwards, and would leave graphs slower",
     "CUDA 12.6 or later"},
    {"captures-unseen",
     "NVML did not show its GPU idle, and the test for a persistent kernel would ruin a stream capture that "
     "an injected agent cannot see; add --assume-no-capture if the program is capturing no graph, or restart "
     "it with COLDTRACE_LEVEL=off and the preload"},
    {"capture-open", "a stream capture stayed open while the GPU was busy; attach when it has ended"},
    {"drain-probe-unsupported",
     "the GPU is never idle, and the driver is too old to tell whether its work will end; install 555 or "
     "later"},
    {"drain-probe-refused", "the driver would not tell whether the GPU's work will end; attach again"},
    {"drain-timeout",
     "work on the GPU did not end in 2 s, and CUPTI would hold the program up until it has; a program with a "
     "persistent kernel must start at level full"},
    {"allocations-unlisted",
     "not all could be listed, so pointers into some were not checked; record the program from its start"},

    // Kernels and their arguments
    {"driver-lacks-names", "the driver is too old to tell them; install 545 or later"},
    {"driver-lacks-arguments",
     "the driver is too old to describe them, and some kernel's code could not be read; install 550 or "
     "later"},
    {"too-many-kernels", "too many distinct kernels; the later ones were not checked"},
    {"too-many-allocations", "too many live allocations; pointers into some were not checked"},

    // Sampled device times
    {"dependent-launches",
     "an event would defeat programmatic dependent launch, so work that uses it is not timed; set "
     "COLDTRACE_LEVEL=full"},
    {"streams-share-queues",
     "the program uses more streams than the GPU has queues, and an event in one could hold up another; "
     "raise "
     "CUDA_DEVICE_MAX_CONNECTIONS, or set COLDTRACE_LEVEL=full"},

    // OpenCL
    {"opencl-first", "OpenCL made a queue first, so CUDA's calls have no device times; start CUDA first"},
    {"opencl-hides-addresses", "OpenCL hides the addresses of buffers, so their alignment was not checked"},
    {"queue-not-profiled",
     "a queue took no profiling, or came after 2,048 others, so its commands have no device times"},
    {"queue-made-before-attach",
     "an OpenCL queue is timed only if it was made at level full; start the program so"},

    // NVTX
    {"nvtx-too-frequent", "a thread made over 200,000 a second, so some were left out; annotate less"},
    {"nvtx-too-deep", "ranges were nested over 32 deep, so the inner ones were left out; pop each one"},
    {"nvtx-too-many-threads",
     "over 2,048 threads at once used ranges, so some were left out; annotate fewer threads"},
    {"nvtx-too-many-open", "over 16,384 were open at once, so later ones were left out; end each one"},
    {"nvtx-names-dropped",
     "the program has over 3,500 different names, so later ones were left out; use fewer"},
    {"nvtx-names-merged",
     "after 2,048 different names, the numbers and ids in new ones became # in findings"},

    // Stacks
    {"python-unsupported", "this Python is not one that coldtrace can read; use 3.10 to 3.14, with the GIL"},
    {"memory-reads-denied", "the sandbox denies process_vm_readv; allow that system call"},
    {"no-sampler-thread", "no thread could be started to sample stacks; raise ulimit -u"},
    {"no-proc",
     "a blocked thread's wait and native stack are unknown; mount the /proc of the program's pid namespace, "
     "and allow close_range in the sandbox"},
    {"not-dumpable",
     "the process may not read its threads' system calls, so a blocked thread has no native stack and its "
     "wait is less exact; leave it dumpable (PR_SET_DUMPABLE)"},
});

struct Reason {
  const ReasonWording* wording;
  bool has_own_cupti = false;  // The program loads its own copy, so COLDTRACE_CUPTI has no effect.
  std::string_view argument;
};

// A code that is not in the table does not compile.
consteval Reason reason(std::string_view code) {
  return {&kReasonWordings.at(std::ranges::find(kReasonWordings, code, &ReasonWording::code) -
                              kReasonWordings.begin())};
}

// Ends in a null. Its size is fixed, so that the agent need not allocate.
using ReasonText = std::array<char, 512>;

namespace reason_detail {

inline constexpr std::string_view kOwnCopy = "+own-copy";

inline ReasonText join(std::initializer_list<std::string_view> parts) {
  ReasonText text{};
  size_t length = 0;
  for (const std::string_view part : parts) {
    const size_t count = std::min(part.size(), text.size() - 1 - length);
    std::copy_n(part.begin(), count, text.begin() + length);
    length += count;
  }
  return text;
}

}  // namespace reason_detail

inline ReasonText encode_reason(const Reason& why) {
  return reason_detail::join({why.wording->code, why.has_own_cupti ? reason_detail::kOwnCopy : "",
                              why.argument.empty() ? "" : ":", why.argument});
}

// Nothing unless `stored` has a known code. The argument points into `stored`.
inline std::optional<Reason> decode_reason(std::string_view stored) {
  std::string_view code = stored.substr(0, stored.find(':'));
  const std::string_view argument = stored.substr(std::min(code.size() + 1, stored.size()));
  const bool has_own_cupti = code.ends_with(reason_detail::kOwnCopy);
  if (has_own_cupti) code.remove_suffix(reason_detail::kOwnCopy.size());
  const auto* wording = std::ranges::find(kReasonWordings, code, &ReasonWording::code);
  if (wording == kReasonWordings.end()) return std::nullopt;
  return Reason{wording, has_own_cupti, argument};
}

inline ReasonText sentence_of(const Reason& why) {
  const auto& [code, sentence, other_cupti] = *why.wording;
  const size_t slot = sentence.find("{}");
  const ReasonText problem =
      slot == std::string_view::npos
          ? reason_detail::join({sentence})
          : reason_detail::join({sentence.substr(0, slot), why.argument, sentence.substr(slot + 2)});
  if (other_cupti.empty()) return problem;
  const char* remedy =
      why.has_own_cupti
          ? "the program loads its own copy, so install a build of it (or of PyTorch) that brings one"
          : "set COLDTRACE_CUPTI to a libcupti.so";
  return reason_detail::join({problem.data(), "; ", remedy, " from ", other_cupti});
}

}  // namespace coldtrace
