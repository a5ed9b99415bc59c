#include <malloc.h>
#include <sys/stat.h>

#include <filesystem>

#include "collector/cli/option_values.h"
#include "collector/cli/signals.h"
#include "collector/cli/terminal.h"
#include "collector/cli/verbs.h"
#include "collector/cli/view.h"
#include "collector/host/system.h"
#include "collector/otlp/sender.h"
#include "collector/otlp/spans.h"
#include "collector/report/json_report.h"
#include "collector/report/plain_text.h"
#include "collector/serve/admission.h"
#include "collector/serve/findings_file.h"
#include "collector/serve/http_server.h"
#include "collector/serve/placement.h"
#include "collector/view/html_page.h"

namespace coldtrace {
namespace {

// Findings are known a few seconds after their cause.
constexpr Nanos kShortestWindow = 5 * kSecond;
constexpr uint64_t kLeastMemory = 50'000'000;
constexpr Nanos kHangReviewInterval = 500 * kMillisecond;
constexpr Nanos kShortWait = 5 * kMillisecond;
constexpr Nanos kUpkeepInterval = 2 * kSecond;
constexpr Nanos kLongestSilence = 10 * kSecond;

using WebPage = HttpServer::Page;
constexpr const char* kHtml = "text/html; charset=utf-8";

WebPage window_page(FindingsStore& findings_store, const UnitOptions& units, std::string_view query) {
  constexpr std::string_view kKey = "finding=";
  const std::optional<LiveFinding> live =
      query.starts_with(kKey) ? findings_store.find(number_in(query.substr(kKey.size()))) : std::nullopt;
  if (!live || live->trace.empty())
    return {"text/plain", "No trace is kept for that finding; see /findings for those that have one.\n", 404};
  try {
    return {kHtml,
            page_of({live->trace}, {.units = units, .needs_named_ranges = false},
                    {.finding_key = key_of(*live),
                     .moment = live->restored ? std::nullopt : std::optional(live->finding().moment())})};
  } catch (const std::runtime_error&) {
    if (std::filesystem::exists(live->trace)) throw;
    findings_store.note_removed(live->trace);
    return {"text/plain", "The trace of that finding has been deleted.\n", 404};
  }
}

WebPage health_page(Nanos admitted_at) {
  if (monotonic_now() < admitted_at + kLongestSilence) return {"text/plain", "ok\n"};
  return {"text/plain", "no process is being admitted; restart the service\n", 503};
}

HttpServer::Routes routes(FindingsStore& findings_store, const UnitOptions& units,
                          const std::atomic<Nanos>& admitted_at) {
  HttpServer::Routes pages;
  pages["/"] = {[&](auto /*query*/) { return WebPage{kHtml, html_page(findings_store.view_data())}; }};
  pages["/view.json"] = {[&](auto /*query*/) {
    return WebPage{"application/json", findings_store.view_data()};
  }};
  pages["/window"] = {[&](auto query) { return window_page(findings_store, units, query); },
                      HttpServer::Audience::Admitted, true};
  pages["/findings"] = {[&](auto /*query*/) {
    return WebPage{"application/json", findings_store.findings()};
  }};
  pages["/metrics"] = {[&](auto /*query*/) {
                         return WebPage{"text/plain; version=0.0.4; charset=utf-8", findings_store.metrics()};
                       },
                       HttpServer::Audience::Anyone};
  pages["/healthz"] = {[&](auto /*query*/) { return health_page(admitted_at); },
                       HttpServer::Audience::Anyone};
  return pages;
}

std::unique_ptr<OtlpSender> send_spans(OtlpEndpoint endpoint, FindingsStore& findings_store) {
  const auto count = [&findings_store](uint64_t sent, uint64_t rejected, uint64_t dropped) {
    findings_store.update([&](Metrics& metrics) {
      metrics.spans_sent += sent;
      metrics.spans_rejected += rejected;
      metrics.spans_dropped += dropped;
    });
  };
  auto sender = std::make_unique<OtlpSender>(std::move(endpoint), count, say);
  const auto send = [sender = sender.get()](const auto& what, const ProcessSummary& process) {
    sender->send(otlp_span(what, process));
  };
  findings_store.listen({send, send});
  return sender;
}

void warn_if_token_is_exposed(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && (status.st_mode & S_IROTH) != 0)
    say("any user who can reach " + path + " can read the token; run chmod o-r " + shell_word(path));
}

}  // namespace

