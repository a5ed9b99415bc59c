#include "collector/analysis/budget/start_log.h"

#include "collector/analysis/policy.h"
#include "collector/analysis/stats/quantiles.h"
#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

using ClaimSource = StartClaim::Source;

constexpr size_t kMaxClaims = 16384;

void keep_claim(const StartClaim& claim, StartLog::Claims& claims) {
  if (claims.kept.size() < kMaxClaims) {
    claims.kept.push_back(claim);
  } else {
    claims.full_since = std::min(claims.full_since, claim.interval.start);
  }
}

std::optional<StartPart> start_part_of(CallKind kind) {
  if (kind == CallKind::Init || kind == CallKind::Context) return StartPart::CudaInit;
  if (kind == CallKind::ModuleLoad || kind == CallKind::FunctionLoad) return StartPart::CodeLoad;
  return kind == CallKind::GraphSetup ? std::optional(StartPart::GraphCapture) : std::nullopt;
}

StartPart start_part_of(const CostBreakdown& cost) {
  switch (cost.leading_cause()) {
    case Cause::DriverInit:
    case Cause::ContextCreate:
      return StartPart::CudaInit;
    case Cause::HostCompile:
      return StartPart::Compile;
    case Cause::Autotune:
      return StartPart::Autotune;
    case Cause::GraphSetup:
      return StartPart::GraphCapture;
    case Cause::LibraryInit:
      if (is_python_package(cost.library)) return StartPart::Imports;
      return cost.owner.empty() && cost.library.empty() ? StartPart::Host : StartPart::CodeLoad;
    case Cause::Unknown:
      return StartPart::Host;
    default:
      return StartPart::CodeLoad;
  }
}

}  // namespace

StartPart part_of(Activity activity) {
  using enum StartPart;
  constexpr std::array kParts = {Host, Host, Interpreter, Imports, Read, Compile, Autotune, Peers};
  static_assert(kParts.size() == static_cast<size_t>(Activity::Last) + 1);
  return kParts[static_cast<size_t>(activity)];
}

void StartLog::observe(const Call& call) {
  const Interval interval{call.start, call.end};
  const std::optional<StartPart> part =
      call.has(Call::kMayStartCuda) ? StartPart::CudaInit : start_part_of(call.kind);
  if (call.duration() >= policy::kMinInitCost && (part || (call.runs_kernels() && call.has(Call::kFirst)))) {
    const StartPart launched = call.kind == CallKind::Launch ? StartPart::CodeLoad : StartPart::GraphCapture;
    keep_claim({.interval = interval,
                .source = part ? ClaimSource::SetUpCall : ClaimSource::FirstLaunch,
                .part = part.value_or(launched),
                .label = call.kind == CallKind::Init      ? "driver"
                         : call.kind == CallKind::Context ? "context"
                                                          : "",
                .name = call.kind == CallKind::ModuleLoad ? call.subject : 0,
                .stack = part.value_or(launched) == StartPart::CodeLoad ? call.stack : 0},
               rare_);
  }
  if (routine_.full_since == kLatestTime && !call.has(Call::kNested)) observe_work(call);
}

void StartLog::observe_work(const Call& call) {
  if (call.kind == CallKind::Launch && call.has(Call::kFirst) &&
      is_collective(definitions_.name(call.subject)))
    collectives_.insert(call.subject);
  if (call.runs_kernels()) {
    const bool waits_for_peers = awaited_ == StartPart::Peers || collectives_.contains(call.subject);
    awaited_ = waits_for_peers ? StartPart::Peers : StartPart::Gpu;
    last_upload_end_ = 0;
    return;
  }
  const Interval interval{call.start, call.end};
  if (call.kind == CallKind::Copy &&
      direction_of_copy(definitions_.name(call.subject != 0 ? call.subject : call.api)) ==
          CopyDirection::ToDevice) {
    if (const Interval gap{std::exchange(last_upload_end_, call.end), call.start};
        gap.start != 0 && gap.length() < policy::kMaxUnsampledGap)
      keep_claim({gap, ClaimSource::BetweenUploads, StartPart::Upload}, routine_);
    // Only bytes whose transfer the host waited for say anything of the rate.
    const bool has_waited = call.has(Call::kBlocking) ||
                            ratio(static_cast<Nanos>(call.bytes), call.duration()) < policy::kFastestUpload;
    keep_claim({.interval = interval,
                .source = ClaimSource::Upload,
                .part = StartPart::Upload,
                .bytes = has_waited ? call.bytes : 0},
               routine_);
    queued_bytes_ += has_waited ? 0 : call.bytes;
    if (!awaited_) awaited_ = StartPart::Upload;
  } else if (call.completes_wait() || call.kind == CallKind::Copy) {
    const StartPart part = awaited_.value_or(StartPart::Gpu);
    const uint64_t bytes = call.completes_wait() ? std::exchange(queued_bytes_, 0) : 0;
    if (call.duration() >= policy::kMinInitCost) {
      keep_claim(
          part == StartPart::Upload
              ? StartClaim{.interval = interval, .source = ClaimSource::Upload, .part = part, .bytes = bytes}
              : StartClaim{interval, ClaimSource::Wait, part},
          routine_);
    }
    if (call.completes_wait()) awaited_.reset();
  }
}

