#include <algorithm>
#include <list>

#include "collector/attach/agent_connection.h"
#include "collector/attach/injection.h"
#include "collector/cli/analyse.h"
#include "collector/cli/hung_processes.h"
#include "collector/cli/terminal.h"
#include "collector/cli/traced_command.h"
#include "collector/cli/verbs.h"
#include "collector/host/nvml.h"
#include "collector/report/coverage.h"
#include "collector/report/plain_text.h"
#include "common/scheduling.h"

namespace coldtrace {
namespace {

using control::Outcome;
using control::Verb;

constexpr Nanos kAnswerTimeout = 30 * kSecond;
constexpr Nanos kHandOverTimeout = 5 * kSecond;
constexpr const char* kLightNeedsPreload =
    "level light needs a program that was started with LD_PRELOAD; attach with --level full";

[[noreturn]] void explain_both_ways(const LiveProcess& process) {
  if (process.has_library("libcoldtrace.so")) {
    throw std::runtime_error(
        process.label() +
        " has the agent, but it is not listening: the process has not started CUDA, or is a fork of "
        "the one that has; attach once it has, or see its stderr");
  }
  say(process.label() + " has no agent. There are two ways to give it one:");
  say("  The safe way: restart it with COLDTRACE_LEVEL=off LD_PRELOAD=" +
      shell_word(agent_library().string()) + ", and attach at any time.");
  say("  With no restart: coldtrace attach " + std::to_string(process.pid()) +
      " --inject loads the agent with ptrace, and it stays loaded.");
  throw std::runtime_error("injection carries a small risk of crashing the process");
}

AgentConnection reach_agent(Attachee& attachee, const AttachOptions& options) {
  const LiveProcess& process = attachee.process;
  if (attachee.agent) return std::move(*attachee.agent);
  if (!options.inject) explain_both_ways(process);
  if (options.level == "light") throw std::runtime_error(kLightNeedsPreload);
  inject(process, agent_library());
  if (std::optional<AgentConnection> agent = AgentConnection::find(process)) return std::move(*agent);
  throw std::runtime_error("the agent in " + process.label() +
                           " cannot be reached; check that the process still runs");
}

bool have_gpus_idled(const ProcessInfo& info) {
  const Nvml nvml;
  const std::set<uint32_t> devices = info.devices_with_context();
  return !devices.empty() && std::ranges::all_of(devices, [&](uint32_t device) {
    return nvml.has_idled(info.address_of(device));
  });
}

class Attachment {
 public:
  Attachment(const LiveProcess& process, AgentConnection agent, const Signals& signals)
      : label_(process.label()), agent_(std::move(agent)), signals_(signals) {}

  void raise(ring::Level level, bool has_no_capture) {
    ring::Region& region = *agent_.link().region;
    const bool is_unread = static_cast<Nanos>(region.header.heartbeat) + kSecond < monotonic_now() ||
                           region.header.level == ring::Level::Off;
    const control::Answer claim = exchange({Verb::Claim, level, has_no_capture});
    const bool gpus_idle = claim.wants_gpus_idle != 0 && have_gpus_idled(read_info(region));
    take_rings();
    if (is_unread) skip_backlog(region);
    exchange({Verb::Raise, level, gpus_idle});
    if (region.header.level == ring::Level::Off)
      throw std::runtime_error("cannot trace " + label_ + ": " +
                               explain_unavailable(read_info(region).unavailable["device-times"]));
  }

  void begin(Symbolizer& symbolizer) {
    stretch_ = std::make_unique<Stretch>(agent_.link(), symbolizer, ReadUntil::Death);
  }
  Stretch& stretch() { return *stretch_; }
  void ask_to_lower() { agent_.ask({Verb::Lower}); }
  bool has_answered() {
    if (!answer_) answer_ = agent_.await_answer(0);
    return answer_.has_value();
  }

  // The next poll is the last that reads the rings. Call `close` after it.
  void let_go() {
    const std::optional<control::Answer>& answer = answer_;
    if (!answer) say(label_ + " has not answered; it will detach by itself as soon as it can");
    if (answer && answer->outcome == Outcome::CuptiLeavesLater) {
      say("recording has stopped, but the GPU is still running long work of " + label_ +
          "; the agent removes CUPTI as soon as that ends, and until then launches are slower");
    }
    if (answer && answer->outcome == Outcome::CuptiStays) {
      say("recording has stopped, but CUPTI stays in " + label_ +
          ", which began a kernel that does not end; its graphs stay slower until it restarts");
    }
    stretch_->let_go(answer ? ProcessState::Detached : ProcessState::Running);
  }

  void close() {
    agent_.link().give_up_rings();
    agent_.close();
  }

  const AgentLink& link() const { return agent_.link(); }

 private:
  control::Answer exchange(const control::Request& request) {
    agent_.ask(request);
    for (const Nanos deadline = monotonic_now() + kAnswerTimeout; monotonic_now() < deadline;) {
      if (signals_.wait(0)) throw std::runtime_error("interrupted before anything was recorded");
      const std::optional<control::Answer> answer = agent_.await_answer(10 * kMillisecond);
      if (!answer) continue;
      if (answer->outcome == Outcome::Done) return *answer;
      if (answer->outcome == Outcome::Refused) throw std::runtime_error(kLightNeedsPreload);
      throw std::runtime_error(label_ +
                               (answer->outcome == Outcome::Taken
                                    ? " is attached already; wait for that coldtrace attach, or end it"
                                    : " is exiting; attach to its successor"));
    }
    throw std::runtime_error(label_ +
                             " did not answer in 30 s; it will go back to its level by itself, so try again");
  }