int run_serve(const ServeOptions& options) {
  const uint64_t budget = size_option("--disk-budget", options.disk_budget);
  const uint64_t memory_limit = size_option("--memory-budget", options.memory_budget);
  const Nanos keep = time_option("--keep", options.keep).value_or(0);
  const std::optional<Nanos> hang_after = hang_option("--hang-after", options.units.hang_after);
  if (keep < kShortestWindow)
    throw std::runtime_error("--keep " + options.keep + " would miss the findings; give 5s or more");
  if (memory_limit < kLeastMemory) {
    throw std::runtime_error("--memory-budget " + options.memory_budget +
                             " is too little to watch a program; give 50MB or more");
  }
  const std::optional<OtlpEndpoint> receiver =
      options.otlp.empty() ? std::nullopt : std::optional(OtlpEndpoint::parse(options.otlp));
  AccessPolicy access(options.token_file.empty() ? std::nullopt : std::optional(Token(options.token_file)));
  // Whoever can write to the socket's folder can replace the socket, and so receive every program's events.
  umask(umask(0) | S_IWGRP | S_IWOTH);

  OwnPlacement placement;
  // With an arena for each thread, little of what one client frees would serve the next.
  mallopt(M_ARENA_MAX, 1);
  const Signals signals;
  FindingsStore findings_store(say);
  const std::unique_ptr<OtlpSender> spans = receiver ? send_spans(*receiver, findings_store) : nullptr;
  std::atomic<Nanos> admitted_at{monotonic_now()};
  const HttpServer http(normalised(options.listen), routes(findings_store, options.units, admitted_at),
                        std::move(access));
  // First, since the socket may be in this folder, and would make it with a wider mode.
  make_window_folder(options.folder);
  ServiceSocket socket(options.socket.empty() ? options.folder + "/coldtrace.sock" : options.socket);
  const FindingsFile findings_file(options.folder, findings_store);
  WindowStore windows(options.folder, budget, findings_store);
  HangWatch hangs(findings_store, hang_after);
  MemoryBudget memory(memory_limit);
  const ServiceParts service{findings_store, windows, hangs,
                             memory,         keep,    {options.units.step, options.units.request}};
  Symbolizer symbolizer;
  ClientPool pool;
  Admission admission(service, symbolizer, pool);
  say("serving http://" + http.address() +
      "/ and its /metrics; start programs with COLDTRACE_SOCKET=" + shell_word(socket.path()));
  warn_if_token_is_exposed(options.token_file);
  Nanos upkeep_at = 0;
  size_t most_clients = 0;  // since memory was last given back
  // The short wait is for greetings, and keeps a connection that cannot be accepted from making this spin.
  for (Nanos woke_at = 0;; woke_at = monotonic_now()) {
    if (!admission.awaits_greeting() && signals.wait(kHangReviewInterval, socket.descriptor())) break;
    if (monotonic_now() < woke_at + kShortWait && signals.wait(kShortWait)) break;
    admission.admit(socket);
    const Nanos now = admitted_at = monotonic_now();
    hangs.review(now);
    most_clients = std::max(most_clients, pool.size());
    if (now < upkeep_at) continue;
    upkeep_at = now + kUpkeepInterval;
    placement.avoid(pool.cpus_in_use());
    if (std::exchange(most_clients, pool.size()) > pool.size()) memory.give_back(now);
    memory.give_back_after_peak(now);
  }
  return 0;
}

}  // namespace coldtrace
