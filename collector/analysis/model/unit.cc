#include "collector/analysis/model/unit.h"

#include <algorithm>

#include "collector/analysis/policy.h"

namespace coldtrace {

void Unit::take_in(const Operation& operation) {
  work.add(operation.work);
  device_busy[static_cast<size_t>(operation.category)] += operation.device_busy;
  computing += operation.computing;
  host += operation.host;
  tracer += operation.tracer;
  dispatching +=
      operation.host_time.dispatch + std::min(operation.host_time.in_call, policy::kUsualSubmission);
  overhead += operation.overhead;
  if (operation.work.delay > policy::kBetweenKernels && operation.work.delay < policy::kBackToBack)
    starved += operation.work.delay;
  working += operation.host_time.working;

  launches += operation.has(Operation::kRunsKernels) ? 1 : 0;
  if (operation.has(Operation::kSubmits) && !has(Operation::kSubmits)) {
    place = first_place = operation.place;
    first_name = make_key(operation.place.api, operation.name, operation.bytes);
    first_call = {operation.call.start + std::min(operation.tracer, operation.call.length()),
                  operation.call.end};
    first_delay = operation.work.delay;
  }
  if (place.stack == 0 && operation.place.stack != 0) place = operation.place;
  if (operation.has(Operation::kReadsBack) && operation.bytes > sizeof(double)) {
    // The first copies may be the step's own, which fetch its loss.
    if (operation.place.stack != 0 &&
        (read_back_place.stack == 0 || operation.bytes * read_back.copies > read_back.bytes))
      read_back_place = operation.place;
    ++read_back.copies;
    read_back.bytes += operation.bytes;
  }
  uploaded += operation.has(Operation::kUploads) ? operation.bytes : 0;
  flags |= operation.flags;
}

}  // namespace coldtrace
