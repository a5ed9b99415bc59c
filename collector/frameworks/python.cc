#include "collector/frameworks/framework.h"

namespace coldtrace {

Framework python_framework() {
  return {.opens_library = {"ctypes/", "<frozen importlib"}, .waits_for_child = {"subprocess.py"}};
}

}  // namespace coldtrace
