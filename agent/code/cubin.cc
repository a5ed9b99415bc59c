#include "agent/code/cubin.h"

#include <elf.h>

#include <algorithm>

namespace coldtrace::agent::code {
namespace {

// An attribute has a format byte, an id byte and 16 bits. In this format those are the size of what follows.
constexpr uint8_t kSizedFormat = 4;
constexpr uint8_t kParameterId = 0x17;
constexpr uint8_t kTotalSizeId = 0x19;

struct ParameterAttribute {
  uint32_t index;
  uint16_t ordinal;
  uint16_t offset;
  uint32_t size_and_flags;
};

bool is_cubin(const Elf64_Ehdr& header) {
  return std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ident[EI_CLASS] == ELFCLASS64 &&
         header.e_machine == EM_CUDA && header.e_shentsize == sizeof(Elf64_Shdr);
}

}  // namespace

Cubin::Cubin(Bytes file) : file_(file) {
  const auto header = value_at<Elf64_Ehdr>(file, 0);
  if (!is_cubin(header)) return;
  headers_ = part_of(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  sections_ = headers_.size() / sizeof(Elf64_Shdr);
  const auto names = value_at<Elf64_Shdr>(headers_, header.e_shstrndx * sizeof(Elf64_Shdr));
  names_ = part_of(file, names.sh_offset, names.sh_size);
}

std::optional<Cubin::KernelInfo> Cubin::kernel_in(size_t section) const {
  constexpr std::string_view kPrefix = ".nv.info.";
  const auto header = value_at<Elf64_Shdr>(headers_, section * sizeof(Elf64_Shdr));
  if (header.sh_name >= names_.size()) return std::nullopt;
  const char* text = reinterpret_cast<const char*>(names_.data()) + header.sh_name;
  std::string_view name(text, strnlen(text, names_.size() - header.sh_name));
  const Bytes attributes = part_of(file_, header.sh_offset, header.sh_size);
  if (!name.starts_with(kPrefix) || attributes.empty()) return std::nullopt;
  name.remove_prefix(kPrefix.size());
  return KernelInfo{name, attributes};
}

size_t size_of_cubin(const uint8_t* image) {
  // PTX is text, and may be shorter than the header.
  if (std::strncmp(reinterpret_cast<const char*>(image), ELFMAG, SELFMAG) != 0) return 0;
  const auto header = value_at<Elf64_Ehdr>({image, sizeof(Elf64_Ehdr)}, 0);
  // The tables of sections and segments come last.
  return is_cubin(header) ? std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                                     header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr))
                          : 0;
}

std::optional<size_t> read_layout(Bytes attributes, std::span<Parameter> layout) {
  size_t count = 0;
  size_t total = 0;
  for (size_t at = 0; at + 4 <= attributes.size();) {
    const uint8_t id = attributes[at + 1];
    const auto value = value_at<uint16_t>(attributes, at + 2);
    const Bytes content = attributes[at] == kSizedFormat ? part_of(attributes, at + 4, value) : Bytes();
    at += attributes[at] == kSizedFormat ? 4 + value : 4;
    if (id == kTotalSizeId) total = value;
    if (id != kParameterId) continue;
    const auto parameter = value_at<ParameterAttribute>(content, 0);
    if (parameter.ordinal >= layout.size()) return std::nullopt;
    for (; count <= parameter.ordinal; ++count) layout[count] = {};
    layout[parameter.ordinal] = {parameter.offset, static_cast<uint16_t>(parameter.size_and_flags >> 18)};
  }
  size_t end = 0;
  for (const Parameter& parameter : layout.first(count)) {
    if (parameter.size == 0 || parameter.offset < end) return std::nullopt;
    end = parameter.offset + parameter.size;
  }
  return end == total ? std::optional(count) : std::nullopt;
}

}  // namespace coldtrace::agent::code
