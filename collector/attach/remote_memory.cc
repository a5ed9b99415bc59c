#include "collector/attach/remote_memory.h"

#include <elf.h>
#include <fcntl.h>

#include <algorithm>
#include <map>

#include "common/processor.h"

namespace coldtrace {
namespace {

constexpr uint32_t kLongestTable = 4096;  // of those that are walked to their end

uint32_t gnu_hash(std::string_view name) {
  uint32_t hash = 5381;
  for (const char letter : name) hash = hash * 33 + static_cast<unsigned char>(letter);
  return hash;
}

// What is added to a binary's own addresses. A program that is not position-independent has none.
uint64_t bias_of(const RemoteMemory& memory, uint64_t base) {
  return memory.read<Elf64_Ehdr>(base).e_type == ET_EXEC ? 0 : base;
}

// Its entries, as addresses.
std::map<int64_t, uint64_t> dynamic_section(const RemoteMemory& memory, uint64_t base) {
  std::map<int64_t, uint64_t> entries;
  const auto file = memory.read<Elf64_Ehdr>(base);
  if (file.e_machine != kElfMachine) return entries;
  for (uint64_t index = 0; index < file.e_phnum; ++index) {
    const auto segment = memory.read<Elf64_Phdr>(base + file.e_phoff + index * sizeof(Elf64_Phdr));
    if (segment.p_type != PT_DYNAMIC) continue;
    for (uint64_t number = 0; number < kLongestTable; ++number) {
      const auto entry =
          memory.read<Elf64_Dyn>(bias_of(memory, base) + segment.p_vaddr + number * sizeof(Elf64_Dyn));
      if (entry.d_tag == DT_NULL) break;
      entries[entry.d_tag] = entry.d_un.d_ptr + (entry.d_un.d_ptr < base ? base : 0);
    }
  }
  return entries;
}

}  // namespace

RemoteMemory::RemoteMemory(const LiveProcess& process)
    : file_(open(process.path("mem").c_str(), O_RDWR | O_CLOEXEC)) {}

std::string RemoteMemory::read(uint64_t address, size_t size) const {
  std::string bytes(size, '\0');
  bytes.resize(std::max<ssize_t>(pread(file_.get(), bytes.data(), size, static_cast<off_t>(address)), 0));
  return bytes;
}

std::string RemoteMemory::read_text(uint64_t address, size_t longest) const {
  const std::string bytes = read(address, longest);
  return bytes.substr(0, bytes.find('\0'));
}

bool RemoteMemory::write(uint64_t address, const void* bytes, size_t size) const {
  return pwrite(file_.get(), bytes, size, static_cast<off_t>(address)) == static_cast<ssize_t>(size);
}

std::optional<uint64_t> RemoteMemory::find_export(uint64_t base, std::string_view name) const {
  std::map<int64_t, uint64_t> tables = dynamic_section(*this, base);
  struct HashTable {
    uint32_t buckets, first_symbol, filter_words, filter_shift;
  };
  const auto table = read<HashTable>(tables[DT_GNU_HASH]);
  if (table.buckets == 0) return std::nullopt;
  const uint64_t buckets = tables[DT_GNU_HASH] + sizeof table + uint64_t{8} * table.filter_words;
  const uint64_t chains = buckets + uint64_t{4} * table.buckets;
  const auto first = read<uint32_t>(buckets + uint64_t{4} * (gnu_hash(name) % table.buckets));
  for (uint64_t index = first; index >= table.first_symbol && index < first + kLongestTable; ++index) {
    const auto symbol = read<Elf64_Sym>(tables[DT_SYMTAB] + index * sizeof(Elf64_Sym));
    if ((ELF64_ST_TYPE(symbol.st_info) == STT_FUNC || ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT) &&
        symbol.st_shndx != SHN_UNDEF &&
        read_text(tables[DT_STRTAB] + symbol.st_name, name.size() + 1) == name)
      return bias_of(*this, base) + symbol.st_value;
    const bool ends_chain = (read<uint32_t>(chains + 4 * (index - table.first_symbol)) & 1) != 0;
    if (ends_chain) break;
  }
  return std::nullopt;
}

}  // namespace coldtrace
