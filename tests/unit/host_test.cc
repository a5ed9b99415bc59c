// The kernel's files, as other machines have them.
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#include "collector/host/cpu_load.h"
#include "collector/host/cpuset.h"
#include "collector/host/quota.h"
#include "collector/host/system.h"
#include "collector/host/thread_watch.h"
#include "tests/unit/catch.h"

namespace coldtrace {
namespace {

namespace fs = std::filesystem;

TEST_CASE("a quota on a cgroup above the process's is found in either version") {
  const int version = GENERATE(1, 2);
  const fs::path root = fs::temp_directory_path() / ("coldtrace-cgroups-" + std::to_string(getpid()));
  fs::create_directories(root / "pod/app");
  const auto write = [&](const char* file, const std::string& text) {
    std::ofstream(root / file) << text << '\n';
  };
  const auto throttle = [&](int64_t milliseconds) {
    write("pod/cpu.stat",
          version == 1 ? "nr_throttled 3\nthrottled_time " + std::to_string(milliseconds * kMillisecond)
                       : "usage_usec 9\nthrottled_usec " + std::to_string(milliseconds * 1000));
  };
  // A container sees its own part of the tree at the mount point.
  write("mounts", "1 0 0:1 /host " + root.string() + " rw shared:1 - " +
                      (version == 1 ? "cgroup cgroup rw,cpu,cpuacct" : "cgroup2 cgroup2 rw"));
  write("membership", version == 1 ? "3:cpuset:/\n2:cpu,cpuacct:/host/pod/app\n0::/" : "0::/host/pod/app");
  write("pod/app/cpu.max", "max 100000");
  write("pod/app/cpu.cfs_quota_us", "-1");
  write("pod/cpu.max", "50000 100000");
  write("pod/cpu.cfs_quota_us", "50000");
  write("pod/cpu.cfs_period_us", "100000");
  throttle(700);

  QuotaWatch watch(root / "membership", root / "mounts");
  std::vector<HostSample> host_samples;
  watch.look(monotonic_now(), true, host_samples);
  throttle(745);
  watch.look(monotonic_now() + kSecond, true, host_samples);
  fs::remove_all(root);
  CHECK(watch.can_see());
  REQUIRE(host_samples.size() == 1);
  CHECK(host_samples[0].values ==
        std::array<int64_t, 5>{45 * kMillisecond, 50 * kMillisecond, 100 * kMillisecond, version});
}

TEST_CASE("a CPU's stolen time and interrupts are told apart from its neighbour's") {
  CpuLoads loads;
  const auto update = [&](Nanos now, const std::string& second_cpu, const std::string& count) {
    loads.update(now, "cpu  9 9 9 9 9 9 9 9\ncpu0 1 0 1 0 0 0 0 0 0 0\ncpu1 " + second_cpu + "\nintr 5 5\n",
                 "   CPU0   CPU1\n 24:  7  " + count + "  PCI-MSI eth0\nERR: 0\n");
  };
  update(kSecond, "1 0 1 0 0 0 0 0", "0");
  update(2 * kSecond, "1 0 1 0 0 0 0 0", "100");
  update(3 * kSecond, "1 0 1 0 0 2 3 4", "9100");
  CHECK_FALSE(loads.oddity(0, 1));
  const auto load = loads.oddity(1, 1).value().as<host_sample::CpuLoad>();
  CHECK(load.stolen == 40 * kMillisecond);
  CHECK(load.in_interrupts == 50 * kMillisecond);
  CHECK(load.interrupts == 9000);
  CHECK(load.usual_interrupts < 1000);
}

TEST_CASE("the idle CPU that is named lies in the program's cpuset") {
  const fs::path root = fs::temp_directory_path() / ("coldtrace-tasks-" + std::to_string(getpid()));
  const std::string file = GENERATE("cpuset", "cgroup");
  const auto task = [&](const char* name, const char* group, const char* mask) {
    fs::create_directories(root / name);
    std::ofstream(root / name / file) << group << '\n';
    std::ofstream(root / name / "status") << "Name:\tx\nCpus_allowed_list:\t" << mask << '\n';
    return (root / name).string();
  };
  CpuLoads loads;
  loads.update(kSecond, "cpu0 0 0 0 0 0 0 0 0\ncpu1 0 0 0 0 0 0 0 0\ncpu2 0 0 0 0 0 0 0 0\n", "");
  loads.update(2 * kSecond, "cpu0 0 0 0 0 0 0 0 0\ncpu1 0 0 0 80 0 0 0 0\ncpu2 0 0 0 99 0 0 0 0\n", "");
  const std::string collector = task("collector", "/", "0,1-2");
  CHECK(loads.spare(0, pinnable_cpus(task("pinned", "/", "0"), collector)) == 2);
  CHECK(loads.spare(0, pinnable_cpus(task("contained", "/pod", "0-1"), collector)) == 1);
  CHECK_FALSE(loads.spare(0, pinnable_cpus(task("confined", "/pod", "0"), collector)));
  CHECK_FALSE(loads.spare(0, pinnable_cpus(root / "gone", collector)));
  fs::remove_all(root);
  CHECK(pinnable_cpus("/proc/self").contains(sched_getcpu()));
}

TEST_CASE("a thread is watched no longer than it lives") {
  std::promise<int> task;
  std::promise<void> may_end;
  std::thread thread([&] {
    task.set_value(gettid());
    may_end.get_future().wait();
  });
  const int id = task.get_future().get();
  const std::string folder = "/proc/self/task/" + std::to_string(id);
  ThreadWatch watch(id, id, folder, 0);
  may_end.set_value();
  thread.join();
  while (std::filesystem::exists(folder)) std::this_thread::yield();
  const Nanos gone_at = monotonic_now();
  ThreadNews news;
  watch.look({}, news);
  watch.vouch(news.host_samples);
  CHECK(std::ranges::none_of(news.host_samples, [&](const HostSample& one) { return one.end > gone_at; }));
}

TEST_CASE("a task's name may hold what looks like the end of it") {
  std::string text = "7 (a) R (b) S";
  for (int field = 4; field <= 52; ++field) text += " " + std::to_string(field);
  const TaskStat stat = parse_stat(text).value();
  CHECK(std::tuple(stat.name, stat.state, stat.minor_faults, stat.major_faults, stat.cpu) ==
        std::tuple("a) R (b", 'S', 10, 12, 39));
  CHECK_FALSE(parse_stat("7 (cut"));
}

}  // namespace
}  // namespace coldtrace
