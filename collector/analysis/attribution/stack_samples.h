// What the samples of a thread's stack say about a gap.
#pragma once

#include "collector/analysis/attribution/attribution_input.h"

namespace coldtrace {

struct StackSample {
  Nanos time = 0;
  Nanos stands_for = 0;  // this much of the gap
  host_sample::StackSample content;

  bool is_blocked() const { return content.wait != 0; }
  bool waits_for_gil() const { return content.target == static_cast<int64_t>(WaitTarget::Gil); }
  StackId stack() const { return static_cast<StackId>(content.stack); }
};

// In order. Each stands for the time that is nearer to it than to any other.
std::vector<StackSample> samples_in(const AttributionInput& input);

// For the time of which the scheduler's records say nothing.
void infer_state_from_samples(AttributionInput& input);

void note_running_place(AttributionInput& input);

PeerSamples count_peer_samples(const AttributionInput& input);

}  // namespace coldtrace
