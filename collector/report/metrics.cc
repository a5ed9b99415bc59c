#include "collector/report/metrics.h"

#include <fmt/format.h>

#include "collector/analysis/stats/quantiles.h"
#include "collector/events/base_name.h"
#include "collector/events/slices.h"
#include "collector/report/plain_text.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxPrograms = 32;
constexpr const char* kOther = "other";
constexpr Nanos kStayForLabel = 5 * kSecond;
constexpr Nanos kLongStay = 300 * kSecond;
constexpr size_t kMaxRanks = 256;
constexpr size_t kLongestName = 64;

double seconds(double nanoseconds) { return nanoseconds / kSecond; }

// Anyone may read the metrics, and a program may give itself a title such as "worker /home/ann/data".
std::string without_paths(std::string_view program) {
  const size_t slash = program.find('/');
  if (slash == std::string_view::npos) return std::string(program);
  const size_t space = program.find(' ');
  return space < slash ? std::string(program.substr(0, space)) : base_name(program.substr(0, space));
}

std::string label_value(const std::string& name) {
  return printable(without_paths(name).substr(0, kLongestName));
}

std::string program_label(const std::string& program) {
  const std::string name = label_value(program);
  return name.empty() ? "unknown" : name;
}

// The value must be printable.
std::string label(std::string_view name, std::string_view value) {
  std::string text = std::string(name) + "=\"";
  for (const char letter : value) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += letter;
  }
  return text + '"';
}

std::string labels_of(const ProgramMetrics::Topic& topic) {
  return "," + label("kind", topic.first) + "," + label("cause", cause_name(topic.second));
}

class Exposition {
 public:
  explicit Exposition(const Metrics& metrics) : metrics_(metrics) {}

  void single(std::string_view name, std::string_view type, std::string_view help, uint64_t value) {
    begin(name, type, help);
    text_ += fmt::format("{} {}\n", name_, value);
  }

  // `write` gets each program's metrics, and calls `sample` or `histogram`.
  template <typename Write>
  void by_program(std::string_view name, std::string_view type, std::string_view help, Write write) {
    begin(name, type, help);
    for (const auto& [program, metrics] : metrics_.programs) {
      program_ = label("program", program);
      write(metrics);
    }
  }

  // The same for each rank, with whether it is just one.
  template <typename Write>
  void by_rank(std::string_view name, std::string_view type, std::string_view help, Write write) {
    begin(name, type, help);
    for (const auto& [labels, metrics] : metrics_.ranks.entries) {
      const auto& [program, job, rank] = labels;
      program_ = label("program", program) + "," + label("job_id", job) + "," + label("rank", rank);
      write(metrics, !rank.empty());
    }
  }

  template <typename Number>
  void sample(Number value, std::string_view labels = "", std::string_view suffix = "") {
    text_ += fmt::format("{}{}{{{}{}}} {}\n", name_, suffix, program_, labels, value);
  }

  void histogram(const Histogram& times, const std::string& labels = "") {
    if (times.total == 0) return;
    uint64_t count = 0;
    for (size_t bucket = 0; bucket < times.counts.size(); ++bucket) {
      const bool is_last = bucket == Histogram::kUpperBounds.size();
      const std::string bound =
          is_last ? "+Inf" : fmt::format("{}", seconds(Histogram::kUpperBounds[bucket]));
      sample(count += times.counts[bucket], labels + "," + label("le", bound), "_bucket");
    }
    sample(seconds(times.total), labels, "_sum");
    sample(count, labels, "_count");
  }

  const std::string& text() const { return text_; }

 private:
  void begin(std::string_view name, std::string_view type, std::string_view help) {
    name_ = "coldtrace_" + std::string(name);
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
  }

  const Metrics& metrics_;
  std::string name_;
  std::string program_;
  std::string text_;
};

