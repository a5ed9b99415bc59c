// A SYCL program whose first launch builds its kernel. It prints the line of that launch, and what it took.
#include <chrono>
#include <cstdio>
#include <sycl/sycl.hpp>

class Blur;

double milliseconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

int main() {
  constexpr size_t kSize = 1 << 16;
  sycl::queue queue;
  float* image = sycl::malloc_shared<float>(kSize, queue);
  for (int step = 0; step < 200; ++step) {
    const auto start = std::chrono::steady_clock::now();
    const int line = __LINE__ + 1;
    queue.parallel_for<Blur>(sycl::range(kSize), [=](sycl::id<1> pixel) { image[pixel] *= 0.5F; }).wait();
    if (step == 0) std::printf("line=%d\nfirst_ms=%f\n", line, milliseconds_since(start));
  }
  sycl::free(image, queue);
}
