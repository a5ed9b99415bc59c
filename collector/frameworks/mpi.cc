#include "collector/frameworks/framework.h"

namespace coldtrace {

Framework mpi_framework() {
  return {.calls_peers = {"libmpi", "libopen-pal"},
          .own_threads = {"libmpi", "libopen-", "libpmix", "libuc", "libfabric", "mca_"}};
}

}  // namespace coldtrace
