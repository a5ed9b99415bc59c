#include "agent/cupti/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <span>

#include "agent/cupti/library.h"
#include "agent/processor.h"

namespace coldtrace::agent::cupti {
namespace {

// The entry of the library's global offset table through which it calls a function, or null.
void** find_import(const link_map& binary, const char* name) {
  std::array<uintptr_t, DT_NUM> dynamic{};
  for (const Elf64_Dyn* entry = binary.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag < DT_NUM) dynamic[entry->d_tag] = entry->d_un.d_val;
  }
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(dynamic[DT_SYMTAB]);
  const auto* names = reinterpret_cast<const char*>(dynamic[DT_STRTAB]);
  for (const auto& [start, bytes] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)}) {
    for (const Elf64_Rela& relocation : std::span(reinterpret_cast<const Elf64_Rela*>(dynamic[start]),
                                                  dynamic[bytes] / sizeof(Elf64_Rela))) {
      const auto type = ELF64_R_TYPE(relocation.r_info);
      if ((type == kJumpSlotRelocation || type == kGlobalDataRelocation) &&
          std::strcmp(names + symbols[ELF64_R_SYM(relocation.r_info)].st_name, name) == 0)
        return reinterpret_cast<void**>(binary.l_addr + relocation.r_offset);
    }
  }
  return nullptr;
}

}  // namespace

ReplacedImport::ReplacedImport(const char* name, void* ours) {
  const uintptr_t page = getpagesize();
  link_map* binary = nullptr;
  void** slot = dlinfo(library.handle, RTLD_DI_LINKMAP, &binary) == 0 ? find_import(*binary, name) : nullptr;
  if (slot == nullptr || mprotect(reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(slot) & -page), page,
                                  PROT_READ | PROT_WRITE) != 0)
    return;
  slot_ = slot;
  usual_ = __atomic_exchange_n(slot, ours, __ATOMIC_SEQ_CST);
}

ReplacedImport::~ReplacedImport() {
  if (slot_ != nullptr) __atomic_store_n(slot_, usual_, __ATOMIC_SEQ_CST);
}

}  // namespace coldtrace::agent::cupti
