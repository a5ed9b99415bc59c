#include "agent/late/attachment.h"

#include <dlfcn.h>

#include <algorithm>

#include "agent/background_thread.h"
#include "agent/cupti/source.h"
#include "agent/driver.h"
#include "agent/late/drain_probe.h"
#include "agent/python/hooks.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/kernels.h"
#include "agent/recorder/region.h"
#include "agent/recorder/streams.h"
#include "agent/relaxed_capture.h"
#include "agent/session.h"
#include "agent/wrap/captures.h"

namespace coldtrace::agent {
namespace {

using control::Outcome;
using ring::Level;

constexpr Reason kLightByChoice = reason("attached-light");
constexpr Reason kQueuesAreUntimed = reason("queue-made-before-attach");
constexpr Reason kCapturesAreUnseen = reason("captures-unseen");

class Attachment {
 public:
  control::Answer handle_request(const control::Request& request) {
    const RelaxedCapture relaxed;
    if (request.verb == control::Verb::Claim && step_ == Step::None)
      return claim(request.level, request.is_assured != 0);
    if (request.verb == control::Verb::Raise && step_ == Step::Claimed) return raise(request.is_assured != 0);
    if (request.verb == control::Verb::Lower && step_ == Step::Raised) return lower();
    return {Outcome::Refused};
  }

  void end() {
    const RelaxedCapture relaxed;
    if (step_ == Step::Raised) lower();
    if (step_ != Step::None && changes_level() && before_ == Level::Light) {
      restate_unavailable(cupti::kSourceName, cupti::kLevelIsLight);
      Contexts contexts;
      survey_memory(contexts);
      resume(Level::Light);
    }
    step_ = Step::None;
    shared_region->header.attached = 0;
  }

 private:
  enum class Step { None, Claimed, Raised, Lowered };

  bool changes_level() const { return wanted_ > before_; }
  bool may_be_capturing() const { return !has_wrappers() || captures.any_open(); }

  control::Answer claim(Level level, bool has_no_capture) {
    if (level != Level::Full && (level != Level::Light || !has_wrappers())) return {Outcome::Refused};
    step_ = Step::Claimed;
    sees_captures_ = has_wrappers() || has_no_capture;
    before_ = current_level;
    wanted_ = began_with_opencl() ? Level::Light : level;
    if (changes_level()) {
      set_level(Level::Off);
      describe_devices();
      survey_primary_contexts();
    }
    shared_region->header.attached = 1;
    return {Outcome::Done, changes_level() && wanted_ == Level::Full && may_be_capturing()};
  }

  control::Answer raise(bool gpus_idle) {
    step_ = Step::Raised;
    if (!changes_level()) return {Outcome::Done};
    if (before_ == Level::Off) {
      missed_start = true;
      known_streams.forget_all();
      define_fact("missed-start", "yes");
    }
    Contexts contexts = survey_primary_contexts();
    survey_memory(contexts);
    prepare_to_record();
    const std::optional<Reason> problem = wanted_ == Level::Full ? start_cupti(contexts, gpus_idle)
                                          : began_with_opencl()  ? kQueuesAreUntimed
                                                                 : kLightByChoice;
    started_cupti_ = !problem;
    restate_unavailable(cupti::kSourceName, problem);
    if (problem && has_wrappers()) resume(Level::Light);
    if (recording()) python::install_hooks();
    dlerror();
    return {Outcome::Done};
  }

  // Returns what went wrong, if anything.
  std::optional<Reason> start_cupti(const Contexts& contexts, bool gpus_idle) {
    // A GPU that has just been idle runs no endless kernel, and knowing that spares the captures.
    const bool needs_probe = cupti::would_wait_for_gpu() && !(gpus_idle && may_be_capturing());
    if (needs_probe && !sees_captures_ && !contexts.all().empty()) return kCapturesAreUnseen;
    const Drain drain = needs_probe ? probe_drain(contexts) : Drain{};
    if (drain.problem) return drain.problem;
    const std::optional<Reason> problem = cupti::start_late([] { resume(Level::Full); });
    if (!problem) flush_before_cupti_exits();
    drain_time_ = drain.time;
    return problem;
  }

  control::Answer lower() {
    step_ = Step::Lowered;
    if (!changes_level()) {
      cupti::flush(cupti::Flush::Finished);
      return {Outcome::Done};
    }
    const Outcome outcome = cupti::stop_late(std::min(500 * kMillisecond + 2 * drain_time_, 4 * kSecond));
    set_level(Level::Off);
    return {started_cupti_ ? outcome : Outcome::Done};
  }

  static void resume(Level level) {
    distrust_kernel_handles();
    forget_misalignments();
    for (ring::Writer& writer : shared_region->writers) {
      writer.in_flight_api = 0;
      writer.in_flight_since = 0;
    }
    shared_region->header.resumed_at = resumed_at = now();
    set_level(level);
  }

  Step step_ = Step::None;
  Level before_ = Level::Off;
  Level wanted_ = Level::Off;
  bool sees_captures_ = false;
  bool started_cupti_ = false;
  uint64_t drain_time_ = 0;
};

constinit Attachment attachment;

}  // namespace

control::Answer handle_request(const control::Request& request) {
  static control::Request given;
  static control::Answer answer;
  given = request;
  return run_errand([] { answer = attachment.handle_request(given); }) ? answer
                                                                       : control::Answer{Outcome::Exiting};
}

void end_attachment() {
  run_errand([] { attachment.end(); });
}

}  // namespace coldtrace::agent
