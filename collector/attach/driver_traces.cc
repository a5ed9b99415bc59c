#include "collector/attach/driver_traces.h"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "collector/events/base_name.h"
#include "common/processor.h"

namespace coldtrace {
namespace {

constexpr std::string_view kDriver = "libcuda.so";
// How far a launch's frames lie below the program's, at most.
constexpr uint64_t kDeepestLaunch = 128U << 10;
// A wait's own loop calls functions, which write this far below it.
constexpr uint64_t kReachOfWait = 1024;
// In words. The driver's frames are mostly smaller.
constexpr size_t kDriverFrame = 48;
// A long wait asks the kernel for errors once a second, as deep down as a launch goes. The first time passes
// for a launch; later ones change only a word that holds the time. A graph's launch changes five words.
constexpr size_t kWordsOfPoll = 2;

}  // namespace

size_t end_of_driver_frames(const std::vector<StackFrame>& stack) {
  return stack.rend() - std::find_if(stack.rbegin(), stack.rend(), [](const StackFrame& frame) {
           return base_name(frame.file).starts_with(kDriver);
         });
}

DriverTraces::DriverTraces(const LiveProcess& process) : mappings_(process.mappings()) {
  std::ranges::copy_if(mappings_, std::back_inserter(driver_code_),
                       [](const Mapping& one) { return one.executable && one.is_library(kDriver); });
}

bool DriverTraces::is_driver_code(uint64_t word) const {
  const uint64_t address = without_signature(word);
  return std::ranges::any_of(driver_code_, [address](const Mapping& one) { return one.holds(address); });
}

DriverTraces::Signs DriverTraces::look(const RemoteThread& thread, const RemoteMemory& memory) {
  // A thread that runs and sleeps by turns was not stopped, so an earlier look must say where its stack is.
  const auto known = earlier_.find(thread.task);
  const bool was_unwound = thread.stack_pointer != 0;
  const uint64_t pointer =
      was_unwound || known == earlier_.end() ? thread.stack_pointer : known->second.start;
  const auto stack =
      std::ranges::find_if(mappings_, [pointer](const Mapping& one) { return one.holds(pointer); });
  if (stack == mappings_.end()) return {false, thread.state == 'R'};
  const auto [entry, is_first] = earlier_.try_emplace(thread.task);
  Earlier& earlier = entry->second;
  if (is_first)
    earlier.start = std::max(stack->begin, pointer - std::min(pointer, kDeepestLaunch)) / sizeof(uint64_t) *
                    sizeof(uint64_t);
  const std::string bytes = memory.read(earlier.start, std::min(stack->end - earlier.start, kDeepestLaunch));
  std::vector<uint64_t> words(bytes.size() / sizeof(uint64_t));
  std::memcpy(words.data(), bytes.data(), words.size() * sizeof(uint64_t));

  const size_t in_driver = end_of_driver_frames(thread.stack);
  std::vector<uint64_t> callers;
  for (size_t index = in_driver; in_driver != 0 && index < thread.stack.size(); ++index)
    callers.push_back(thread.stack[index].return_address + thread.stack[index].line);
  // A deep stack is cut after so many frames, wherever the thread is in the driver.
  if (!was_unwound) callers = earlier.callers;
  const size_t shared = std::min({callers.size(), earlier.callers.size(), size_t{8}});
  const bool has_left_call =
      callers.empty() != earlier.callers.empty() ||
      !std::equal(callers.begin(), callers.begin() + static_cast<ptrdiff_t>(shared), earlier.callers.begin());
  if (in_driver != 0) earlier.deepest_wait = std::min(earlier.deepest_wait, pointer - kReachOfWait);

  const auto is_code = [this](uint64_t word) { return is_driver_code(word); };
  std::vector<size_t> rewritten;
  for (size_t index = 0; index < std::min(words.size(), earlier.words.size()) &&
                         earlier.start + index * sizeof(uint64_t) < earlier.deepest_wait;
       ++index) {
    if (words[index] != earlier.words[index]) rewritten.push_back(index);
  }
  const bool by_driver =
      rewritten.size() > kWordsOfPoll &&
      std::ranges::any_of(std::span(words).subspan(rewritten.front()) | std::views::take(kDriverFrame),
                          is_code);
  const Signs signs{in_driver != 0 || std::ranges::any_of(words, is_code),
                    !is_first && (has_left_call || by_driver)};
  earlier.words = std::move(words);
  earlier.callers = std::move(callers);
  return signs;
}

}  // namespace coldtrace
