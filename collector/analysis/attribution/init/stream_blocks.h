#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "collector/analysis/model/report.h"
#include "collector/analysis/timeline/call_context.h"

namespace coldtrace {

// A first launch can make the driver wait until the GPU has drained. The launch itself may return at
// once, while its stream and other threads stand still.
class StreamBlocks {
 public:
  struct StreamBlock {
    Interval launch;
    ThreadId thread = 0;
    NameId kernel = 0;
    Interval held;       // after the launch had returned; empty if it was not
    NameId blocker = 0;  // the kernel that had to finish first
    Key stream = 0;
    struct BlockedThread {
      ThreadId thread;
      NameId api;
      NameId kernel;
      Nanos waited;
    };
    std::vector<BlockedThread> victims;
  };

  // Give it every call, in order of their end. Returns the index of the block that a first launch,
  // or a slow load, may turn out to be.
  std::optional<size_t> observe(const CallContext& context, const DeviceOp* work);

  const StreamBlock& at(size_t index) const { return blocks_[index]; }
  // A stream may just as well have been told to wait for the other. Later launches show which.
  enum class Verdict { Ordinary, Suspected, Shown };
  Verdict judge(const StreamBlock& block) const;

 private:
  struct Stream {
    DeviceOp last;
    bool overlaps = false;  // it has started work while another stream's was running
    int64_t delays = 0;     // that no first launch explains
  };
  // Work that did not start, though its stream was free.
  struct Delay {
    Interval idle;
    Nanos submitted_at;
    Key stream;
    StreamBlock::BlockedThread who;
  };
  struct LongCall {
    Interval interval;
    StreamBlock::BlockedThread who;
  };

  void observe_work(const Call& call, const DeviceOp& work, StreamBlock* fresh);
  void find_blocker(StreamBlock& block, const Delay& delay, uint32_t device);
  void observe_delay(const Delay& delay);
  static bool attribute(StreamBlock& block, const Delay& delay);
  void observe_long_call(const CallContext& context);
  static void attribute(StreamBlock& block, const LongCall& call);

  std::vector<StreamBlock> blocks_;
  std::unordered_map<Key, Stream> streams_;
  std::map<uint32_t, std::pair<Key, Nanos>> latest_;  // by device: the stream that is busy for longest
  std::deque<Delay> delays_;
  std::deque<LongCall> long_calls_;
};

}  // namespace coldtrace
