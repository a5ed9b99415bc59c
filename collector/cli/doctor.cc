#include <sched.h>
#include <sys/wait.h>

#include <iostream>

#include "collector/attach/agent_connection.h"
#include "collector/attach/injection.h"
#include "collector/cli/probe.h"
#include "collector/cli/terminal.h"
#include "collector/cli/traced_command.h"
#include "collector/cli/verbs.h"
#include "collector/host/host_watch.h"
#include "collector/report/coverage.h"
#include "collector/report/plain_text.h"

namespace coldtrace {
namespace {

bool verdict(bool fine, const std::string& text) {
  std::cout << (fine ? "ok       " : "missing  ") << printable(text) << '\n' << std::flush;
  return fine;
}

bool check_agent() {
  const std::string library = agent_library();
  if (!std::filesystem::exists(library)) {
    return verdict(false,
                   "agent: no " + library + "; keep the command and the library in their installed layout");
  }
  verdict(true, "agent: " + library);
  if (COLDTRACE_HAS_CUDA == 0) {
    verdict(false, "level full: not built; install the CUDA Toolkit (12.4 or later) and run scripts/build");
  }
  return true;
}

bool check_driver(int status) {
  if (!WIFEXITED(status))
    return verdict(false, "GPU: a trial run crashed; check nvidia-smi and the kernel log");
  switch (static_cast<ProbeResult>(WEXITSTATUS(status))) {
    case ProbeResult::Worked:
      return true;
    case ProbeResult::NoDriver:
      return verdict(false,
                     "driver: no libcuda.so.1; install NVIDIA's driver, or give the container the GPU");
    case ProbeResult::NoDevice:
      return verdict(false, "GPU: the driver finds none; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    default:
      return verdict(false,
                     "GPU: it refused a context; check its free memory and compute mode in nvidia-smi");
  }
}

// Traces a real program, so that this checks the very search and set-up that a user's run would get.
bool check_tracing() {
  setenv("COLDTRACE_LEVEL", "full", 1);
  TracedCommand probe;
  if (probe.start({std::filesystem::read_symlink("/proc/self/exe"), "probe"}) != 0) {
    return verdict(false, "a trial run: this command cannot start itself; reinstall it");
  }
  Recording recording({});
  if (!check_driver(probe.collect_into(recording))) return false;
  const Report report = recording.finish();
  if (report.processes.empty()) {
    return verdict(false,
                   "agent: it did not start; run a program with LD_PRELOAD set to it, and it says why");
  }
  const ProcessSummary& process = report.processes[0];
  verdict(true, "driver: CUDA " + process.info.fact("driver"));
  for (const Device& device : process.info.devices) {
    verdict(true, "GPU " + std::to_string(device.ordinal) + ": " + device.name + ", sm_" +
                      std::to_string(device.major) + std::to_string(device.minor));
  }
  for (const auto& [source, why] : process.info.unavailable) {
    if (source != "context-switches" && source != "nvml")
      verdict(false, std::string(source).append(": ").append(explain_unavailable(why)));
  }
  if (process.info.level != "full") return verdict(true, "level light: calls, with no device times");
  return process.devices_used.empty()
             ? verdict(false,
                       "device times: CUPTI gave none; set COLDTRACE_CUPTI to one that matches the driver")
             : verdict(true, "level full: calls and device times, CUPTI API " + process.info.fact("cupti"));
}

// What tells the causes of spikes. None of it needs a GPU but NVML.
void check_evidence() {
  const PerfRing switches(open_event(software_event(PERF_COUNT_SW_DUMMY), 0, -1));
  const int refusal = errno;
  verdict(static_cast<bool>(switches), "context-switches: " + (switches ? "preemption and sleep are measured"
                                                                        : explain_perf_refusal(refusal)));
  const bool sees_all =
      static_cast<bool>(open_event(software_event(PERF_COUNT_SW_DUMMY), -1, std::max(sched_getcpu(), 0)));
  verdict(sees_all, sees_all
                        ? "rivals: the task that took a CPU is measured"
                        : "rivals: the task that took a CPU is only inferred; to measure it, run as root, "
                          "or set kernel.perf_event_paranoid to 0, or to 2 with CAP_PERFMON");
  const Nvml nvml;
  verdict(
      nvml.trouble().empty(),
      "nvml: " + (nvml.trouble().empty() ? "a GPU's clocks and other processes are known" : nvml.trouble()));
}

void check_output() {
  if (access(".", W_OK) == 0) {
    verdict(true, "output: this folder is writable");
  } else {
    verdict(false, "output: this folder is not writable, so traces go to TMPDIR; or set COLDTRACE_OUTPUT");
  }
}

bool check_agent_in(const LiveProcess& process) {
  const std::optional<AgentConnection> agent = AgentConnection::find(process);
  if (!agent) return false;
  const bool is_dormant = agent->link().region->header.level == ring::Level::Off;
  return verdict(true, process.label() + (is_dormant ? ": dormant" : ": being traced") +
                           ", and ready for coldtrace attach");
}

void check_process(const LiveProcess& process) {
  const std::string name = process.label();
  try {
    if (check_agent_in(process)) return;
  } catch (const std::runtime_error& error) {
    verdict(false, error.what());
    return;
  }
  if (process.mappings().empty()) {
    verdict(false, name + ": its memory map cannot be read; run doctor as its user");
  } else if (!process.has_library("libcoldtrace.so")) {
    verdict(false, name + ": no agent; restart it with LD_PRELOAD=" + shell_word(agent_library().string()));
    const std::string obstacle = obstacle_to_injection(process);
    verdict(obstacle.empty(),
            "injection: " + (obstacle.empty() ? "coldtrace attach --inject should work" : obstacle));
  } else if (!process.has_library("memfd:coldtrace")) {
    verdict(true, name + ": has the agent, and has not used CUDA yet");
  } else {
    verdict(false, name + ": has the agent, but cannot be attached; see its stderr");
  }
}

}  // namespace

int run_doctor(std::optional<int> pid) {
  const std::optional<LiveProcess> process = pid ? std::optional<LiveProcess>(*pid) : std::nullopt;
  const bool can_trace = check_agent() && check_tracing();
  check_evidence();
  check_output();
  if (process) check_process(*process);
  std::cout << (can_trace
                    ? "\nReady to trace.\n"
                    : "\nNot ready to trace CUDA here. OpenCL, and reading traces, need no NVIDIA driver.\n");
  return 0;
}

}  // namespace coldtrace