void StartLog::observe(const Span& span) {
  const Interval interval{span.start, span.end};
  if (span.kind == SpanKind::Tracer)
    return keep_claim({interval, ClaimSource::Tracer, StartPart::Tracer}, routine_);
  if (interval.length() < policy::kMinInitCost) return;
  if (span.kind == SpanKind::ModuleLoad || span.kind == SpanKind::FunctionLoad)
    keep_claim({interval, ClaimSource::SetUpSpan, StartPart::CodeLoad}, rare_);
  if (span.kind == SpanKind::HostCompile)
    keep_claim({interval, ClaimSource::SetUpCall, StartPart::Compile}, rare_);
  if (span.has_stack() && span.subject != 0)
    keep_claim({.interval = interval, .source = ClaimSource::AgentSample, .stack = span.subject}, rare_);
}

bool StartLog::take(const HostSample& host_sample) {
  const Interval interval{host_sample.start, host_sample.end};
  if (host_sample.kind == HostSampleKind::FileRead) {
    keep_claim({.interval = interval,
                .source = ClaimSource::FileRead,
                .part = StartPart::Read,
                .bytes = static_cast<uint64_t>(host_sample.as<host_sample::FileRead>().bytes)},
               rare_);
    return true;
  }
  if (host_sample.kind != HostSampleKind::StartActivity) return false;
  const auto seen = host_sample.as<host_sample::StartActivity>();
  const auto activity = seen.activity <= static_cast<int64_t>(Activity::Last)
                            ? static_cast<Activity>(seen.activity)
                            : Activity::Working;
  const StartPart part = part_of(activity);
  const bool has_cache = part == StartPart::Imports || part == StartPart::Compile;
  keep_claim({.interval = interval,
              .source = part == StartPart::Host ? ClaimSource::Watched : ClaimSource::WatchedRole,
              .part = part,
              .cache = !has_cache              ? CacheUse::Unknown
                       : seen.is_uncached != 0 ? CacheUse::Miss
                                               : CacheUse::Hit,
              .label = activity == Activity::Waiting ? "waiting" : "",
              .name = static_cast<NameId>(seen.name)},
             rare_);
  return true;
}

void add_start_claims(const CostBreakdown& cost, std::vector<StartClaim>& claims) {
  if (claims.size() >= kMaxClaims) return;
  const StartPart part = start_part_of(cost);
  if (part != StartPart::Host) {
    claims.push_back(
        {.interval = cost.interval,
         .source = part == StartPart::Autotune ? ClaimSource::Autotuning : ClaimSource::InitStall,
         .part = part,
         .label = part == StartPart::CudaInit || part == StartPart::Imports ? "" : cost.owner,
         .name = part == StartPart::CodeLoad ? cost.binary : 0});
  }
  // A compiler that tunes on other threads does so after it has traced and lowered the program.
  if (const Nanos tuned = cost.items.of(Cause::Autotune); tuned > 0 && part != StartPart::Autotune) {
    claims.push_back({.interval = {cost.interval.end - tuned, cost.interval.end},
                      .source = ClaimSource::Autotuning,
                      .part = StartPart::Autotune,
                      .label = cost.owner});
  }
  if (cost.items.of(Cause::PtxJit) > cost.items.of(Cause::ModuleLoad)) {
    claims.push_back({.interval = cost.interval,
                      .source = ClaimSource::Jit,
                      .cache = cost.jit_compiled ? CacheUse::Miss
                               : cost.jit_loaded ? CacheUse::Hit
                                                 : CacheUse::Unknown});
  }
}

}  // namespace coldtrace
