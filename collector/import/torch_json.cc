#include "collector/import/torch_json.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "collector/import/json_objects.h"
#include "collector/import/torch_collectives.h"

namespace coldtrace::foreign {
namespace {

// Through a double, as any program that rewrites the file takes it, so that both give one result.
std::optional<Nanos> from_microseconds(std::optional<double> time) {
  if (!time || !(std::abs(*time) < 0x1p61 / kMicrosecond)) return std::nullopt;
  return std::llround(static_cast<long double>(*time) * kMicrosecond);
}

// Older files have ids such as "stream 7".
uint32_t id_at(const Fields& event, std::string_view path, uint32_t otherwise = 0) {
  if (const std::optional<int64_t> id = event.whole(path)) return static_cast<uint32_t>(*id);
  const std::string_view text = event.text(path);
  const size_t digits = text.find_first_of("0123456789");
  if (digits != std::string_view::npos)
    std::from_chars(text.data() + digits, text.data() + text.size(), otherwise);
  return otherwise;
}

// Of a name such as "Memcpy DtoD (Device -> Device)". A is an array, and P a peer GPU.
bool is_device_to_device(std::string_view name) {
  const auto says = [name](std::string_view word) { return name.find(word) != std::string_view::npos; };
  return std::ranges::any_of(std::array{"DtoD", "DtoA", "AtoD", "AtoA", "PtoP"}, says) && !says("Managed");
}

class Profile {
 public:
  explicit Profile(Records& records) : records_(records), collectives_(records) {}

  bool is_trace() const { return is_trace_; }

  void take(const std::string& member, const Fields& fields) {
    ProcessInfo& info = records_.info;
    // Its "schemaVersion" proves nothing: Grafana's dashboards and Docker's manifests have one too.
    is_trace_ = is_trace_ || member == "deviceProperties";
    if (member == "traceEvents" || member.empty()) {
      take_event(fields);
    } else if (member == "deviceProperties") {
      info.devices.push_back({id_at(fields, "id"), std::string(fields.text("name")),
                              id_at(fields, "computeMajor"), id_at(fields, "computeMinor")});
    } else if (member == "distributedInfo" && fields.whole("rank")) {
      info.facts["RANK"] = std::to_string(id_at(fields, "rank"));
      rank_ = id_at(fields, "rank");
    } else if (member == "baseTimeNanoseconds") {
      records_.epoch = std::clamp<Nanos>(fields.whole("").value_or(0), 0, Nanos{1} << 61);
    } else if (member == "host_name") {
      info.facts["host"] = fields.text("");
    }
  }

  void finish() { collectives_.finish(rank_); }

  // A schedule that lets two steps pass has seen the start go by.
  bool missed_start() const { return first_step_.value_or(0) >= 2; }

 private:
  void take_event(const Fields& event) {
    const std::string_view phase = event.text("ph");
    is_trace_ = is_trace_ || !phase.empty();
    if (phase == "M" && event.text("name") == "process_name")
      records_.programs[id_at(event, "pid", kUnknown)] = event.text("args.name");
    if (phase != "X") return;
    const std::optional<Nanos> start = from_microseconds(event.real("ts"));
    const std::optional<Nanos> length = from_microseconds(event.real("dur"));
    // With no time, it is counted as senseless if it is of a kind that matters.
    const Records::Timed timed{start.value_or(0),
                               start && length ? *start + *length : -1,
                               {id_at(event, "pid"), id_at(event, "tid")},
                               event.whole("args.correlation")};
    const std::string_view category = event.text("cat");
    const std::string_view name = event.text("name");
    if (category == "cuda_runtime" || category == "cuda_driver" || category == "Runtime") {
      records_.add_call(timed, name, std::nullopt);
    } else if (category == "cpu_op" || category == "Operator" || category == "user_annotation") {
      const bool is_step = note_step(name);
      records_.add_range(timed, is_step || category == "user_annotation" ? Type::Annotation : Type::Operator,
                         name);
      collectives_.add(event, timed);
    } else if (category == "cuda_sync") {
      if (timed.correlation) take_wait(event, *timed.correlation);
    } else if (category == "overhead") {
      records_.add_overhead(
          {timed.start, timed.end, event.whole("pid") > 0 && timed.where.owner != 0 ? timed.where : Where{}},
          name);
    } else if (category == "kernel" || category == "Kernel") {
      take_device_op(event, timed, DeviceOpKind::Kernel);
    } else if (category == "gpu_memcpy" || category == "Memcpy") {
      take_device_op(event, timed, DeviceOpKind::Copy);
    } else if (category == "gpu_memset" || category == "Memset") {
      take_device_op(event, timed, DeviceOpKind::Fill);
    }
  }

