#include "agent/plan/planned_code.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <span>
#include <utility>

#include "agent/driver.h"
#include "agent/plan/binaries.h"
#include "agent/plan/plan_driver.h"
#include "agent/plan/turns.h"
#include "agent/plan/worker.h"
#include "agent/process_guards.h"
#include "agent/recorder/stacks.h"
#include "proto/plan_format.h"

namespace coldtrace::agent::plan {
namespace {

struct Code {
  enum class State : uint8_t {
    AwaitsBinary,
    Found,
    Loaded,  // by the plan, and not yet asked for
    Owned,   // by the program
    Dropped,
  };

  std::atomic<State> state;
  Message listed;
  bool is_module;
  std::atomic<uintptr_t> image;
  uint64_t digest;  // of the image, when the plan loaded it
  std::atomic<void*> handle;
  Message kernels;  // that are still to be loaded
  bool has_kernels;
  std::atomic<void*> pin;  // a handle that keeps its library loaded; only the library's first code has it
};
using State = Code::State;

// A plan is read before the agent's other constructors have run.
constinit std::array<Code, plan_format::kMaxCode> table{};
constinit std::span<Code> listed;
constinit CodeCounts counts;
std::atomic<void*> module_context{nullptr};

bool move_on(Code& code, State from, State to) { return code.state.compare_exchange_strong(from, to); }

bool is_due(const Code& code) {
  const State state = code.state;
  return state == State::Found || (code.has_kernels && (state == State::Loaded || state == State::Owned));
}

void place(Code& code, const Binary& binary) {
  const uintptr_t image = binary.base + code.listed.integer(field::kOffset);
  const bool is_same_build = code.listed.bytes(field::kBuildId) == binary.build_id.data();
  const std::optional<Binary> holder = is_same_build ? binary_of_image(image) : std::nullopt;
  if (holder && holder->base == binary.base) {
    code.image = image;
    move_on(code, State::AwaitsBinary, State::Found);
  } else if (move_on(code, State::AwaitsBinary, State::Dropped)) {
    ++counts.stale;
    counts.stale_binary = binary.name[0] != '\0' ? code.listed.bytes(field::kBinary) : "the program";
  }
}

// The program may get to a library's code before the plan has seen that library.
Code* find_code(const Load& load) {
  std::optional<Binary> binary;
  bool is_placed = false;
  for (Code& code : listed) {
    if (code.is_module != load.is_module) continue;
    if (code.image == load.image) return &code;
    if (code.state != State::AwaitsBinary) continue;
    if (!std::exchange(is_placed, true)) binary = binary_of_image(load.image);
    if (binary && load.image - binary->base == code.listed.integer(field::kOffset) &&
        code.listed.bytes(field::kBuildId) == binary->build_id.data())
      return &code;
  }
  return nullptr;
}

bool is_in_plans_context() {
  void* context = nullptr;
  return module_context != nullptr && cuda.current_context(&context) == kSuccess && context == module_context;
}

void load(Code& code) {
  constexpr int kBinaryIsPreserved = 1;
  void* const yes = reinterpret_cast<void*>(1);
  const auto* image = reinterpret_cast<const void*>(code.image.load());
  code.digest = digest_of_image(code.image);
  void* handle = nullptr;
  int result = kInvalidValue;
  if (code.is_module) {
    result = cuda.load_module(&handle, image);
  } else if (cuda.load_library != nullptr) {
    result = cuda.load_library(&handle, image, nullptr, nullptr, 0, &kBinaryIsPreserved, &yes, 1);
  }
  code.handle = handle;
  if (move_on(code, State::Found, result == kSuccess ? State::Loaded : State::Dropped) && result == kSuccess)
    ++counts.loaded;
}

// Instantiating a graph makes the driver set up all that a launch needs, and runs nothing.
void prepare_launch(void* function) {
  constexpr size_t kMaxArgumentBytes = 32768;
  constexpr size_t kMaxArguments = 4096;
  static std::array<std::byte, kMaxArgumentBytes> zeros;
  static std::array<void*, kMaxArguments> arguments;
  arguments.fill(zeros.data());
  const KernelNode kernel{function, {1, 1, 1}, {1, 1, 1}, 0, arguments.data(), nullptr};
  void* graph = nullptr;
  void* node = nullptr;
  void* executable = nullptr;
  if (cuda.create_graph(&graph, 0) != kSuccess) return;
  if (cuda.add_kernel_node(&node, graph, nullptr, 0, &kernel) == kSuccess &&
      cuda.instantiate(&executable, graph, 0) == kSuccess)
    cuda.destroy_executable(executable);
  cuda.destroy_graph(graph);
}

void load_kernel(const Code& code, const Message& kernel) {
  static std::array<char, ring::kLargestDefinition + 1> name;
  name[kernel.bytes(field::kKernelName).copy(name.data(), name.size() - 1)] = '\0';
  void* function = nullptr;
  if (code.is_module) {
    if (cuda.module_function(&function, code.handle, name.data()) != kSuccess) return;
  } else if (void* found = nullptr; cuda.library_kernel(&found, code.handle, name.data()) != kSuccess ||
                                    cuda.kernel_function(&function, found) != kSuccess) {
    return;
  }
  // Before there was a call for it, asking for an attribute loaded the kernel.
  int threads = 0;
  cuda.load_function != nullptr ? cuda.load_function(function)
                                : cuda.function_attribute(&threads, 0, function);
  if (kernel.integer(field::kPrepareLaunch) != 0) prepare_launch(function);
  ++counts.kernels;
}

}  // namespace

void list_code(Message process) {
  size_t count = 0;
  for (std::optional<Message> one; count < table.size() && (one = process.next_of(field::kCode)); ++count) {
    table[count].listed = table[count].kernels = *one;
    table[count].is_module = one->integer(field::kIsModule) != 0;
    table[count].has_kernels = true;
  }
  listed = {table.data(), count};
  counts.listed = static_cast<uint32_t>(count);
}

CodeCounts code_counts() { return counts; }

void find_new_binaries() {
  static uint64_t seen = 0;
  const uint64_t before = seen;
  if (const BinaryWalk walk; BinaryWalk::allowed()) seen = binaries_ever_loaded();
  if (seen == before) return;
  for (Code& first : listed) {
    if (first.state != State::AwaitsBinary) continue;
    const std::string_view name = first.listed.bytes(field::kBinary);
    Path path{};
    if (!find_binary(name, &path)) continue;
    // Opening it again waits until its constructors have run, and keeps its code from being unloaded.
    if (!name.empty() && first.pin == nullptr) first.pin = real_dlopen(path.data(), RTLD_LAZY | RTLD_NOLOAD);
    if (!name.empty() && first.pin == nullptr) continue;
    const std::optional<Binary> binary = find_binary(name);
    if (!binary) continue;
    for (Code& code : listed) {
      if (code.state == State::AwaitsBinary && code.listed.bytes(field::kBinary) == name)
        place(code, *binary);
    }
  }
}

bool has_step_to_take() { return std::ranges::any_of(listed, is_due); }

bool awaits_binaries() {
  return std::ranges::any_of(listed, [](const Code& code) { return code.state == State::AwaitsBinary; });
}

void take_step(void* context) {
  module_context = context;
  const auto code = std::ranges::find_if(listed, is_due);
  if (code == listed.end()) return;
  if (code->state == State::Found) return load(*code);
  const std::optional<Message> kernel = code->kernels.next_of(field::kKernels);
  code->has_kernels = kernel.has_value();
  if (kernel) load_kernel(*code, *kernel);
}

bool take_over(const Load& load) {
  Code* code = find_code(load);
  if (code == nullptr || code->state != State::Loaded || (load.is_module && !is_in_plans_context()))
    return false;
  const bool is_same = code->digest == digest_of_image(load.image);
  if (!move_on(*code, State::Loaded, is_same ? State::Owned : State::Dropped) || !is_same) return false;
  *load.handle = code->handle;
  return true;
}

void note_own_load(const Load& load) {
  Code* code = find_code(load);
  if (code == nullptr) return;
  // The plan can still load the kernels that the program will want later.
  const State next = !load.is_module || is_in_plans_context() ? State::Owned : State::Dropped;
  if (!move_on(*code, State::AwaitsBinary, next) && !move_on(*code, State::Found, next)) return;
  code->image = load.image;
  code->handle = *load.handle;
}

void note_unload(uint64_t handle) {
  for (Code& code : listed) {
    if (reinterpret_cast<uint64_t>(code.handle.load()) == handle) move_on(code, State::Owned, State::Dropped);
  }
}

int close_library(void* library, int (*close)(void*)) {
  const auto pinned =
      std::ranges::find_if(listed, [library](const Code& code) { return code.pin == library; });
  if (library == nullptr || pinned == listed.end() || !is_worker_in_this_process()) return close(library);
  const Hold hold;
  if (pinned->pin.exchange(nullptr) == library) close(library);
  const int result = close(library);
  const KeepErrno keep;
  const std::string_view name = pinned->listed.bytes(field::kBinary);
  // Others may still hold it.
  if (Path path{}; find_binary(name, &path)) pinned->pin = real_dlopen(path.data(), RTLD_LAZY | RTLD_NOLOAD);
  for (Code& code : listed) {
    if (pinned->pin != nullptr || code.listed.bytes(field::kBinary) != name) continue;
    // The driver still reads a library from its image.
    if (code.state.exchange(State::Dropped) == State::Loaded && !code.is_module)
      cuda.unload_library(code.handle);
  }
  return result;
}

void forget_modules() {
  for (Code& code : listed) {
    if (code.is_module) code.state = State::Dropped;
  }
}

}  // namespace coldtrace::agent::plan
