#include "collector/attach/outside_dumps.h"

#include "collector/host/random_id.h"
#include "collector/host/system.h"
#include "common/job_variables.h"
#include "common/thread_dump.h"

namespace coldtrace {
namespace {

template <typename Key, typename Amount>
Amount rise(std::map<Key, Amount>& totals, Key key, Amount total) {
  Amount& before = totals.try_emplace(key, total).first->second;
  return total - std::min(total, std::exchange(before, total));
}

// The call as the program made it.
std::string gpu_call_in(const Site& site) {
  if (!site.runtime_call.empty()) return site.runtime_call;
  const auto entry = std::find_if(site.frames.rbegin(), site.frames.rend(), [](const Frame& frame) {
    return !frame.is_python && frame.function.size() > 2 && frame.function.starts_with("cu") &&
           std::isupper(static_cast<unsigned char>(frame.function[2])) != 0;
  });
  return entry != site.frames.rend() ? entry->function : "a GPU call";
}

}  // namespace

OutsideDumps::OutsideDumps(const LiveProcess& process, const ring::Region* region)
    : process_(process), region_(region), threads_(process), traces_(process), id_(random_id()) {}

ProcessInfo OutsideDumps::describe_process(Nanos now) const {
  ProcessInfo info{static_cast<uint32_t>(process_.pid()), now, realtime_now()};
  const std::vector<std::string> name = process_.status("Name:");
  info.facts = {
      {"program", name.empty() ? "" : name[0]}, {"seen-from-outside", "yes"}, {"thread-dumps", "on"}};
  if (process_.has_library("libnccl") || process_.has_library("libtorch_cuda"))
    info.facts["collectives"] = "possible";
  const std::string variables = read_text(process_.path("environ"));
  for (const std::string_view entry : split(variables, std::string_view("\0", 1))) {
    const size_t equals = entry.find('=');
    if (is_job_variable(entry) && equals != entry.npos)
      info.facts[std::string(entry.substr(0, equals))] = entry.substr(equals + 1);
  }
  return info;
}

uint8_t OutsideDumps::read_activity(Nanos length, int64_t& children) {
  uint8_t flags = 0;
  Nanos children_time = 0;
  for (const int pid : with_descendants({process_.pid()})) {
    const std::string folder = "/proc/" + std::to_string(pid);
    const std::optional<TaskStat> stat = parse_stat(read_text(folder + "/stat"));
    const bool is_own = pid == process_.pid();
    if (!stat || (!is_own && stat->name == "coldtrace")) continue;
    if (dump::is_io(rise(bytes_moved_, pid, dump::bytes_moved(read_text(folder + "/io"))), length))
      flags |= is_own ? dump::kDoesIo : dump::kHasBusyChild;
    if (is_own) continue;
    ++children;
    // One that is new has done all its work since the last look.
    if (looks_ > 0) cpu_times_.try_emplace(pid, 0);
    children_time +=
        rise(cpu_times_, pid, (stat->user_ticks + stat->system_ticks) * (kSecond / sysconf(_SC_CLK_TCK)));
  }
  return flags | (dump::is_busy(children_time, length) ? dump::kHasBusyChild : 0);
}

NameId OutsideDumps::define(const std::string& name, Batch& batch) {
  batch.definitions.names[++last_definition_] = name;
  return last_definition_;
}

void OutsideDumps::add_agents_view(const RemoteThread& thread, host_sample::DumpedThread& dumped,
                                   Batch& batch) {
  dumped.flags &= ~(dump::kUsesGpu | dump::kCallsGpu);
  for (const ring::Writer& writer : region_->writers) {
    if (writer.state != ring::WriterState::Active || writer.thread != thread.own_id ||
        writer.in_flight_since == 0)
      continue;
    dumped.flags |=
        dump::kUsesGpu |
        (rise<ThreadId, uint64_t>(worked_at_, thread.own_id, writer.worked_at) > 0 ? dump::kCallsGpu : 0);
    if (dumped.api == 0 && writer.in_flight_api != 0) dumped.api = define("a GPU call", batch);
  }
}

host_sample::DumpedThread OutsideDumps::describe(const RemoteThread& thread,
                                                 const std::vector<RemoteThread>& all, Nanos length,
                                                 Batch& batch) {
  const Nanos ran = rise(cpu_times_, thread.task, thread.cpu_time);
  // A thread that polls is now and then caught awake, with no stack. It is still in the same wait.
  RemoteThread& seen = last_seen_.try_emplace(thread.task, thread).first->second;
  if (thread.stack_pointer != 0 || thread.state != 'R' || dump::is_busy(ran, length)) seen = thread;
  std::vector<StackFrame> stack = seen.stack;
  stack.push_back({ring::FrameKind::Whole});
  const Site& site = batch.definitions.sites[++last_definition_] = sites_.find(stack);
  host_sample::DumpedThread dumped{.stack = last_definition_,
                                   .wait = static_cast<uint8_t>(seen.kind.wait),
                                   .target = static_cast<uint8_t>(seen.kind.target)};
  const DriverTraces::Signs signs = traces_.look(thread, threads_.memory());
  // The driver's own threads have no caller.
  if (end_of_driver_frames(seen.stack) != 0 && (!site.file.empty() || !site.via.empty()))
    dumped.api = define(gpu_call_in(site), batch);
  if (signs.has_used_driver || thread.task == process_.pid()) dumped.flags |= dump::kUsesGpu;
  if (signs.has_called_again) dumped.flags |= dump::kCallsGpu;
  if (region_ != nullptr) add_agents_view(thread, dumped, batch);
  if (dump::is_busy(ran, length)) dumped.flags |= dump::kIsBusy;
  if (first_sleeps_.try_emplace(thread.task, thread.sleeps).first->second != thread.sleeps)
    dumped.flags |= dump::kWakes;
  if (!thread.call) return dumped;
  const uint32_t holder = dump::holder_of(
      *thread.call, [this](uint64_t address) { return threads_.memory().read<uint32_t>(address); });
  if (const auto found = std::ranges::find(all, holder, &RemoteThread::own_id); found != all.end()) {
    dumped.holder = found->task;
  } else if (dump::is_shared_futex(*thread.call)) {
    dumped.flags |= dump::kWaitsAcrossProcesses;
  }
  return dumped;
}

Batch OutsideDumps::look() {
  const Nanos now = monotonic_now();
  const Nanos since = std::exchange(looked_at_, now);
  Batch batch{id_, now};
  if (looks_ == 0) batch.info = describe_process(now);
  const std::vector<RemoteThread> threads = threads_.read();
  if (threads.empty()) batch.status.state = ProcessState::Vanished;
  host_sample::ThreadDump whole{std::ssize(threads), 10 * kSecond};
  whole.flags = dump::with_sustained(read_activity(now - since, whole.children), was_active_);
  was_active_ = was_active_ || looks_ == 0;
  for (const RemoteThread& thread : threads)
    batch.host_samples.push_back(
        HostSample::of(since, now, thread.task, describe(thread, threads, now - since, batch)));
  batch.host_samples.push_back(HostSample::of(since, now, 0, whole));
  const auto is_stopped = [](const RemoteThread& thread) {
    return thread.state == 'T' || thread.state == 't';
  };
  if (looks_++ == 0 || std::ranges::all_of(threads, is_stopped)) batch.host_samples.clear();
  return batch;
}

}  // namespace coldtrace