  void take_rings() {
    for (const Nanos deadline = monotonic_now() + kHandOverTimeout; !agent_.link().take_rings();) {
      if (signals_.wait(kMillisecond) || monotonic_now() > deadline) {
        throw std::runtime_error("the collector of " + label_ +
                                 " does not hand it over; if that is stopped, let it go on with kill -CONT");
      }
    }
  }

  // What piled up for a collector that has gone is not of now. If it comes back, it counts that as lost.
  static void skip_backlog(ring::Region& region) {
    RingReader backlog(region);
    backlog.drain([](uint32_t /*thread*/, auto /*record*/) { return true; });
    region.header.unjudged += backlog.emitted();
  }

  std::string label_;
  AgentConnection agent_;
  const Signals& signals_;
  std::unique_ptr<Stretch> stretch_;
  std::optional<control::Answer> answer_;
};

void record(std::list<Attachment>& attachments, Recording& recording, std::optional<Nanos> duration,
            const Signals& signals) {
  const auto poll = [&] {
    for (Attachment& attachment : attachments) {
      std::optional<Batch> batch = attachment.stretch().done() ? std::nullopt : attachment.stretch().poll();
      if (batch && batch->info) batch->info->facts["attached"] = "yes";
      if (batch) recording.consume(std::move(*batch));
    }
    return signals.wait(Recording::kPollInterval).has_value();
  };
  const auto is_reading = [](Attachment& one) { return one.stretch().is_reading(); };
  const Nanos end = duration ? monotonic_now() + *duration : kLatestTime;
  for (bool interrupted = false;
       !interrupted && std::ranges::any_of(attachments, is_reading) && monotonic_now() < end;) {
    interrupted = poll();
    recording.watch_for_hangs();
  }

  std::ranges::for_each(attachments, &Attachment::ask_to_lower);
  const Nanos give_up_at = monotonic_now() + kAnswerTimeout;
  while (!poll() && !std::ranges::all_of(attachments, &Attachment::has_answered) &&
         monotonic_now() < give_up_at) {
  }
  std::ranges::for_each(attachments, &Attachment::has_answered);
  std::ranges::for_each(attachments, &Attachment::let_go);
  poll();
  std::ranges::for_each(attachments, &Attachment::close);
  while (!std::ranges::all_of(attachments, [](Attachment& one) { return one.stretch().done(); })) poll();
}

std::vector<Attachee> find_attachees(const std::vector<int>& pids) {
  std::vector<Attachee> attachees;
  for (const int pid : pids) {
    const LiveProcess process(pid);
    if (geteuid() != 0 && process.user() != geteuid()) {
      throw std::runtime_error(process.label() + " belongs to user " + std::to_string(process.user()) +
                               "; run coldtrace as that user, or as root");
    }
    if (std::ranges::none_of(attachees,
                             [&](const Attachee& one) { return one.process.pid() == process.pid(); }))
      attachees.push_back({process, AgentConnection::find(process)});
  }
  return attachees;
}

}  // namespace

int run_attach(const AttachOptions& options) {
  const std::optional<Nanos> duration = time_option("--duration", options.duration);
  check_trace_destination(options.output, options.force);
  const std::optional<Nanos> hang_after = hang_option("--hang-after", options.hang_after);
  std::vector<Attachee> attachees = find_attachees(options.pids);
  const Signals signals;
  const LiveProcess& first = attachees.front().process;
  reset_scheduling(first.pid());
  if (report_if_hung(attachees, hang_after, options.inject, signals)) {
    const bool can_record = options.inject || std::ranges::all_of(attachees, [](const Attachee& one) {
                              return one.agent.has_value();
                            });
    if (!can_record || (!duration && options.output.empty())) {
      say(std::string("if steps take that long anyway, raise --hang-after") +
          (can_record ? ", or give --duration to record regardless" : ""));
      return 0;
    }
  }
  Symbolizer symbolizer;
  std::list<Attachment> attachments;
  for (Attachee& attachee : attachees)
    attachments.emplace_back(attachee.process, reach_agent(attachee, options), signals);
  for (Attachment& attachment : attachments) {
    attachment.raise(options.level == "light" ? ring::Level::Light : ring::Level::Full,
                     options.assume_no_capture);
    attachment.begin(symbolizer);
  }
  Recording recording(
      create_output({options.output, read_info(*attachments.front().link().region).fact("program"),
                     static_cast<uint32_t>(first.pid()), options.force}),
      hang_after);
  say("attached to " + first.label() +
      (attachees.size() > 1 ? " and " + std::to_string(attachees.size() - 1) + " more" : "") +
      (duration ? " for " + format_time(*duration) : "") + "; Ctrl-C detaches");
  record(attachments, recording, duration, signals);
  recording.finish_and_print();
  return 0;
}

}  // namespace coldtrace