  // The file names the call that recorded the event, so that call's correlation serves as the event's id.
  // With no such call, the wait's own does: a wait with no event would be one for the whole context.
  void take_wait(const Fields& event, int64_t correlation) {
    const auto stream_at = [&](std::string_view path) {
      return static_cast<uint32_t>(event.whole(path).value_or(kUnknown));  // which is also what -1 gives
    };
    Operands operands{stream_at("args.stream")};
    if (event.text("name") == "Event Sync") operands.stream = kUnknown;
    if (event.text("name") == "Event Sync" || event.text("name") == "Stream Wait Event") {
      const int64_t record = event.whole("args.wait_on_cuda_event_record_corr_id").value_or(-1);
      operands.event = static_cast<uint32_t>(record > 0 ? record : correlation);
      if (record > 0)
        records_.add_operands(kUnknown, record, {stream_at("args.wait_on_stream"), operands.event});
    }
    records_.add_operands(kUnknown, correlation, operands);
  }

  void take_device_op(const Fields& event, Records::Timed timed, DeviceOpKind kind) {
    constexpr std::array kShape = {"args.grid.0",  "args.grid.1",  "args.grid.2",       "args.block.0",
                                   "args.block.1", "args.block.2", "args.shared memory"};
    timed.where = {kUnknown, id_at(event, "args.stream", timed.where.owner),
                   id_at(event, "args.device", timed.where.pid)};
    const std::string_view name = event.text("name");
    What details{.bytes = static_cast<uint64_t>(std::max<int64_t>(event.whole("args.bytes").value_or(0), 0)),
                 .pageable = kind == DeviceOpKind::Copy && name.find("Pageable") != std::string_view::npos,
                 .device_to_device = kind == DeviceOpKind::Copy && is_device_to_device(name)};
    if (kind == DeviceOpKind::Copy)
      details.subject = records_.copying_call(name.find("HtoD") != name.npos, name.find("DtoH") != name.npos);
    if (kind == DeviceOpKind::Kernel)
      std::ranges::transform(kShape, details.shape.begin(),
                             [&](const char* path) { return id_at(event, path); });
    records_.add_device_op(timed, kind, kind == DeviceOpKind::Kernel ? name : "", details);
  }

  bool note_step(std::string_view name) {
    constexpr std::string_view kStep = "ProfilerStep#";
    if (!name.starts_with(kStep)) return false;
    uint64_t step = 0;
    std::from_chars(name.data() + kStep.size(), name.data() + name.size(), step);
    first_step_ = std::min(step, first_step_.value_or(step));
    return true;
  }

  Records& records_;
  TorchCollectives collectives_;
  std::optional<uint32_t> rank_;
  bool is_trace_ = false;
  std::optional<uint64_t> first_step_;
};

}  // namespace

Records read_torch_json(const std::string& path, const Listener& listener) {
  Records records;
  records.info.facts["imported-from"] = "the PyTorch profiler";
  Profile profile(records);
  const JsonEnd end = read_json_objects(
      path, listener, [&](const std::string& member, const Fields& fields) { profile.take(member, fields); });
  constexpr const char* kAdvice = "; give a file from torch.profiler's export_chrome_trace";
  if (records.all.empty() && !end.past_limit.empty()) throw std::runtime_error(path + " " + end.past_limit);
  if (!profile.is_trace() && end.stopped_at)
    throw std::runtime_error(path + " is cut off or damaged before its first event" + kAdvice);
  if (!profile.is_trace()) throw NotATrace(path + " is JSON, but holds no trace events" + kAdvice);
  profile.finish();
  records.missed_start = profile.missed_start();
  if (!end.past_limit.empty()) {
    records.flaws.push_back("the file was read only in part, since it " + end.past_limit);
  } else if (end.stopped_at) {
    records.flaws.push_back(end.reached_end
                                ? "the file is cut off; copy it again, or let the profiler finish"
                                : "the file is not valid JSON at byte " + std::to_string(*end.stopped_at) +
                                      ", and was read only that far; mend it there");
  }
  return records;
}

}  // namespace coldtrace::foreign
