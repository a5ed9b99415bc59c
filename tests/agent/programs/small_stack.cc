// Makes its first launch, which takes a stack trace, on a thread with the least stack there is.
#include <pthread.h>

#include <climits>

#include "gpu.h"

int main() {
  Gpu gpu;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  REQUIRE(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
  const auto work = [](void* given) -> void* {
    static_cast<Gpu*>(given)->enter();
    static_cast<Gpu*>(given)->run_steps(100);
    return nullptr;
  };
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, work, &gpu) == 0 && pthread_join(thread, nullptr) == 0);
}
