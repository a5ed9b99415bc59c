#include "collector/frameworks/collectives.h"

#include "collector/frameworks/paths.h"
#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

// NCCL writes "ncclAllReduce", and PyTorch's profiler "allreduce" or "all_reduce".
bool is_any_collective(std::string_view name, std::initializer_list<std::string_view> kinds) {
  std::string letters;
  for (const char letter : name) {
    if (letter != '_') letters += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return std::ranges::any_of(kinds,
                             [&](std::string_view kind) { return letters.find(kind) != letters.npos; });
}

}  // namespace

bool is_pairwise(std::string_view collective) {
  return is_any_collective(collective, {"send", "recv", "signal"});
}

bool needs_every_rank(std::string_view collective) {
  return is_any_collective(collective, {"allreduce", "allgather", "reducescatter", "alltoall", "barrier"});
}

bool sets_up_peers(std::string_view call) {
  return is_any_collective(call, {"init", "newgroup", "split", "commdup"});
}

bool carries_out_collective(const Site* site) {
  return site != nullptr && passes_any(*site, &Framework::in_collective);
}

bool waits_for_peers(const Site* site) {
  return site != nullptr && (carries_out_collective(site) || passes_any(*site, &Framework::calls_peers));
}

std::string host_collective_in(const Site& site) {
  std::string name;
  for (const Frame& frame : site.frames) {
    if (frame.is_python && frame.file.ends_with("/distributed_c10d.py")) name = frame.function;
    if (frame.function.starts_with("MPI_") || frame.function.starts_with("PMPI_"))
      name = frame.function.substr(frame.function.find("MPI_"));
  }
  return name;
}

bool is_library_thread(const Site* site) {
  return site == nullptr || (!has_place(site) && innermost_python(*site).empty() &&
                             (site->via.empty() || passes_any(*site, &Framework::own_threads)));
}

bool waits_for_thread(const Site* site) {
  return waits_for_work(site) || (site != nullptr && passes_any(*site, &Framework::waits_for_result));
}

bool waits_for_work(const Site* site) {
  return site != nullptr && (passes_any(*site, &Framework::waits_for_work) ||
                             std::ranges::any_of(site->frames, [](const Frame& frame) {
                               return frame.function == "join" && frame.file.ends_with("/threading.py");
                             }));
}

bool talks_to_processes(const Site* site) {
  return site != nullptr && passes_any(*site, &Framework::talks_to_processes);
}

bool runs_as_worker(const Site& site) {
  return std::ranges::any_of(site.frames, [](const Frame& frame) {
    return frame.file.ends_with("multiprocessing/process.py") && frame.function == "_bootstrap";
  });
}

bool waits_for_python_lock(const Site* site) {
  return has_place(site) && site->file.ends_with(".py") && site->via.empty();
}

}  // namespace coldtrace
