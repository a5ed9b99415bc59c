#include "collector/frameworks/framework.h"

namespace coldtrace {

Framework thrust_framework() {
  Dialect dialect = cuda_dialect();
  dialect.name = "Thrust";
  return {.shown_by = {"thrust/"}, .dialect = dialect};
}

}  // namespace coldtrace
