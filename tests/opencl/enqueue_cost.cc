// Prints the median time of one enqueue within bursts, and of a step of one enqueue and a wait.
#include "tests/opencl/device.h"

int main() {
  constexpr int kBurst = 50;
  const Device device;
  cl_kernel kernel = device.kernel_of(device.build(1), 1);
  std::vector<double> bursts;
  std::vector<double> steps;
  for (const double end = now_ms() + 700; now_ms() < end || bursts.size() < 100;) {
    double start = now_ms();
    for (int index = 0; index < kBurst; ++index) device.launch(kernel);
    bursts.push_back((now_ms() - start) * 1000 / kBurst);
    MUST(clFinish(device.queue));
    for (int index = 0; index < 10; ++index) {
      start = now_ms();
      device.launch(kernel);
      MUST(clFinish(device.queue));
      steps.push_back((now_ms() - start) * 1000);
    }
  }
  tell("enqueue_us", median(bursts));
  tell("step_us", median(steps));
}
