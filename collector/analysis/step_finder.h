#pragma once

#include <functional>

#include "collector/analysis/load.h"
#include "collector/analysis/part.h"

namespace coldtrace {

enum class StepStyle { Waits, Repeats, CopiesOnly };

struct Step {
  Interval interval;  // from its first submission to the next step's
  Key key = 0;        // alike for alike steps
  StepStyle style = StepStyle::Waits;
  Place place;  // of its first kernel
  Load load;
};

// Finds the steps of one thread, with no annotation.
//
// Its waits cut a thread's submissions into segments. A segment is a step, unless segments come in
// a repeating group (copy, wait, launch, wait), when the group is. A thread that hardly waits is cut
// where its sequence of submissions repeats.
class StepFinder {
 public:
  explicit StepFinder(std::function<void(const Step&)> emit) : emit_(std::move(emit)) {}

  // `waits_so_far` counts the completed waits of every thread in the process.
  void submitted(const Call& call, const Load& load, uint64_t waits_so_far);
  // Give it polls that fail, too.
  void waited(const Call& call);
  void finish();

  bool has_submitted() const { return submissions_ > 0; }
  // True while there are submissions that may yet become part of a step.
  bool has_open_work() const { return !marks_.empty() || !segments_.empty(); }

 private:
  static constexpr uint64_t kManyPolls = 16;

  struct Mark {
    Interval interval;
    Key key;
    bool is_kernel;
    uint64_t waits_so_far;
    Place place;
    Load load;
  };
  struct Segment {
    Interval interval;
    Key key;  // of its first kernel, or failing that its first copy
    bool is_kernel;
    Place place;
    Load load;
    std::vector<Mark> marks;  // kept only while it might prove to be the loop itself
  };

  void close_segment(Nanos end);
  void cut_segments(size_t keep);
  // How many segments from the front make a step.
  size_t find_group();
  void cut_marks(std::deque<Mark>& marks, size_t keep);
  size_t find_repeat(const std::deque<Mark>& marks) const;
  bool holds_much_work(size_t marks) const;
  bool is_loop(const std::deque<Mark>& marks) const;

  std::function<void(const Step&)> emit_;
  std::deque<Mark> marks_;  // since the last wait
  std::deque<Segment> segments_;
  std::vector<Key> segment_cycle_;
  std::vector<Key> loose_cycle_;  // the latest that is matched with some leeway
  std::vector<Key> mark_cycle_;
  uint64_t submissions_ = 0;
  uint64_t own_waits_ = 0;
  uint64_t polls_since_blocking_ = kManyPolls;
  bool has_failed_poll_ = false;  // since the last submission
  Nanos waited_until_ = 0;        // 0 if there has been no wait since the last submission
  bool cutting_marks_ = false;
};

}  // namespace coldtrace
