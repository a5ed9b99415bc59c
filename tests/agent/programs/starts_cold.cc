// Starts as real programs do, for the tests of plans. It is steered by variables, which a plan is not tied
// to: STEPS lists what it does, in order. Where it waits, it does so until the plan's thread has ended, and
// so no test depends on timing.
#include <nvtx3/nvToolsExt.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>

#include "gpu.h"

namespace {

#define ENTRY(name) " .visible .entry " name "(.param .u64 a) { ret; }"
#define HEADER ".version 7.0 .target sm_75 .address_size 64"
const char kCode[] = HEADER ENTRY("early") ENTRY("late") ENTRY("unused");
char buffer[256];

CUcontext context = nullptr;
CUlibrary library = nullptr;

int device() { return getenv("DEVICE") != nullptr ? atoi(getenv("DEVICE")) : 0; }

void take(const std::string& step);

bool has_plan_thread() {
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::getline(std::ifstream(task.path() / "comm"), name);
    // A new thread has the program's name until it names itself.
    if (name == "coldtrace-plan" ||
        (name.starts_with("starts_cold") && task.path().filename() != std::to_string(getpid())))
      return true;
  }
  return false;
}

void start_cuda() {
  REQUIRE(DRIVER(cuInit)(0) == CUDA_SUCCESS);
  REQUIRE(DRIVER(cuDevicePrimaryCtxRetain)(&context, device()) == CUDA_SUCCESS);
  REQUIRE(DRIVER(cuCtxSetCurrent)(context) == CUDA_SUCCESS);
}

CUlibrary load(const char* code) {
  CUlibrary loaded = nullptr;
  REQUIRE(DRIVER(cuLibraryLoadData)(&loaded, code, nullptr, nullptr, 0, nullptr, nullptr, 0) == CUDA_SUCCESS);
  return loaded;
}

void launch(void* kernel) {
  CUdeviceptr nothing = 0;
  void* argument = &nothing;
  REQUIRE(DRIVER(cuLaunchKernel)(static_cast<CUfunction>(kernel), 1, 1, 1, 1, 1, 1, 0, nullptr, &argument,
                                 nullptr) == CUDA_SUCCESS);
}

void run(CUlibrary from, const char* name, int steps = 1) {
  CUkernel kernel = nullptr;
  REQUIRE(DRIVER(cuLibraryGetKernel)(&kernel, from, name) == CUDA_SUCCESS);
  for (int step = 0; step < steps; ++step) {
    launch(kernel);
    REQUIRE(Gpu::wait() == CUDA_SUCCESS);
    if (steps > 1) usleep(1000);
  }
}

// Of the stand-in's, which need no module.
void launch_special(const char* name) {
  CUfunction kernel = nullptr;
  REQUIRE(DRIVER(cuModuleGetFunction)(&kernel, nullptr, name) == CUDA_SUCCESS);
  launch(kernel);
}

const char* plugin_code() {
  void* plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
  REQUIRE(plugin != nullptr);
  return reinterpret_cast<const char* (*)()>(dlsym(plugin, "plugin_code"))();
}

void fork_worker() {
  const pid_t child = fork();
  if (child == 0) {
    start_cuda();
    run(load(kCode), "early");
    exit(0);
  }
  std::printf("worker: %s\n", exits_cleanly(child) ? "done" : "failed");
}

void reload_plugin() {
  void* plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
  take("wait");
  REQUIRE(plugin != nullptr && dlclose(plugin) == 0);
  std::printf("plugin: %s\n", dlopen(getenv("PLUGIN"), RTLD_NOW | RTLD_NOLOAD) != nullptr ? "held" : "gone");
}

void change_many_variables() {
  char** const before = environ;
  const std::string first = before[0];
  for (int index = 0; index < 500; ++index)
    REQUIRE(setenv(("MANY_" + std::to_string(index)).c_str(), "1", 0) == 0);
  REQUIRE(unsetenv("MANY_7") == 0 && getenv("MANY_7") == nullptr &&
          std::strcmp(getenv("MANY_499"), "1") == 0);
  std::printf("old variables: %s\n", before[0] != nullptr && first == before[0] ? "whole" : "freed");
}

void run_again() {
  if (getenv("IS_CHILD") != nullptr) return;
  setenv("IS_CHILD", "1", 1);
  const pid_t child =
      vfork();  // NOLINT(clang-analyzer-security.insecureAPI.vfork,bugprone-unsafe-functions): as Python does
  if (child == 0) _exit(execl("/proc/self/exe", "starts_cold", nullptr));
  exit(exits_cleanly(child) ? 0 : 1);
}

void take(const std::string& step) {
  if (step == "reload") reload_plugin();
  if (step == "one-variable") setenv("ONE", "1", 1);
  if (step == "many-variables") change_many_variables();
  if (step == "loading-mode") setenv("CUDA_MODULE_LOADING", "LAZY", 1);
  if (step == "again") run_again();
  if (step == "exit-on-thread") std::thread(take, "exit").join();
  if (step == "wait") {
    while (has_plan_thread()) usleep(1000);
  }
  if (step == "sleep") usleep(300'000);
  if (step == "fork") fork_worker();
  if (step == "choose") setenv("CUDA_VISIBLE_DEVICES", "0", 1);
  if (step == "start") start_cuda();
  if (step == "load") library = load(kCode);
  if (step == "early" || step == "late") run(library, step.c_str());
  if (step == "loop") run(library, "early", 50);
  if (step == "for-ever") run(library, "early", 1 << 30);
  if (step == "module") Gpu().run_steps(1);
  if (step == "buffer") run(load(std::strcpy(buffer, HEADER ENTRY("made"))), "made");
  if (step == "open") plugin_code();
  if (step == "plugin") run(load(plugin_code()), "plugged");
  if (step == "endless" || step == "stop") launch_special(step.c_str());
  if (step == "sync") REQUIRE(Gpu::wait() == CUDA_SUCCESS);
  if (step == "release") REQUIRE(DRIVER(cuDevicePrimaryCtxRelease)(device()) == CUDA_SUCCESS);
  if (step == "mark") nvtxMarkA("ready");
  if (step == "serve") pause();
  if (step == "pause") pause_for_test();
  if (step == "exit") exit(7);
}

}  // namespace

int main() {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  std::signal(SIGTERM, [](int) { _exit(write(STDOUT_FILENO, "asked to end\n", 13) > 0 ? 0 : 1); });
  std::istringstream steps(getenv("STEPS"));
  for (std::string step; steps >> step;) take(step);
}
