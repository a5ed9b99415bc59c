#include "collector/report/hang_wording.h"

#include <fmt/format.h>

#include "collector/events/base_name.h"
#include "collector/frameworks/collectives.h"
#include "collector/frameworks/stack_role.h"
#include "collector/report/kernel_name.h"
#include "collector/report/plain_text.h"
#include "collector/report/rank_wording.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

using Absence = Hang::Absence;
using State = OpenUnit::State;

constexpr size_t kMaxFramesShown = 8;
constexpr size_t kMaxGroupsShown = 4;

std::string at(const std::optional<Site>& site) { return site ? ", at " + place_of(*site) : ""; }

std::string verb_for(size_t count, std::string_view verb) {
  return std::string(verb) + (count == 1 ? "s" : "");
}

std::string call_text(const CollectiveCall& call, bool has_size) {
  return (call.name.empty() ? "a collective" : call.name) +
         (has_size ? " of " + format_bytes(call.bytes) : "");
}

std::string thread_text(const ThreadWait& thread) {
  return fmt::format("thread {} {}{}", thread.thread, describe_wait(thread), at(thread.place()));
}

std::string frame_text(const Frame& frame) {
  if (frame.line != 0) return place_of(Site{frame.function, frame.file, frame.line});
  if (frame.function.empty()) return fmt::format("{}+{:#x}", base_name(frame.file), frame.offset);
  return short_kernel_name(frame.function);
}

// The interpreter's own frames say nothing that its Python stack does not.
std::string stack_text(const Site& stack, bool in_python) {
  std::vector<std::string> frames;

  for (const Frame& frame : stack.frames) {
    const std::string file = base_name(frame.file);
    const bool is_interpreter =
        !frame.is_python && (file.starts_with("python") || file.starts_with("libpython") ||
                             frame.function.starts_with("_Py") || frame.function.starts_with("Py"));
    if (frame.is_python == in_python && (frames.empty() || frames.back() != frame_text(frame)))
      frames.push_back(frame_text(frame));
    if (!in_python && is_interpreter) break;
  }
  if (frames.size() > kMaxFramesShown) {
    frames.erase(frames.begin() + kMaxFramesShown - 3, frames.end() - 3);
    frames.insert(frames.end() - 3, "…");
  }
  return fmt::format("{}", fmt::join(frames, " < "));
}

void add_stacks(const ThreadWait& thread, std::vector<std::string>& lines) {
  const std::string python = stack_text(thread.stack, true);
  const std::string native = stack_text(thread.stack, false);
  if (!python.empty()) lines.push_back(fmt::format("Python stack of thread {}: {}", thread.thread, python));
  if (!native.empty()) lines.push_back(fmt::format("Native stack of thread {}: {}", thread.thread, native));
  if (thread.stack.frames.empty() && !thread.stack.via.empty())
    lines.push_back(fmt::format("Thread {} is inside {}", thread.thread, fmt::join(thread.stack.via, " < ")));
}

void add_victims(const Hang& detail, std::vector<std::string>& lines) {
  std::map<std::string, std::vector<Peer>> groups;
  for (const Hang::Victim& victim : std::span(detail.victims).subspan(detail.own_victims)) {
    std::string where = victim.wait.api;
    if (victim.collective) {
      const std::string call = call_text(*victim.collective, false) +
                               (victim.sequence != 0 ? " #" + std::to_string(victim.sequence) : "");
      const bool is_one_place = where.empty() || !victim.collective->site;
      where = where.empty() ? fmt::format("{}{}", call, at(victim.wait.place()))
                            : fmt::format("{}{}, for {}{}", where, at(victim.wait.place()), call,
                                          is_one_place ? "" : at(victim.collective->site));
    } else {
      where = (where.empty() ? "a collective" : where) + at(victim.wait.place());
    }
    groups[where].push_back(victim.process);
  }
  for (const auto& [where, peers] : groups) {
    if (std::distance(groups.begin(), groups.find(where)) == kMaxGroupsShown) {
      lines.push_back(fmt::format("The others wait at {} more, which report --json lists.",
                                  counted(groups.size() - kMaxGroupsShown, "place", "places")));
      break;
    }
    lines.push_back(fmt::format("Waiting: {} in {}.", name_peers(peers), where));
  }
}

