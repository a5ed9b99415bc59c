// The step or request that a process has not finished, and what it waits for.
#pragma once

#include "collector/analysis/stats/intervals.h"
#include "collector/events/batch.h"

namespace coldtrace {

struct ThreadWait {
  ThreadId thread = 0;
  Wait wait = Wait::None;
  WaitTarget target = WaitTarget::Unknown;
  std::string api;  // the GPU call that it is in, or that it polls with
  std::string child;
  Site stack;  // which may have no place
  bool awaits_peers = false;
  // The thread before it in a chain waits for something that has no owner, and only this one could end that.
  bool is_inferred = false;

  std::optional<Site> place() const { return stack.file.empty() ? std::nullopt : std::optional(stack); }
};

struct OpenUnit {
  // What the chain of waits ends in, from the least telling to the most.
  enum class State : uint8_t {
    Idle,
    Undecided,  // It may be idle, unless other ranks wait for it.
    Blocked,
    Busy,
    Peers,
    Device,
    Deadlock,
    Progress,
    Stopped,
  };
  struct Kernel {
    std::string name;  // empty for a graph
    std::optional<Site> site;
    bool is_collective = false;
    bool is_new = false;  // It had never been launched before.
  };

  State state = State::Progress;
  Interval interval;  // since the last progress
  Nanos threshold = 0;
  Nanos waited_at = 0;  // when its last wait for the GPU ended
  bool is_warm = false;
  bool began_unseen = false;      // before the trace did
  bool has_paused_there = false;  // before, and gone on
  std::string request;
  std::vector<ThreadWait> chain;   // from the unit's own thread on
  std::vector<ThreadWait> others;  // the program's other threads
  uint32_t children = 0;
  // What it launched since its last wait and is not known to have finished, in order, and each kernel once.
  // CUPTI holds back all the records of a buffer that has an unfinished one, so some of these have finished.
  std::vector<Kernel> unfinished;

  bool is_stuck() const { return state >= State::Blocked && state <= State::Deadlock; }
};

}  // namespace coldtrace
