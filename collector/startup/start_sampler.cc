#include "collector/startup/start_sampler.h"

#include <filesystem>

#include "collector/events/base_name.h"

namespace coldtrace {
namespace {

constexpr NameId kFirstNameId = 3U << 29;  // above those of the agent and of the host's samples
constexpr size_t kMaxNames = 1024;
constexpr size_t kMaxHostSamples = 16384;
constexpr int kMaxSearches = 200;
// Even a slow network disk gives this much. A program that reads less is busy with something else.
constexpr double kLeastBytesPerSecond = 20e6;

}  // namespace

StartSampler::StartSampler(int pid) : pid_(pid) {}

void StartSampler::follow_exec(const TaskStat& stat) {
  std::error_code ignored;
  const std::string file = std::filesystem::read_symlink(folder_ + "/exe", ignored);
  // The same program may be run again, at other addresses.
  if (std::exchange(executable_, file) != file || (python_ && !python_->is_there())) {
    python_.reset();
    has_begun_script_ = false;
    is_python_ = base_name(file).starts_with("python");
    searches_left_ = is_python_ ? kMaxSearches : kMaxSearches / 20;
  }
  if (python_ || searches_left_ == 0 || stat.state == 'Z') return;
  --searches_left_;
  try {
    python_ = RemotePython::find(LiveProcess(pid_));
  } catch (const std::runtime_error&) {
    searches_left_ = 0;  // It has just ended.
  }
}

StartRole StartSampler::role_now() {
  if (!python_) return {is_python_ && searches_left_ > 0 ? Activity::StartingInterpreter : Activity::Working};
  const std::optional<std::vector<StackFrame>> seen = python_->main_stack();
  if (!seen) return last_role_.value_or(StartRole{});
  const std::vector<StackFrame>& stack = *seen;
  const auto is_own_start = [](const std::string& file) {
    return file.starts_with("<frozen") && !file.starts_with("<frozen runpy");
  };
  has_begun_script_ = has_begun_script_ || (!stack.empty() && !is_own_start(stack.back().file));
  // A program that embeds Python does work of its own before it runs any.
  if (!has_begun_script_) return {is_python_ ? Activity::StartingInterpreter : Activity::Working};
  Site site;
  for (const StackFrame& frame : stack) {
    if (frame.kind == ring::FrameKind::InstalledPython)
      site.via.push_back(from_package_down(frame.file) + ":" + frame.function);
  }
  return start_role_of(&site);
}

NameId StartSampler::define(const std::string& name) {
  if (name.empty() || (ids_.size() >= kMaxNames && !ids_.contains(name))) return 0;
  const auto [entry, is_new] = ids_.try_emplace(name, kFirstNameId + ids_.size());
  if (is_new) new_names_.emplace(entry->second, name);
  return entry->second;
}

void StartSampler::note_activity(StartRole role, Nanos now) {
  if (!activities_.empty() && role == last_role_ && activities_.back().end == sampled_at_) {
    activities_.back().end = now;
  } else if (activities_.size() < kMaxHostSamples) {
    activities_.push_back(
        HostSample::of(sampled_at_, now, 0,
                       host_sample::StartActivity{static_cast<int64_t>(role.activity), define(role.name),
                                                  role.is_uncached ? 1 : 0}));
    last_role_ = std::move(role);
  }
}

// The kernel counts a read only when it returns. It began when the thread was last seen outside the kernel.
void StartSampler::note_reads(const TaskStat& stat, bool may_count, Nanos now) {
  const std::string_view io = io_.read();
  const int64_t read = number_in(labelled(io, "rchar:"));
  const int64_t fetched = number_in(labelled(io, "read_bytes:"));  // from the disk, also for a mapped file
  const int64_t bytes =
      std::max(read - std::exchange(bytes_read_, read), fetched - std::exchange(bytes_fetched_, fetched));
  const bool is_bulk = static_cast<double>(bytes) * kSecond >
                       kLeastBytesPerSecond * static_cast<double>(now - in_kernel_since_);
  if (is_bulk && may_count && !reads_.empty() && reads_.back().end == in_kernel_since_) {
    reads_.back() =
        HostSample::of(reads_.back().start, now, 0,
                       host_sample::FileRead{reads_.back().as<host_sample::FileRead>().bytes + bytes});
  } else if (is_bulk && may_count && reads_.size() < kMaxHostSamples) {
    reads_.push_back(HostSample::of(in_kernel_since_, now, 0, host_sample::FileRead{bytes}));
  }
  if (std::exchange(user_ticks_, stat.user_ticks) != stat.user_ticks || stat.state == 'S' || is_bulk)
    in_kernel_since_ = now;
}

bool StartSampler::sample() {
  const std::optional<TaskStat> stat = parse_stat(stat_.read());
  if (!stat) return false;
  follow_exec(*stat);
  StartRole role = role_now();
  const Nanos now = monotonic_now();
  note_reads(*stat, role.activity == Activity::Working || role.activity == Activity::Reading, now);
  if (role.activity == Activity::Working && stat->state == 'S') role.activity = Activity::Waiting;
  if (sees_all() || searches_left_ > 0) note_activity(std::move(role), now);
  sampled_at_ = now;
  return true;
}

void StartSampler::hand_over(Batch& batch) {
  // What goes on unchanged waits, so that an idle process adds nothing to its trace.
  if (batch.size() == 0 && batch.status.state == ProcessState::Running) return;
  for (std::vector<HostSample>* host_samples : {&activities_, &reads_})
    std::ranges::move(std::exchange(*host_samples, {}), std::back_inserter(batch.host_samples));
  batch.definitions.names.merge(new_names_);
}

}  // namespace coldtrace
