// Which environment variables a plan is tied to.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace coldtrace {

enum class VariableRole {
  None,
  Tied,     // It may change which GPU is used, or how.
  Loading,  // It only changes how fast code loads.
};

// `name` may be followed by "=" and a value.
inline VariableRole role_of_variable(std::string_view name) {
  name = {name.data(), std::min(name.find('='), name.size())};
  const auto is_among = [name](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, name) > 0;
  };
  if (is_among({"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"}))
    return VariableRole::Tied;
  if (name.starts_with("CUDA_CACHE_") || name.starts_with("CUDA_MODULE_")) return VariableRole::Loading;
  // Shells and images set these for build tools. The driver does not read them.
  const bool is_of_toolkit = is_among({"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDA_VERSION",
                                       "CUDA_PKG_VERSION", "CUDA_DRIVER_VERSION", "CUDA_ARCH_LIST"});
  return name.starts_with("CUDA_") && !is_of_toolkit ? VariableRole::Tied : VariableRole::None;
}

}  // namespace coldtrace
