// Prints the median time of one enqueue within bursts, and of a step of one enqueue and a wait.
// With any argument it asks for profiling and events itself, which shows what the runtime charges for them.
#include "tests/opencl/device.h"

int main(int argc, char** /*argv*/) {
  constexpr int kBurst = 50;
  Device device;
  if (argc > 1)
    device.queue = clCreateCommandQueue(device.context, device.id, CL_QUEUE_PROFILING_ENABLE, nullptr);
  cl_kernel kernel = device.kernel_of(device.build(1), 1);
  const auto launch = [&] {
    cl_event event = nullptr;
    device.launch(kernel, argc > 1 ? &event : nullptr);
    if (event != nullptr) MUST(clReleaseEvent(event));
  };
  std::vector<double> bursts;
  std::vector<double> steps;
  for (const double end = now_ms() + 700; now_ms() < end || bursts.size() < 100;) {
    double start = now_ms();
    for (int index = 0; index < kBurst; ++index) launch();
    bursts.push_back((now_ms() - start) * 1000 / kBurst);
    MUST(clFinish(device.queue));
    for (int index = 0; index < 10; ++index) {
      start = now_ms();
      launch();
      MUST(clFinish(device.queue));
      steps.push_back((now_ms() - start) * 1000);
    }
  }
  tell("enqueue_us", median(bursts));
  tell("step_us", median(steps));
}
