#include "collector/cli/recording.h"
#include "collector/cli/signals.h"
#include "collector/cli/terminal.h"
#include "collector/cli/verbs.h"

namespace coldtrace {
namespace {

AgentLink receive_own_agent() {
  try {
    if (std::optional<AgentLink> link = receive_agent(STDIN_FILENO)) return std::move(*link);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::not_a_socket) throw;
  }
  throw std::runtime_error("collect is for libcoldtrace.so to start; use coldtrace record");
}

}  // namespace

int run_collect() {
  const Signals signals;
  Symbolizer symbolizer;
  TracedProcess process(receive_own_agent(), symbolizer, ReadUntil::Goodbye);
  const ProcessInfo& info = process.info();
  say_in_debug("collecting from pid " + std::to_string(info.pid) + " as pid " + std::to_string(getpid()));
  Recording recording(create_output({"", info.fact("program"), info.pid}), hang_after_from_environment(),
                      [&] { return process.stand_by(); });

  // A service manager sends SIGTERM to the whole group, and the program may take a while to obey.
  constexpr Nanos kGraceAfterSignal = 5 * kSecond;
  Nanos give_up_at = kLatestTime;
  while (true) {
    if (std::optional<Batch> batch = process.poll()) {
      if (process.awaits_details()) {
        recording.consume_last_events(std::move(*batch));
        process.announce(ring::CollectorState::Reporting);
      } else {
        recording.consume(std::move(*batch));
      }
    }
    if (process.done()) break;
    recording.watch_for_hangs();
    if (signals.wait(Recording::kPollInterval))
      give_up_at = std::min(give_up_at, monotonic_now() + kGraceAfterSignal);
    if (monotonic_now() > give_up_at) process.let_go();
  }
  recording.finish_and_print();
  process.announce(ring::CollectorState::Done);
  return 0;
}

}  // namespace coldtrace
