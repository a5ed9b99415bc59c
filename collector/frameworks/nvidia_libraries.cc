#include "collector/frameworks/framework.h"

namespace coldtrace {

Framework nvidia_libraries_framework() {
  return {
      // Callers come before the libraries that they call.
      .gpu_libraries = {{"libnvinfer", "TensorRT"},
                        {"libcudnn", "cuDNN"},
                        {"libcusolver", "cuSOLVER"},
                        {"libcusparse", "cuSPARSE"},
                        {"libcutensor", "cuTENSOR"},
                        {"libcufft", "cuFFT"},
                        {"libcurand", "cuRAND"},
                        {"libcublas", "cuBLAS"}},
      .compiling_libraries = {"libcudnn_engines_runtime_compiled"},
  };
}

}  // namespace coldtrace