std::string device_evidence(const Finding& finding, const OpenUnit& unit) {
  const std::string waiter = unit.chain.empty() ? "" : "; " + thread_text(unit.chain.back());
  if (!finding.kernel.empty())
    return fmt::format("the kernel {} has not finished{}{}", short_kernel_name(finding.kernel),
                       unit.unfinished.size() == 1 ? "" : ", most likely, since this is its first launch",
                       waiter);
  if (unit.unfinished.empty()) return "work on the GPU has not finished" + waiter;
  std::vector<std::string> names;
  for (const OpenUnit::Kernel& kernel :
       std::span(unit.unfinished).first(std::min(unit.unfinished.size(), kMaxGroupsShown)))
    names.push_back(kernel.name.empty() ? "a graph" : short_kernel_name(kernel.name));
  return fmt::format("of the work since the last wait, something has not finished: {}{}{}",
                     fmt::join(names, ", "),
                     names.size() < unit.unfinished.size() ? " or a later kernel" : "", waiter);
}

std::string mismatch_evidence(const Hang& detail) {
  const Hang::Side& own = detail.sides.front();
  if (detail.mismatch == Hang::Mismatch::Exited)
    return fmt::format("the process exited without the {} that {} called{}",
                       call_text(own.call, own.has_size), name_peers(own.ranks), at(own.call.site));
  std::vector<std::string> sides;
  for (const Hang::Side& side :
       std::span(detail.sides).first(std::min(detail.sides.size(), kMaxGroupsShown))) {
    sides.push_back(fmt::format(
        "{} {} {}{}", name_peers(side.ranks),
        detail.mismatch == Hang::Mismatch::Cycle ? verb_for(side.ranks.size(), "wait") + " in" : "called",
        call_text(side.call, side.has_size), at(side.call.site)));
  }
  const std::string lead =
      detail.mismatch == Hang::Mismatch::Cycle ? "" : fmt::format("as collective #{}, ", own.sequence);
  return lead + fmt::format("{}", fmt::join(sides, "; but "));
}

std::string absence_evidence(const Hang& detail) {
  switch (detail.absence) {
    case Absence::Ended:
      return "this process was killed or failed, and the others still wait for it";
    case Absence::Stopped:
      return "this process is stopped, as by a signal or a debugger, and the others wait for it";
    case Absence::Unexplained:
      if (detail.unit.began_unseen && detail.unit.state == State::Device)
        return "every rank waits for the GPU; from outside, a kernel that does not end and collectives that "
               "do not match look the same";
      return "every rank waits, and none is known to be behind or to have called something else";
    default:
      return (detail.unit.chain.empty() ? "it" : thread_text(detail.unit.chain.front())) +
             (detail.unit.began_unseen && detail.unit.state == State::Device ? ", for a kernel or" : ",") +
             " for a rank that is not seen here";
  }
}

}  // namespace

std::string describe_wait(const ThreadWait& thread) {
  if (!thread.api.empty()) return "waits in " + thread.api;
  if (thread.awaits_peers) return "waits for other ranks";
  if (thread.wait == Wait::None) return "runs without making a GPU call";
  if (loads_data(&thread.stack)) return "waits for the DataLoader";
  if (thread.wait == Wait::Child || waits_for_child(&thread.stack) || !thread.child.empty())
    return thread.child.empty() ? "waits for a child process" : "waits for the child process " + thread.child;
  if (thread.target == WaitTarget::Gil) return "waits for Python's GIL";
  if (thread.wait == Wait::Timer) return "sleeps";
  if (thread.wait == Wait::Lock || (thread.wait == Wait::Signal && waits_for_python_lock(&thread.stack)))
    return "waits for a lock";
  if (thread.wait == Wait::Signal) return "waits for another thread";
  const std::string what = thread.target == WaitTarget::Socket ? "a socket"
                           : thread.target == WaitTarget::Pipe ? "a pipe"
                                                               : "a file";
  if (thread.wait == Wait::Input) return "waits to read from " + what;
  return thread.wait == Wait::Output ? "waits to write to " + what : "is blocked";
}

