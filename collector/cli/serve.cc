#include "collector/cli/analyse.h"
#include "collector/cli/output_file.h"
#include "collector/cli/signals.h"
#include "collector/cli/terminal.h"
#include "collector/cli/verbs.h"
#include "collector/host/system.h"
#include "collector/report/plain_text.h"
#include "collector/serve/clients.h"
#include "collector/serve/http_server.h"

namespace coldtrace {
namespace {

// Findings are known a few seconds after their cause.
constexpr Nanos kShortestWindow = 5 * kSecond;
constexpr Nanos kLongestSilence = 10 * kSecond;

HttpServer::Routes routes(const Board& board, const std::atomic<Nanos>& admitted_at) {
  using Page = HttpServer::Page;
  return {{"/metrics",
           [&] {
             return Page{"text/plain; version=0.0.4; charset=utf-8", board.metrics()};
           }},
          {"/findings",
           [&] {
             return Page{"application/json", board.findings()};
           }},
          {"/healthz", [&] {
             return monotonic_now() < admitted_at + kLongestSilence
                        ? Page{"text/plain", "ok\n"}
                        : Page{"text/plain", "no process is being admitted; restart the service\n", 503};
           }}};
}

}  // namespace

int run_serve(const ServeOptions& options) {
  const std::optional<uint64_t> budget = parse_size(options.disk_budget);
  if (!budget)
    throw std::runtime_error("--disk-budget " + options.disk_budget + " is not a size; write it like 500MB");
  const Nanos keep = time_option("--keep", options.keep).value_or(0);
  if (keep < kShortestWindow)
    throw std::runtime_error("--keep " + options.keep + " would miss the findings; give 5s or more");

  const Signals signals;
  Board board(say);
  std::atomic<Nanos> admitted_at{monotonic_now()};
  const HttpServer http(options.listen, routes(board, admitted_at));
  ServiceSocket socket(options.socket.empty() ? options.folder + "/coldtrace.sock" : options.socket);
  WindowStore store(options.folder, *budget, board);
  Clients clients(board, store, keep);
  say("serving http://" + http.address() +
      "/metrics; start programs with COLDTRACE_SOCKET=" + shell_word(socket.path()));
  while (!signals.wait(20 * kMillisecond)) {
    clients.admit(socket);
    admitted_at = monotonic_now();
  }
  return 0;
}

}  // namespace coldtrace
