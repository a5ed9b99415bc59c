#pragma once

#include "agent/recorder/kernels.h"
#include "proto/ring.h"

namespace coldtrace::agent {

// Call once. It picks the secret that keeps scalar arguments from being guessed from their digest.
void prepare_argument_scan();

// Fills in the record's pointer candidates and scalar digest.
void scan_arguments(const Kernel& kernel, const AcceptedLaunch& launch, ring::LaunchRecord& record);

}  // namespace coldtrace::agent
