// What a kernel's name tells of it.
#pragma once

#include "collector/analysis/model/report.h"
#include "collector/analysis/stats/key.h"

namespace coldtrace {

struct KernelTraits {
  std::optional<Fallback> fallback;  // with nothing yet said to have forced it
  Key family = 0;                    // shared by the instances of one template; 0 for other kernels
  // PyTorch's element-wise kernels: a family is one operation, and the first argument counts the elements.
  bool is_elementwise = false;
};

KernelTraits traits_of(const std::string& symbol);

struct Pointee {
  std::string type;        // empty unless the argument is itself a pointer, and the symbol tells to what
  uint32_t alignment = 0;  // 0 unless that is a type of the language or of CUDA
};

Pointee pointee_of(const std::string& symbol, const PointerArgument& pointer);

}  // namespace coldtrace
