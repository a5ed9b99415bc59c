#include "agent/sampler/children.h"

#include <algorithm>
#include <cstdlib>

#include "agent/recorder/definitions.h"
#include "agent/sampler/tasks.h"
#include "common/thread_dump.h"

namespace coldtrace::agent::sampler {
namespace {

constexpr size_t kMaxChildren = 128;

// Oldest first.
class ChildList {
 public:
  ChildList(uint32_t pid, uint32_t thread) {
    std::array<char, 8 * kMaxChildren> text{};
    ProcPath("/proc/%u/task/%u/children", pid, thread).read(text);
    for (char* next = text.data(); count_ < pids_.size(); ++count_) {
      pids_[count_] = strtoul(next, &next, 10);
      if (pids_[count_] == 0 || *next != ' ') break;  // A space follows each whole number.
    }
  }

  std::span<const uint32_t> all() const { return {pids_.data(), count_}; }

 private:
  std::array<uint32_t, kMaxChildren> pids_{};
  size_t count_ = 0;
};

struct Child {
  uint32_t pid;
  uint64_t cpu_time;
};
std::array<Child, kMaxChildren> known;
ChildrenUsage usage;
uint64_t search_due_at = 0;

std::string_view short_name(uint32_t pid, std::span<char> buffer) {
  const std::string_view line = ProcPath("/proc/%u/comm", pid).read(buffer);
  return {line.data(), line.empty() ? 0 : line.size() - 1};
}

// It is a descendant where the program is a subreaper, or the first process of a container.
bool is_collector(uint32_t pid) {
  std::array<char, 32> buffer{};
  return short_name(pid, buffer) == "coldtrace";
}

void add_children_of(uint32_t pid, uint32_t thread) {
  const ChildList children(pid, thread);
  for (const uint32_t child : children.all()) {
    const std::span listed(known.data(), usage.count);
    if (usage.count < known.size() && std::ranges::find(listed, child, &Child::pid) == listed.end() &&
        !is_collector(child))
      known[usage.count++] = {child, process_cpu_time(child)};
  }
}

// The kernel lists children by the thread that started them.
void search_for_descendants() {
  for_each_thread([](uint32_t thread) { add_children_of(getpid(), thread); });
  for (size_t index = 0; index < usage.count; ++index) add_children_of(known[index].pid, known[index].pid);
}

ring::DefinitionId define_name_of(uint32_t pid) {
  std::array<char, 32> buffer{};
  const std::string_view name = short_name(pid, buffer);
  return name.empty() ? 0 : define_name(name);
}

}  // namespace

ring::DefinitionId define_name_of_child(uint32_t thread, int pid) {
  if (pid > 0) return define_name_of(pid);
  const ChildList children(getpid(), thread);
  return children.all().empty() ? 0 : define_name_of(children.all().back());
}

ring::DefinitionId define_name_of_writer(uint32_t thread, std::string_view pipe) {
  constexpr size_t kRecent = 2;
  const ChildList children(getpid(), thread);
  for (const uint32_t child : children.all().last(std::min(children.all().size(), kRecent))) {
    for (const int output : {STDOUT_FILENO, STDERR_FILENO}) {
      std::array<char, 64> buffer{};
      if (ProcPath("/proc/%u/fd/%d", child, output).read_link(buffer) == pipe) return define_name_of(child);
    }
  }
  return 0;
}

ChildrenUsage read_children_usage(uint32_t thread) {
  for (size_t index = 0; index < usage.count;) {
    Child& child = known[index];
    if (const uint64_t time = process_cpu_time(child.pid); time != 0 && time >= child.cpu_time) {
      usage.time += time - child.cpu_time;
      child.cpu_time = time;
      ++index;
    } else {
      child = known[--usage.count];
    }
  }
  add_children_of(getpid(), thread);
  if (const uint64_t time = now(); time >= search_due_at) {
    search_due_at = time + kSecond;
    search_for_descendants();
  }
  return usage;
}

uint64_t read_children_io() {
  uint64_t bytes = 0;
  for (const Child& child : std::span(known).first(usage.count)) {
    std::array<char, 256> text{};
    bytes += dump::bytes_moved(ProcPath("/proc/%u/io", child.pid).read(text));
  }
  return bytes;
}

}  // namespace coldtrace::agent::sampler
