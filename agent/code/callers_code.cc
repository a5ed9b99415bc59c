#include "agent/code/callers_code.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <array>
#include <optional>

#include "agent/paths.h"
#include "agent/wrap/loader.h"

namespace coldtrace::agent::code {
namespace {

struct Caller {
  uintptr_t address = 0;
  std::optional<dl_phdr_info> binary;
};

const ElfW(Phdr) * segment_with(const dl_phdr_info& binary, uintptr_t address, size_t size) {
  for (const ElfW(Phdr) & segment : std::span(binary.dlpi_phdr, binary.dlpi_phnum)) {
    const uintptr_t offset = address - binary.dlpi_addr - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && offset < segment.p_memsz && size <= segment.p_memsz - offset)
      return &segment;
  }
  return nullptr;
}

int find_binary(dl_phdr_info* binary, size_t /*size*/, void* data) {
  auto& caller = *static_cast<Caller*>(data);
  if (segment_with(*binary, caller.address, 1) == nullptr) return 0;
  const std::string_view name = base_name(binary->dlpi_name);
  if (!name.starts_with("libcuda.") && !name.starts_with("libcudart") && !name.starts_with("libcupti"))
    caller.binary = *binary;
  return 1;
}

_Unwind_Reason_Code visit_frame(_Unwind_Context* frame, void* data) {
  auto& caller = *static_cast<Caller*>(data);
  caller.address = _Unwind_GetIP(frame);
  if (!is_ours(reinterpret_cast<void*>(caller.address))) dl_iterate_phdr(find_binary, &caller);
  return caller.binary ? _URC_END_OF_STACK : _URC_NO_REASON;
}

// Zero if it cannot be read.
template <typename Value>
Value read_at(int file, uint64_t offset) {
  Value value{};
  return pread(file, &value, sizeof value, static_cast<off_t>(offset)) == sizeof value ? value : Value{};
}

// Section headers are not loaded, so they come from the file.
Elf64_Shdr fat_binary_section(int file) {
  using Name = std::array<char, sizeof ".nv_fatbin">;
  const auto header = read_at<Elf64_Ehdr>(file, 0);
  const auto section_at = [&](size_t index) {
    return read_at<Elf64_Shdr>(file, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const uint64_t names = section_at(header.e_shstrndx).sh_offset;
  for (size_t index = 0; index < header.e_shnum; ++index) {
    if (const Elf64_Shdr section = section_at(index);
        read_at<Name>(file, names + section.sh_name) == Name{".nv_fatbin"})
      return section;
  }
  return {};
}

}  // namespace

Bytes fat_binaries_of_caller() {
  Caller caller;
  _Unwind_Backtrace(visit_frame, &caller);
  if (!caller.binary) return {};
  const dl_phdr_info& binary = *caller.binary;
  const int file =
      open(binary.dlpi_name[0] != '\0' ? binary.dlpi_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const Elf64_Shdr section = fat_binary_section(file);
  close(file);
  // The file may have been replaced since it was loaded.
  const uintptr_t address = binary.dlpi_addr + section.sh_addr;
  const ElfW(Phdr)* segment = segment_with(binary, address, section.sh_size);
  return segment != nullptr && (segment->p_flags & PF_R) != 0
             ? Bytes(reinterpret_cast<const uint8_t*>(address), section.sh_size)
             : Bytes();
}

}  // namespace coldtrace::agent::code
