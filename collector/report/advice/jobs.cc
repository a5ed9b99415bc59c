// What to do about a hang, or a rank that is late. A trace shows where these are, but seldom why.
#include "collector/report/advice/advisor.h"
#include "collector/report/rank_wording.h"

namespace coldtrace::advice {
namespace {

std::string for_absence(const Subject& given, const Hang& detail) {
  switch (detail.absence) {
    case Hang::Absence::Ended:
      return "find why that rank ended, in its own output; and have the launcher end the others when one "
             "fails";
    case Hang::Absence::Stopped:
      return "let it go on with kill -CONT " + std::to_string(given.process.info.pid) +
             ", or detach its debugger";
    case Hang::Absence::Unexplained:
      return "look for a collective that some rank skipped earlier, and at the network: NCCL_DEBUG=WARN logs "
             "its faults";
    default:
      return "find the rank that it waits for: give every rank's trace to one coldtrace report, or run "
             "coldtrace attach on " +
             (detail.unseen_ranks.empty() ? "the others" : name_ranks(detail.unseen_ranks));
  }
}

std::string for_wait(const Subject& given, const OpenUnit& unit) {
  if (unit.state == OpenUnit::State::Deadlock)
    return "end the cycle of waits: have all threads take those locks in one order";
  if (unit.state == OpenUnit::State::Busy)
    return "find why that loop does not end, and bound it. If it is only long work, raise --hang-after";
  if (!unit.chain.empty() && loads_data(&unit.chain.back().stack) && unit.children > 0)
    return "find what its workers wait for, with coldtrace attach " + std::to_string(given.process.info.pid) +
           "; and give the DataLoader a timeout";
  if (!unit.chain.empty() && unit.chain.back().wait == Wait::Timer)
    return "find what that sleep waits for, and why it does not come. If the program has only finished its "
           "work, let it exit";
  return "find what should have ended that wait, such as a thread that has died; and give the wait a timeout";
}

}  // namespace

Fix for_hang(const Subject& given, const Hang& detail) {
  if (detail.mismatch != Hang::Mismatch::None)
    return investigate(
        "have every rank make the same collectives, in one order and with one size. Look for a branch or a "
        "size that depends on the rank or its data");
  if (detail.absence != Hang::Absence::None) return investigate(for_absence(given, detail));
  if (detail.unit.state != OpenUnit::State::Device) return investigate(for_wait(given, detail.unit));
  return investigate(
      given.finding.kernel.empty()
          ? "run with CUDA_LAUNCH_BLOCKING=1, so that the hang is in the launch of the kernel at fault"
          : "look in that kernel for a loop that cannot end, a flag that nobody sets, or a barrier that some "
            "threads skip");
}

Fix for_late_rank(const Bottleneck::Late& late) {
  switch (late.category) {
    case Category::Input:
      return investigate(
          "find why this rank's input is slower: its share of the data, its storage or its workers");
    case Category::Host:
    case Category::Blocked:
      return investigate("take what only this rank does out of the step, or share it among all ranks");
    case Category::Gpu:
    case Category::Copy:
      return investigate(
          "check that this rank gets no more work than the others, and then its GPU's clocks and link");
    default:
      return investigate("compare this rank's CPUs, affinity and neighbours with those of the others");
  }
}

}  // namespace coldtrace::advice
