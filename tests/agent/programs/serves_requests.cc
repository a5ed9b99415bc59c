// Annotates requests as a server does. The argument picks the scenario.
#include <nvtx3/nvToolsExt.h>

#include <barrier>
#include <csignal>
#include <string>
#include <thread>
#include <vector>

#include "gpu.h"
#include "region.h"

namespace ring = coldtrace::ring;

nvtxEventAttributes_t event_named(const char* name, nvtxPayloadType_t type, uint64_t bits) {
  return {.version = NVTX_VERSION,
          .size = sizeof(nvtxEventAttributes_t),
          .payloadType = type,
          .payload = {bits},
          .messageType = NVTX_MESSAGE_TYPE_ASCII,
          .message = {name}};
}

std::string request(int number) { return "request " + std::to_string(number); }

void use_up_names() {
  for (int number = 0; number < 3000; ++number) nvtxMarkA(("filler " + std::to_string(number)).c_str());
}

void use_payloads() {
  const Gpu gpu;
  // The upper half of a 32-bit payload is whatever was there.
  for (const auto& event : {event_named("u64", NVTX_PAYLOAD_TYPE_UNSIGNED_INT64, 0xfedcba9876543210),
                            event_named("i64", NVTX_PAYLOAD_TYPE_INT64, static_cast<uint64_t>(-5)),
                            event_named("u32", NVTX_PAYLOAD_TYPE_UNSIGNED_INT32, 0x12345678fffffffe),
                            event_named("i32", NVTX_PAYLOAD_TYPE_INT32, 0x12345678fffffffe),
                            event_named("zero", NVTX_PAYLOAD_TYPE_INT64, 0),
                            event_named("float", NVTX_PAYLOAD_TYPE_FLOAT, 0x40490fdb),
                            event_named("double", NVTX_PAYLOAD_TYPE_DOUBLE, 0x400921fb54442d18),
                            event_named("none", NVTX_PAYLOAD_UNKNOWN, 7)}) {
    nvtxMarkEx(&event);
    nvtxRangePushEx(&event);
    nvtxRangePop();
    nvtxRangeEnd(nvtxRangeStartEx(&event));
  }
}

void get_killed() {
  nvtxRangePushA("main");
  std::thread([] { nvtxRangeStartA("early"); }).join();
  const Gpu gpu;
  use_up_names();
  std::thread([&] {
    nvtxRangePushA("request 81f3");
    gpu.enter();
    gpu.run_steps(1);
    nvtxRangePushW(L"decode 81f3");
    nvtxRangeStartA("reply 81f3");
    raise(SIGKILL);
  }).join();
}

// More threads than there are writers are alive at once, and none uses the GPU.
void cross_threads() {
  constexpr int kThreads = ring::kWriters + 100;
  const Gpu gpu;
  use_up_names();
  std::vector<nvtxRangeId_t> ranges(kThreads);
  std::vector<std::jthread> threads;
  std::barrier started(2);
  std::barrier finished(kThreads + 1);
  for (int number = 0; number < kThreads; ++number) {
    threads.emplace_back([&, number] {
      nvtxRangePushA("parse");
      ranges[number] = nvtxRangeStartA(request(number).c_str());
      nvtxRangePop();
      started.arrive_and_wait();
      finished.arrive_and_wait();
    });
    started.arrive_and_wait();
  }
  std::thread([&] {
    for (int pass = 0; pass < 2; ++pass) {  // The second ends nothing.
      for (const nvtxRangeId_t range : ranges) nvtxRangeEnd(range);
    }
    std::printf("finisher=%d\n", gettid());
  }).join();
  int writers = 0;
  for (const ring::Writer& writer : find_region()->writers)
    writers += writer.state == ring::WriterState::Active;
  std::printf("threads=%d\nwriters=%d\n", kThreads, writers);
  finished.arrive_and_wait();
}

// More threads come and go than can hold ranges at once.
void use_a_thread_for_each() {
  const Gpu gpu;
  for (int number = 0; number < 2200; ++number) {
    std::thread([&] {
      nvtxRangePushA("request");
      if (number >= 2150) {
        gpu.enter();
        gpu.run_steps(1);
      }
      nvtxRangePop();
    }).join();
  }
}

void serve_in_steps() {
  const Gpu gpu;
  for (int number = 0; number < 100; ++number) {
    const nvtxRangeId_t range = nvtxRangeStartA(request(number).c_str());
    for (int step = 0; step < 3; ++step) {
      usleep(1000);
      nvtxRangePushA("step");
      gpu.run_steps(2);
      nvtxRangePop();
    }
    nvtxRangeEnd(range);
  }
}

void exceed_limits() {
  for (int range = 0; range < 17'000; ++range) nvtxRangeStartA("forgotten");
  for (int depth = 0; depth < 40; ++depth) nvtxRangePushA("nested");
  const Gpu gpu;
  for (int depth = 0; depth < 40; ++depth) nvtxRangePop();
}

void use_a_million_names() {
  const Gpu gpu;
  for (int number = 0; number < 1'000'000; ++number) {
    nvtxRangePushA(request(number).c_str());
    nvtxRangePop();
  }
  std::printf("definition_bytes=%u\n", find_region()->header.definitions_used.load());
}

// Until its input ends.
void await_attach() {
  const Gpu gpu;
  nvtxRangePushA("main");
  nvtxRangeStartA("session");
  std::thread([] {
    pause_for_test();
    _exit(0);
  }).detach();
  for (;;) {
    gpu.run_steps(1);
    usleep(1000);
  }
}

int main(int count, char** arguments) {
  REQUIRE(count == 2);
  const std::string scenario = arguments[1];
  if (scenario == "payloads") use_payloads();
  if (scenario == "killed") get_killed();
  if (scenario == "cross-threads") cross_threads();
  if (scenario == "thread-for-each") use_a_thread_for_each();
  if (scenario == "steps") serve_in_steps();
  if (scenario == "limits") exceed_limits();
  if (scenario == "million") use_a_million_names();
  if (scenario == "attach") await_attach();
}
