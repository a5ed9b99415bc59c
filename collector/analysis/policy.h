// The thresholds that decide a verdict, each with its reason. A bound on memory or on search time is not one,
// and stands beside its container as kMax….
#pragma once

#include "collector/events/events.h"

namespace coldtrace::policy {

// "Most" is more than half, wherever the analysis says it.
template <typename Part, typename Whole>
constexpr bool is_most(Part part, Whole whole) {
  return 2 * static_cast<double>(part) > static_cast<double>(whole);
}

// "Nearly all" is likewise more than three quarters.
template <typename Part, typename Whole>
constexpr bool is_nearly_all(Part part, Whole whole) {
  return 4 * static_cast<double>(part) > 3 * static_cast<double>(whole);
}

// Timeline

// Device records and spans come this much later than their calls, at most.
inline constexpr Nanos kReorderWindow = 2 * kSecond;
// Kernels that are queued back to back leave holes this short.
inline constexpr Nanos kBackToBack = 20 * kMicrosecond;
// Two events this close together are taken for cause and effect, such as a release and a wake-up.
inline constexpr Nanos kAtOnce = 300 * kMicrosecond;
// The same for the tracer's own locks, which are handed over without a sleep.
inline constexpr Nanos kTracerHandOver = 50 * kMicrosecond;
// A thread whose calls overlap another's in this share of its turns runs a loop of its own.
inline constexpr double kConcurrentShare = 0.25;
// Counters of delays and faults are read this often, or more often, when the collector keeps up.
inline constexpr Nanos kCounterInterval = 10 * kMillisecond;
// A shorter wait for a CPU or a lock can be the rounding of those counters.
inline constexpr Nanos kMinCountedWait = kMillisecond;
// A thread in a long gap is sampled at least this often.
inline constexpr Nanos kSamplingInterval = 100 * kMillisecond;
// A new thread's work before its first call is seen only by samples, which can miss or misjudge this much.
inline constexpr Nanos kNewThreadGrain = 8 * kMillisecond;
// A change of pace brings a reading from NVML within about a second.
inline constexpr Nanos kGpuReadingReach = 1500 * kMillisecond;
// The hypervisor and brief switches take this share of a quiet thread's time.
inline constexpr double kBackgroundSteal = 0.005;
// A compiler's own calls break its samples into stretches this far apart.
inline constexpr Nanos kCompilerPause = 500 * kMillisecond;

// Attribution

// A shorter call or gap is ordinary dispatch on every machine, and gets no cause of its own.
inline constexpr Nanos kMinSegment = 200 * kMicrosecond;
// Allocations and copies add up, so they count from this length on.
inline constexpr Nanos kMinHoldingCall = 20 * kMicrosecond;
// Smaller copies fetch a result, and pinning them saves nothing. In bytes.
inline constexpr uint64_t kLargeCopy = 64U << 10;
// No link to a GPU is faster, in bytes a nanosecond, so a quicker call did not wait for its data.
inline constexpr uint64_t kFastestLink = 100;
// Behind this many launches, the driver's queue can be full.
inline constexpr uint64_t kQueueMayBeFull = 256;
// Work ran long if it took this many times as long as the same work usually does.
inline constexpr Nanos kRanLong = 2;
// Fewer samples than this show nothing to be usual.
inline constexpr uint64_t kMinSamples = 4;
// A cause that explains under this share of a stall is taken for a coincidence.
inline constexpr double kMinCauseShare = 0.25;
// A page read from disk, a huge page cleared, and 2 MB of managed memory moved, each at its slowest.
inline constexpr Nanos kSlowPageRead = 10 * kMillisecond;
inline constexpr Nanos kHugePageFault = 300 * kMicrosecond;
inline constexpr Nanos kSlowManagedMove = 500 * kMicrosecond;
// A page fault's best case is measured on memory that was just used. A real one usually takes the first of
// these multiples, and at most the second.
inline constexpr Nanos kUsualFault = 2;
inline constexpr Nanos kSlowFault = 20;
// From this many faults on, the thread's time in the kernel is a better measure than their count.
inline constexpr int64_t kManyFaults = 256;
// Faults that went on for this long before a stall are the thread's background.
inline constexpr Nanos kFaultBackground = 200 * kMillisecond;
// Python's default for how long a thread waits before it asks for the GIL.
inline constexpr Nanos kPythonSwitchInterval = 5 * kMillisecond;
// The kernel counts interrupt time in ticks of 10 ms, so less than two is rounding.
inline constexpr Nanos kMinInterruptTime = 20 * kMillisecond;
// A CPU that takes this many times its usual number of interrupts is in a storm.
inline constexpr int64_t kInterruptStorm = 5;
// Something that is this many times its usual size is of another kind.
inline constexpr int64_t kFarAboveUsual = 8;

// Initialisation

// Less than this is a first call's ordinary cost.
inline constexpr Nanos kMinInitCost = 100 * kMicrosecond;
// A shorter gap or wait is too brief for a compiler, an import or another stream to have caused it.
inline constexpr Nanos kMinInitWait = kMillisecond;
// With no sample to go by, a longer gap beside a library's call may be the program's own work.
inline constexpr Nanos kMaxUnsampledGap = 20 * kMillisecond;
// A library's own host work between two calls of its set-up takes no longer, after a wait or after cuInit.
inline constexpr Nanos kMaxSetUpGap = 5 * kMillisecond;
// A library waits this often, at most, before it tries its new kernels out.
inline constexpr uint32_t kMaxSetUpWaits = 2;
// Loading a plain kernel is quicker, so the rest set up the device runtime.
inline constexpr Nanos kSlowKernelLoad = 2 * kMillisecond;
// A library that sets itself up launches no more than this between two loads.
inline constexpr uint32_t kMaxSubmissionsBetweenLoads = 16;
// What a framework spends on a warm launch.
inline constexpr Nanos kUsualSubmission = 20 * kMicrosecond;
// A library that times one kernel is measuring, and one that times two is choosing.
inline constexpr uint32_t kMinTrials = 2;
// PyTorch has cuDNN try ten candidates, which can look alike.
inline constexpr uint32_t kMaxAlikeTrials = 12;
// After more waits than this, the program has gone back to its ordinary work.
inline constexpr uint32_t kMaxWaitsBetweenTrials = 6;
// More timings in a row than this, before a library shows in a stack, are the program's own.
inline constexpr uint64_t kMaxUnseenTimings = 3;

// Units

// Fewer repeats are no loop.
inline constexpr size_t kMinRepeats = 3;
// Warm-up ends with this many warm steps in a row, and a shorter series is no main loop.
inline constexpr size_t kSteadySteps = 8;
// If that has not happened within this many steps, initialisation is part of the loop.
inline constexpr size_t kMaxWarmupSteps = 64;
// A kernel belongs to a period if this share of neighbouring periods launch it equally often.
inline constexpr double kRegularShare = 2.0 / 3;
// A period with no wait or input is a step only if it has this share of the loop's kernels. A layer has
// fewer.
inline constexpr double kWholeVocabulary = 0.9;
// An anchor that occurs at least this share as often as another marks the same loop, and no outer one.
inline constexpr double kSameLoop = 0.625;
// No layer has this many different kernels and nearly all of the model's.
inline constexpr size_t kRichVocabulary = 16;
// Extra work in one of this many periods, or fewer, is occasional and no part of the step.
inline constexpr size_t kOccasional = 9;
// No model has this many layers, so a rare period that holds as many repeats is an epoch.
inline constexpr size_t kManyRepeats = 64;
// Two amounts that differ by less than this share are alike.
inline constexpr double kAlike = 0.1;
// A wait for producers in this share of the steps is the pace of the input. Each of 16 workers causes one.
inline constexpr double kRecurringInput = 1.0 / 16;
// Waits at one place for one thing vary by up to this factor, so an unsampled one may be of a sampled one's
// kind.
inline constexpr double kLikePause = 3;
// Going to sleep and waking take this much processor time, which is part of an idle wait.
inline constexpr Nanos kCostOfWaiting = 20 * kMicrosecond;
// With no evidence, pauses at random are idle time if they take this share of the run.
inline constexpr double kFrequentPauses = 0.1;
// Likewise for just a few pauses, in a loop that hardly works.
inline constexpr double kNearlyAllPauses = 0.99;

// Budgets

// A value is usual if no break this many spreads wide parts it from the median. Random arrivals leave
// such a break in fewer than one run of 500.
inline constexpr Nanos kUsualBreak = 16;
// A step must lose this many spreads, which is about three standard deviations, to be slow.
inline constexpr Nanos kSlowStep = 4;
// A stall with no line of its own must be this many times that loss to stand out.
inline constexpr Nanos kClearOfNoise = 2;
// Fewer copies from the GPU, or fewer bytes, are a program fetching its results and no checkpoint.
inline constexpr uint64_t kReadBackCopies = 16;
inline constexpr uint64_t kReadBackBytes = 1U << 20;

// Replays

// Kernels that are queued back to back are at most this far apart, and one starts this long after its launch.
inline constexpr Nanos kBetweenKernels = 1500;
inline constexpr Nanos kLaunchLatency = 2 * kMicrosecond;
// A Python framework takes up to this long between two launches, as for an optimiser's bookkeeping.
inline constexpr Nanos kSlowDispatch = kMillisecond;
// The peak rate of TF32 over that of fp32 is no higher on any GPU from Ampere to Hopper.
inline constexpr Nanos kTf32Speedup = 8;

// Sampled device times

// A pair of events adds this to the time of a queued kernel, as measured on Hopper against CUPTI.
inline constexpr Nanos kEventPairError = 2300;
// What is left of that error once it has been taken off.
inline constexpr Nanos kSampleDoubt = kMicrosecond;
// An empty kernel runs this long.
inline constexpr Nanos kShortestKernel = 700;
// A wait returns this long after the work has ended, and takes as long if there is none.
inline constexpr Nanos kWakeLatency = 6 * kMicrosecond;
// A kind of launch is estimated from about this many samples, and the GPU's present speed from the second.
inline constexpr double kSamplesRemembered = 256;
inline constexpr double kRecentSamples = 32;
// One sample may have waited for another rank, so it counts as at most this much slower or faster than the
// GPU's present speed.
inline constexpr double kMaxSpeedChange = 2;
// With no sample for so many launches and so long, sampling has stopped, and the old samples may be wrong.
inline constexpr uint64_t kLaunchesWithoutSample = 4096;
inline constexpr Nanos kTimeWithoutSample = 5 * kSecond;
// A call that copies returns within this time unless it waits for the GPU.
inline constexpr Nanos kBriefCopyCall = 2 * kUsualSubmission;

// Findings

// Every machine has hiccups below this now and then.
inline constexpr Nanos kNoticeable = 500 * kMicrosecond;
// One stall of this length matters by itself, if its cause is known.
inline constexpr Nanos kSeriousStall = 5 * kMillisecond;
// After warm-up, a first call matters from this length on.
inline constexpr Nanos kSeriousFirstCall = kMillisecond;
// Recurring stalls with a known cause matter from this share of the run on.
inline constexpr double kSeriousShare = 0.001;
// Any recurring cost matters from this share on, whatever its cause.
inline constexpr double kLargeShare = 0.05;
// Periodic stalls matter from this share on, however short each is.
inline constexpr double kSeriousPeriodicShare = 0.0125;
// With no cause known, one stall matters from this length on. A busy machine makes shorter ones.
inline constexpr Nanos kSeriousUnexplained = 100 * kMillisecond;
// A hidden sync or a bottleneck is a warning from this share of the step on.
inline constexpr double kSeriousShareOfStep = 0.15;
// A shift lasts this long and this many steps. A scheduler's single visit is shorter.
inline constexpr Nanos kLastingShift = 250 * kMillisecond;
inline constexpr size_t kShiftSteps = 32;
// Steps that jump to this many times their length have shifted, even with no cause known.
inline constexpr double kAbruptShift = 1.5;
// No drift of a machine makes steps this many times as long, so that is a warning whatever its cause.
inline constexpr Nanos kSeriousShift = 3;
// The shortest steps differ by this much with the CPU's clock alone.
inline constexpr Nanos kMinShift = 5 * kMicrosecond;
// A CPU's cold caches cost this much more, at least, before they are worth a note.
inline constexpr Nanos kMinWakeCost = 5 * kMicrosecond;
// A call after a pause is slow if it takes this share longer than usual. Warm calls vary by less.
inline constexpr double kColdCall = 1.0 / 3;
// A rank's usual step is named if it differs by this share from that of the others.
inline constexpr double kUnlikeRank = 0.25;
// One rank stands out if it loses this many times as much as the others.
inline constexpr Nanos kFarWorseRank = 3;

// A run with no end

// What is usual, and what share of the time a trouble takes, go by this much of the past.
inline constexpr Nanos kRecentPast = 600 * kSecond;
// So many of a trouble's serious stalls are kept from further back, which is enough to show a period.
inline constexpr size_t kOldStallsKept = 24;
// Once a process has been warm for this long, its loop is no phase of its start.
inline constexpr Nanos kEstablished = 5 * kSecond;

// Hangs

// A step or request hangs once it has made no progress for this long, and for this many times its usual p99.
inline constexpr Nanos kHangAfter = 2 * kSecond;
inline constexpr double kHangFactor = 10;
// A rank that a collector does not see may be writing a checkpoint, so a live wait for it gets this long.
inline constexpr Nanos kUnseenPeerWait = 30 * kSecond;
// The agent's first thread dump comes this soon after the last progress, unless the process is stopped.
inline constexpr Nanos kFirstDumpBy = 1700 * kMillisecond;
// A thread that polls the GPU does so again within this time.
inline constexpr Nanos kPollingPause = 500 * kMillisecond;
// A process takes no longer to end after a signal or a timeout.
inline constexpr Nanos kTimeToDie = 5 * kSecond;

// Jobs

// Processes that name the same host, and whose clocks are this close, have one clock.
inline constexpr Nanos kSameClock = 100 * kMillisecond;
// NTP slews a clock by at most 500 parts in a million, and a broken one drifts by a few times that.
inline constexpr double kWorstDrift = 0.01;
// No host's clock is further off, so ranks that ran this far apart are of different runs.
inline constexpr Nanos kWorstClock = 300 * kSecond;

// Comparisons

// An interval spans this many standard errors on each side, which is 95% of a normal distribution.
inline constexpr double kConfidence = 2;
// A run's steps are averaged in this many batches, which are long enough to be independent of each other.
inline constexpr size_t kBatches = 10;
inline constexpr double kStepsInBurst = 4;
// Two runs of one program differ by more than their steps show, since each has its own cores and addresses.
// These are standard deviations, as shares: of time on the host and on the GPU, of the p99, and of start-up.
inline constexpr double kHostRunNoise = 0.05;
inline constexpr double kGpuRunNoise = 0.01;
inline constexpr double kTailRunNoise = 0.25;
inline constexpr double kStartupRunNoise = 0.15;
// In bytes a nanosecond. No link to a GPU is faster, so a call that is has only queued its copy.
inline constexpr double kFastestUpload = 500;
// No number of runs that anyone would wait for could show a smaller gain in a start-up.
inline constexpr Nanos kMinStartGain = 10 * kMillisecond;
inline constexpr double kMinStartShare = 0.01;

// The period search

// This share of a period's occurrences is expected to be seen.
inline constexpr double kPeriodHitRate = 0.8;
// The jitters that are tried, as shares of the period.
inline constexpr std::array<double, 4> kPeriodTolerances = {0.001, 0.004, 0.016, 0.06};
// Log odds against chance, beyond the allowance for the candidates tried: a false period in 1 run of 600.
inline constexpr double kPeriodMargin = 6.5;
// A scheduler serves one preemptor in slices, which look periodic until there are this many.
inline constexpr size_t kMinSlices = 16;
// A period under this many steps is the loop's own pace. Likewise, one this many times another is a multiple.
inline constexpr double kShortestBeat = 1.5;
// Stalls that lie within this many times their own length of each other can be one burst.
inline constexpr Nanos kBurstReach = 3;
// Two periods that differ by less than this share are one.
inline constexpr double kSamePeriod = 0.02;

// Alignment

// The slowdowns from which a launch is mentioned, and from which it is a warning.
inline constexpr double kNoticeableSlowdown = 1.05;
inline constexpr double kSeriousSlowdown = 1.25;
// Misalignment that costs less in all is no warning.
inline constexpr Nanos kSeriousAlignmentLoss = kMillisecond;
// A median of fewer launches could be chance.
inline constexpr uint64_t kMinLaunches = 3;
// CUPTI's times of one kernel differ by this much anyway.
inline constexpr Nanos kTimerGrain = 2 * kMicrosecond;
// Smaller kernels are bound by latency, and lose little to alignment. In time, or else in threads.
inline constexpr Nanos kShortKernel = 10 * kMicrosecond;
inline constexpr double kFewThreads = 4096;
// A matrix product from this size on is bound by its loads. In time, or else in blocks.
inline constexpr Nanos kLongProduct = 100 * kMicrosecond;
inline constexpr double kLargeProduct = 128;
// How many times as long a large product takes if it reads this many bytes at a time, as measured on Hopper.
constexpr double fallback_slowdown(uint32_t reads) { return reads <= 2 ? 4.5 : reads <= 4 ? 3 : 2; }
// A kernel that was launched longer ago than this has finished, unless something shows otherwise.
inline constexpr Nanos kMayStillRun = kSecond;

}  // namespace coldtrace::policy
