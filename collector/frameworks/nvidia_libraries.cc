#include "collector/frameworks/framework.h"

namespace coldtrace {

Framework nvidia_libraries_framework() {
  return {
      .compiler_fixes = {{.compiler = "cuDNN",
                          .for_new_shapes = "pad-shapes",
                          .for_same_shapes = "pad-shapes"}},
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
      .own_threads = {"libnvidia-"},
      .compiles_for_driver = {"libnvidia-ptxjitcompiler", "libnvidia-nvvm", "libnvidia-gpucomp", "libnvrtc",
                              "libnvJitLink", "libnvvm", "libLLVM", "libclang"},
      .library_kernels = {"_xmma_", "nvjet_", "gemm_largek", "cublas", "cudnn"},
  };
}

}  // namespace coldtrace
