#include "collector/frameworks/framework.h"

namespace coldtrace {

const Dialect& cuda_dialect() {
  static constexpr Dialect kDialect{
      .name = "CUDA",
      .start_cuda = "call cudaFree(0)",
      .reuse_memory = "allocate that memory once, before the loop, and reuse it",
      .pin_memory =
          "pin the host buffer once (cudaMallocHost, or cudaHostRegister), so that cudaMemcpyAsync only "
          "queues the copy in its stream",
      .keep_on_device = "copy it to the GPU once, before the loop",
      .make_async =
          "use cudaMemcpyAsync or cudaMemsetAsync, in the stream of the kernels that use the memory",
      .fetch_less_often =
          "collect those values on the GPU, and fetch them together, in one step of many if you can",
      .use_graph =
          "capture the step's launches once in a CUDA graph (cudaStreamBeginCapture), and launch that",
      .enable_tf32 = "call cublasSetMathMode with CUBLAS_TF32_TENSOR_OP_MATH",
      .communicate_less =
          "do more work between collectives, or run them on a stream of their own beside the kernels"};
  return kDialect;
}

}  // namespace coldtrace