void add_loop_times(Exposition& out) {
  using Program = const ProgramMetrics&;
  const auto share = [&out](std::optional<Nanos> part, Program one) {
    if (part && one.latest_loop.span > 0 && one.processes > 0)
      out.sample(std::min(ratio(*part, one.latest_loop.span), 1.0));
  };
  const auto total = [&out](std::optional<Nanos> time, Program one) {
    if (time && one.loop.span > 0) out.sample(seconds(*time));
  };
  out.by_program("loop_seconds_total", "counter", "The wall time that the steps span, idleness included.",
                 [&](Program one) { total(one.loop.span, one); });
  out.by_program("idle_seconds_total", "counter", "The part of that in which the loop was idle.",
                 [&](Program one) { total(one.loop.idle, one); });
  out.by_program("gpu_busy_seconds_total", "counter", "The part in which the GPU ran the loop's work.",
                 [&](Program one) { total(one.loop.gpu_busy, one); });
  out.by_program("idle_ratio", "gauge", "The idle share of the latest steps' wall time.",
                 [&](Program one) { share(one.latest_loop.idle, one); });
  out.by_program("gpu_busy_ratio", "gauge", "The share of it in which the GPU was busy.",
                 [&](Program one) { share(one.latest_loop.gpu_busy, one); });
}

void add_ranks(Exposition& out) {
  using Rank = const RankMetrics&;
  out.by_rank("seconds_since_progress", "gauge",
              "How long a step or request has stood still. It is 0 while the process is idle.",
              [&](Rank one, bool /*is_one*/) { out.sample(seconds(one.since_progress)); });
  out.by_rank("hung", "gauge", "Whether the process is in a hang now.", [&](Rank one, bool /*is_one*/) {
    out.sample(one.is_culprit ? 1 : 0, "," + label("role", "culprit"));
    out.sample(one.is_victim ? 1 : 0, "," + label("role", "victim"));
  });
  out.by_rank("rank_steps_total", "counter", "The steps of one rank.", [&](Rank one, bool is_one) {
    if (is_one) out.sample(one.totals.steps);
  });
  out.by_rank(
      "rank_step_seconds_total", "counter", "Their time, by what it went to.", [&](Rank one, bool is_one) {
        for (size_t category = 0; is_one && one.totals.steps > 0 && category < kCategoryNames.size();
             ++category)
          out.sample(seconds(one.totals.budget[category]), "," + label("category", kCategoryNames[category]));
      });
}

}  // namespace

RankMetrics& Ranks::of(const std::string& program, const std::string& job, std::optional<uint32_t> rank) {
  const Labels own(label_value(program), label_value(job), rank ? std::to_string(*rank) : "");
  return entries[entries.size() < kMaxRanks || entries.contains(own) ? own : Labels("other", "", "")];
}

void ProgramMetrics::add(const ProgramMetrics& news) {
  processes += news.processes;
  events += news.events;
  dropped += news.dropped;
  steps.add(news.steps);
  requests.add(news.requests);
  loop.span += news.loop.span;
  loop.idle += news.loop.idle;
  if (news.loop.gpu_busy) loop.gpu_busy = loop.gpu_busy.value_or(0) + *news.loop.gpu_busy;
  if (news.loop.span > 0) latest_loop = news.loop;
  for (size_t kind = 0; kind < calls.size(); ++kind) calls[kind].add(news.calls[kind]);
  for (const auto& [topic, count] : news.findings) findings[topic] += count;
  for (const auto& [topic, time] : news.lost) lost[topic] += time;
  for (const auto& [key, time] : news.last_seen_at) last_seen_at[key] = time;
}

void Metrics::connect(const std::string& program, Nanos now) {
  Presence& own = presence[program_label(program)];
  if (own.processes == 0) own.since = now;
  ++of(program, now).processes;
  ++own.processes;
}

void Metrics::disconnect(const std::string& program, Nanos now) {
  const std::string name = program_label(program);
  --of(program, now).processes;
  Presence& own = presence[name];
  if (--own.processes > 0) return;
  own.is_service = own.is_service || now > own.since + kLongStay;
  own.since = now;
  if (!programs.contains(name)) presence.erase(name);
}