std::string title(const Finding& finding, const Hang& detail) {
  const std::string time = (detail.unit.began_unseen ? "at least " : "") + format_time(finding.lost);
  switch (detail.mismatch) {
    case Hang::Mismatch::None:
      break;
    case Hang::Mismatch::Cycle:
      return "Deadlock: ranks wait in different collectives, for " + time;
    default: {
      const char* what = detail.mismatch == Hang::Mismatch::Differs ? "ranks called different collectives"
                                                                    : "a rank skipped a collective";
      return detail.went_on ? fmt::format("Mismatch: {}", what) : fmt::format("Hang: {}, {} ago", what, time);
    }
  }
  if (detail.unit.state == State::Deadlock) return "Deadlock: threads wait for each other, for " + time;
  const size_t waiting = detail.absence == Absence::Unseen || detail.absence == Absence::Unexplained
                             ? 0
                             : detail.victims.size() - detail.own_victims;
  return fmt::format("Hang: no progress for {}{}", time,
                     waiting > 0 ? fmt::format(", and {} {} for it", counted(waiting, "rank", "ranks"),
                                               verb_for(waiting, "wait"))
                                 : "");
}

std::string evidence(const Finding& finding, const Hang& detail) {
  const OpenUnit& unit = detail.unit;
  if (detail.mismatch != Hang::Mismatch::None) return mismatch_evidence(detail);
  if (detail.absence != Absence::None) return absence_evidence(detail);
  if (unit.state == State::Device) return device_evidence(finding, unit);
  std::string text;
  for (const ThreadWait& thread : unit.chain) {
    if (!text.empty()) text += thread.is_inferred ? "; that most likely needs " : "; that needs ";
    text += text.empty() ? thread_text(thread)
                         : fmt::format("thread {}, which {}{}", thread.thread, describe_wait(thread),
                                       at(thread.place()));
  }
  if (unit.state == State::Deadlock) return text + "; and that closes the cycle";
  const bool needs_children =
      !unit.chain.empty() && (loads_data(&unit.chain.back().stack) || unit.chain.back().wait == Wait::Child);
  return needs_children && unit.children > 0
             ? text + fmt::format("; its {} no work and no I/O",
                                  counted(unit.children, "child process does", "child processes do"))
             : text;
}

std::vector<std::string> notes(const Finding& finding, const Hang& detail) {
  std::vector<std::string> lines;
  const OpenUnit& unit = detail.unit;
  if (detail.went_on)
    lines.emplace_back("NCCL does not compare calls, so the results from there on may be wrong.");
  if (!detail.is_culprit_sure) lines.emplace_back("Nothing shows which side is at fault.");
  if (detail.mismatch == Hang::Mismatch::None && detail.absence == Absence::None && !unit.chain.empty()) {
    if (unit.state == State::Deadlock) add_stacks(unit.chain.front(), lines);
    if (unit.state != State::Deadlock || unit.chain.size() > 1) add_stacks(unit.chain.back(), lines);
    std::map<std::string, std::vector<ThreadId>> others;
    for (const ThreadWait& other : unit.others)
      others[describe_wait(other) + at(other.place())].push_back(other.thread);
    for (const auto& [wait, threads] : others) {
      if (finding.leading_cause() == Cause::DeviceStuck ||
          std::distance(others.begin(), others.find(wait)) == kMaxGroupsShown)
        break;
      lines.push_back(fmt::format("Meanwhile {} {}.",
                                  threads.size() > 1 ? fmt::format("each of {} threads", threads.size())
                                                     : fmt::format("thread {}", threads[0]),
                                  wait));
    }
  }
  if (!detail.alike.empty()) lines.push_back(fmt::format("The same holds for {}.", name_peers(detail.alike)));
  add_victims(detail, lines);
  if (!detail.unseen_ranks.empty())
    lines.push_back(
        fmt::format("There is no trace of {} for that time{}.", name_ranks(detail.unseen_ranks),
                    detail.absence == Absence::Unseen ? ", so the culprit is most likely there" : ""));
  return lines;
}

}  // namespace coldtrace
