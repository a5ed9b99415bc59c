#include "agent/cupti/spared_memory.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <span>

#include "agent/clock.h"
#include "agent/cupti/library.h"

namespace coldtrace::agent::cupti {
namespace {

using Free = void (*)(void*);

constexpr uint64_t kLeastTimeSpared = 2 * kSecond;

struct Spared {
  void* block;
  uint64_t since;
};

thread_local bool is_finalizing = false;

std::array<Spared, 65536> spared;  // Oldest first. Any more are never freed.
size_t spared_count = 0;

void free_unless_finalizing(void* block) {
  if (!is_finalizing) return free(block);
  if (spared_count < spared.size()) spared[spared_count++] = {block, now()};
}

// The entry of the library's global offset table through which it calls a function, or null.
Free* find_import(const link_map& binary, const char* name) {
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
      if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
          std::strcmp(names + symbols[ELF64_R_SYM(relocation.r_info)].st_name, name) == 0)
        return reinterpret_cast<Free*>(binary.l_addr + relocation.r_offset);
    }
  }
  return nullptr;
}

}  // namespace

bool finalize_sparing_memory() {
  constexpr uintptr_t kPage = 4096;
  link_map* binary = nullptr;
  Free* slot = dlinfo(library.handle, RTLD_DI_LINKMAP, &binary) == 0 ? find_import(*binary, "free") : nullptr;
  if (slot == nullptr || mprotect(reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(slot) & -kPage), kPage,
                                  PROT_READ | PROT_WRITE) != 0)
    return false;
  const Free usual = __atomic_exchange_n(slot, &free_unless_finalizing, __ATOMIC_SEQ_CST);
  is_finalizing = true;
  library.finalize();
  is_finalizing = false;
  __atomic_store_n(slot, usual, __ATOMIC_SEQ_CST);
  return true;
}

void free_spared_memory() {
  const uint64_t time = now();
  size_t freed = 0;
  while (freed < spared_count && spared[freed].since + kLeastTimeSpared <= time) free(spared[freed++].block);
  std::shift_left(spared.begin(), spared.begin() + spared_count, static_cast<ptrdiff_t>(freed));
  spared_count -= freed;
}

}  // namespace coldtrace::agent::cupti
