#include "collector/frameworks/framework.h"

namespace coldtrace {

// With the collective kernels that NVSHMEM and the inference servers use in its place.
Framework nccl_framework() {
  return {
      .gpu_libraries = {{"libnccl", "NCCL"}},
      .calls_peers = {"libnccl"},
      .own_threads = {"libnccl"},
      .collective_kernels = {"ncclDevKernel", "ncclKernel", "ncclSymk", "nvshmem", "cross_device_reduce",
                             "all_reduce_kernel", "AllReduceKernel"},
  };
}

}  // namespace coldtrace
