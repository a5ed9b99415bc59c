#include "collector/frameworks/framework.h"

namespace coldtrace {

Framework triton_framework() {
  return {
      .compilers = {{"triton/compiler/", "Triton"},
                    {"triton/runtime/build.py", "Triton"},
                    {"triton/runtime/driver.py", "Triton"}},
      .tuners = {{"triton/runtime/autotuner.py", "Triton"}},
      .benchmarks = {"triton/testing.py"},
  };
}

}  // namespace coldtrace
