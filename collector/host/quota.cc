#include "collector/host/quota.h"

#include <algorithm>

namespace coldtrace {
namespace {

bool lists_cpu(std::string_view controllers) {
  const std::vector<std::string_view> names = split(controllers, ",");
  return std::ranges::find(names, "cpu") != names.end();
}

std::string cgroup_in(std::string_view membership, int version) {
  for (const std::string_view line : split(membership, "\n")) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == line.npos) continue;
    if (version == 2 ? line.starts_with("0::") : lists_cpu(line.substr(first + 1, second - first - 1)))
      return std::string(line.substr(second + 1));
  }
  return {};
}

Nanos from_us(std::string_view text) {
  return std::min(number_in(text), kLatestTime / kMicrosecond) * kMicrosecond;
}

// With a quota of 0 if there is none.
host_sample::Throttled quota_of(const std::string& folder, int version) {
  if (version == 1)
    return {0, from_us(read_text(folder + "/cpu.cfs_quota_us")),
            from_us(read_text(folder + "/cpu.cfs_period_us")), 1};
  const std::string text = read_text(folder + "/cpu.max");
  const std::vector<std::string_view> words = split(text);
  return words.size() == 2 ? host_sample::Throttled{0, from_us(words[0]), from_us(words[1]), 2}
                           : host_sample::Throttled{};
}

Nanos throttled_time(std::string_view stat, int64_t version) {
  return version == 1 ? number_in(labelled(stat, "throttled_time "))
                      : from_us(labelled(stat, "throttled_usec "));
}

}  // namespace

QuotaWatch::QuotaWatch(std::string membership, const std::string& mounts)
    : membership_(std::move(membership)) {
  const std::string table = read_text(mounts);
  for (const std::string_view line : split(table, "\n")) {
    enum Field { kRoot = 3, kMount = 4 };
    const std::vector<std::string_view> fields = split(line);
    if (fields.size() < 9) continue;
    // Where both versions are mounted, the first holds the controller.
    const std::string_view type = fields[fields.size() - 3];
    const int version = type == "cgroup" && lists_cpu(fields.back()) ? 1 : type == "cgroup2" ? 2 : 0;
    if (version == 0 || (version_ != 0 && version >= version_)) continue;
    version_ = version;
    root_ = fields[kRoot] == "/" ? "" : fields[kRoot];
    mount_ = fields[kMount];
  }
  find_limits(true);
  found_at_ = read_at_ = monotonic_now();
}

void QuotaWatch::find_limits(bool is_first) {
  std::string path = cgroup_in(read_text(membership_), version_);
  if (version_ == 0 || path.empty() || !path.starts_with(root_) || path.starts_with("/..")) return;
  can_see_ = true;
  path.erase(0, path == "/" ? 1 : root_.size());
  std::map<std::string, Limit> before = std::exchange(limits_, {});
  for (bool more = true; more; path.erase(std::min(path.rfind('/'), path.size()))) {
    more = path.find('/') != std::string::npos;
    const std::string folder = mount_ + path;
    host_sample::Throttled quota = quota_of(folder, version_);
    if (quota.quota == 0) continue;
    Limit limit =
        before.contains(folder) ? std::move(before[folder]) : Limit{KernelFile(folder + "/cpu.stat")};
    // A quota that came since the last look may have struck already, so all of its time counts.
    quota.time = is_first ? throttled_time(limit.stat.read(), version_) : limit.last.time;
    limit.last = quota;
    limits_.emplace(folder, std::move(limit));
  }
}

void QuotaWatch::look(Nanos now, bool delayed, std::vector<HostSample>& host_samples) {
  if (now > found_at_ + (delayed ? 200 : 10'000) * kMillisecond) {
    found_at_ = now;
    find_limits(false);
  }
  if (!delayed && now < read_at_ + 100 * kMillisecond) return;
  for (auto& [folder, limit] : limits_) {
    host_sample::Throttled news = limit.last;
    limit.last.time = std::max(throttled_time(limit.stat.read(), version_), news.time);
    news.time = limit.last.time - news.time;
    if (news.time > 0) host_samples.push_back(HostSample::of(read_at_, now, 0, news));
  }
  read_at_ = now;
}

}  // namespace coldtrace