ProgramMetrics& Metrics::of(const std::string& program, Nanos now) {
  const std::string name = program_label(program);
  if (const auto labelled = programs.find(name); labelled != programs.end()) return labelled->second;
  const Presence own = presence.contains(name) ? presence[name] : Presence();
  if (programs.size() - programs.count(kOther) >= kMaxPrograms) {
    if (own.processes == 0 || now < own.since + kStayForLabel) return programs[kOther];
    // A service that is only being restarted goes last.
    const auto is_kept = [&](const auto& one) { return one.second.processes > 0 || one.first == kOther; };
    const auto oldest = std::ranges::min_element(presence, {}, [&](const auto& one) {
      return std::tuple(is_kept(one), one.second.is_service, one.second.since);
    });
    if (is_kept(*oldest) || now < oldest->second.since + kStayForLabel) return programs[kOther];
    programs.erase(oldest->first);
    presence.erase(oldest);
  }
  if (own.processes > 0) programs[kOther].processes -= own.processes;
  programs[name].processes = own.processes;
  return programs[name];
}

std::string metrics_text(const Metrics& metrics) {
  using Program = const ProgramMetrics&;
  Exposition out(metrics);
  out.by_program("processes", "gauge", "Processes that are connected.",
                 [&](Program one) { out.sample(one.processes); });
  out.by_program("events_total", "counter", "Events received.", [&](Program one) { out.sample(one.events); });
  out.by_program("dropped_events_total", "counter", "Events lost, also while no collector was running.",
                 [&](Program one) { out.sample(one.dropped); });
  out.by_program("step_duration_seconds", "histogram", "Steps of the program's loop, less idleness.",
                 [&](Program one) { out.histogram(one.steps); });
  out.by_program("request_duration_seconds", "histogram", "The NVTX ranges that --request names.",
                 [&](Program one) { out.histogram(one.requests); });
  add_loop_times(out);
  out.by_program("call_duration_seconds", "histogram", "GPU calls, on the host.", [&](Program one) {
    for (size_t kind = 0; kind < one.calls.size(); ++kind)
      out.histogram(one.calls[kind], "," + label("call", name_of(static_cast<CallKind>(kind))));
  });
  out.by_program("findings_total", "counter", "Warnings and errors logged, by their leading cause.",
                 [&](Program one) {
                   for (const auto& [topic, count] : one.findings) out.sample(count, labels_of(topic));
                 });
  out.by_program("lost_seconds_total", "counter", "Time lost to findings of any severity.", [&](Program one) {
    for (const auto& [topic, time] : one.lost) out.sample(seconds(time), labels_of(topic));
  });
  out.by_program("finding_last_seen_timestamp_seconds", "gauge",
                 "When a warning or error last appeared or recurred.", [&](Program one) {
                   for (const auto& [key, time] : one.last_seen_at)
                     out.sample(time / kSecond, labels_of(key.first) + "," +
                                                    label("after_warmup", key.second ? "true" : "false"));
                 });
  add_ranks(out);
  out.single("refused_connections_total", "counter", "Connections that were no agent's, or one too many.",
             metrics.refused);
  out.single("memory_resets_total", "counter", "Analyses that started afresh for lack of memory.",
             metrics.memory_resets);
  out.single("saved_windows_total", "counter", "Traces saved around findings.", metrics.windows_saved);
  out.single("lost_windows_total", "counter", "Traces that could not be saved.", metrics.windows_lost);
  out.single("stored_bytes", "gauge", "The size of the saved traces.", metrics.stored_bytes);
  out.single("otlp_sent_spans_total", "counter", "Spans that the OTLP receiver took.", metrics.spans_sent);
  out.single("otlp_rejected_spans_total", "counter", "Spans that it refused.", metrics.spans_rejected);
  out.single("otlp_dropped_spans_total", "counter", "Spans given up while it did not answer.",
             metrics.spans_dropped);
  return out.text();
}

}  // namespace coldtrace
