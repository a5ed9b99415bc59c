#include "collector/frameworks/kernel_operations.h"

#include <algorithm>

#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

bool has_any_part(std::string_view kernel, const std::vector<std::string_view>& parts) {
  return std::ranges::any_of(parts,
                             [kernel](std::string_view part) { return kernel.find(part) != kernel.npos; });
}

}  // namespace

std::string_view operation_of(std::string_view kernel) {
  // The first that fits applies, since a convolution's name also says "gemm".
  static const std::vector<std::pair<std::string_view, std::vector<std::string_view>>> operations = {
      {"attention", {"fmha", "flash_", "_sdpa_", "attention"}},
      {"convolutions", {"fprop", "dgrad", "wgrad", "convolve", "conv2d", "conv_depthwise", "winograd"}},
      {"matrix products", {"gemm", "gemv", "nvjet_", "matmul"}},
      {"normalisation",
       {"layer_norm", "LayerNorm", "batch_norm", "batchnorm", "bn_fw", "bn_bw", "rms_norm", "SoftMax",
        "softmax"}},
      {"FFTs", {"_fft", "fft_"}},
      {"sorting", {"RadixSort", "radixSort", "MergeSort"}},
      {"reductions", {"reduce", "Reduce", "triton_red_", "triton_per_"}},
      {"element-wise work", {"elementwise", "multi_tensor_apply", "triton_poi_"}},
  };
  if (is_collective(kernel)) return "collectives";
  const auto found = std::ranges::find_if(
      operations, [kernel](const auto& one) { return has_any_part(kernel, one.second); });
  return found != operations.end() ? found->first : "";
}

bool is_fp32_product(std::string_view kernel) {
  return operation_of(kernel) == "matrix products" && has_any_part(kernel, {"sgemm", "gemm_f32f32_f32f32"}) &&
         !has_any_part(kernel, {"tf32", "tensorop"});
}

}  // namespace coldtrace
