// The parameter layouts in a cubin, which is an ELF file with a section .nv.info.NAME for each kernel.
#pragma once

#include <optional>
#include <string_view>

#include "agent/code/bytes.h"
#include "agent/recorder/kernels.h"

namespace coldtrace::agent::code {

class Cubin {
 public:
  struct KernelInfo {
    std::string_view name;
    Bytes attributes;
  };

  // Anything else than a cubin has no sections.
  explicit Cubin(Bytes file);

  size_t sections() const { return sections_; }
  // Empty if that section is of another kind.
  std::optional<KernelInfo> kernel_in(size_t section) const;

 private:
  Bytes file_;
  Bytes headers_;
  Bytes names_;
  size_t sections_ = 0;
};

// For a cubin that the driver has accepted, and that came with no size. It is 0 for any other image.
size_t size_of_cubin(const uint8_t* image);

// Fills in the start of `layout`, and returns the number of parameters. Empty unless they account for all of
// the kernel's bytes, since a wrong layout would have the agent read past the arguments.
std::optional<size_t> read_layout(Bytes attributes, std::span<Parameter> layout);

}  // namespace coldtrace::agent::code
