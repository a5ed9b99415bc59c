#include "collector/ingest/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>

#include <algorithm>
#include <optional>
#include <span>

#include "collector/events/demangle.h"

namespace coldtrace {
namespace {

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

// Not dwarf_addrdie: that needs an index which Clang does not write.
std::optional<Dwarf_Die> unit_at(Dwarf* dwarf, uint64_t address) {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die{};
  while (dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
    if (dwarf_haspc(&die, address) == 1) return die;
  }
  return std::nullopt;
}

bool is_function(Dwarf_Die& die) {
  return dwarf_tag(&die) == DW_TAG_subprogram || dwarf_tag(&die) == DW_TAG_inlined_subroutine;
}

// Appends the functions that cover the address, innermost first. A lambda is described inside the
// function that declares it, though its code lies elsewhere, so every scope has to be entered.
bool find_functions(Dwarf_Die& scope, uint64_t address, int depth, std::vector<Dwarf_Die>& functions) {
  constexpr int kDeepest = 256;
  Dwarf_Die child{};
  if (depth > kDeepest || dwarf_child(&scope, &child) != 0) return false;
  do {
    const bool covers = is_function(child) && dwarf_haspc(&child, address) == 1;
    const bool inside = find_functions(child, address, depth + 1, functions);
    if (covers) functions.push_back(child);
    if (covers || inside) return true;
  } while (dwarf_siblingof(&child, &child) == 0);
  return false;
}

// A lambda goes by the function that declares it.
std::string name_of(Dwarf_Die function) {
  std::string name = text_or_empty(dwarf_diename(&function));
  if (!is_anonymous_function(name)) return name;
  Dwarf_Attribute link{};
  for (const unsigned kind : {DW_AT_abstract_origin, DW_AT_specification}) {
    if (Dwarf_Die declared{}; dwarf_formref_die(dwarf_attr(&function, kind, &link), &declared) != nullptr)
      function = declared;
  }
  Dwarf_Die* found = nullptr;
  const int count = dwarf_getscopes_die(&function, &found);
  const std::unique_ptr<Dwarf_Die, decltype(&free)> owner(found, free);
  for (Dwarf_Die& scope : std::span(found, std::max(count, 0))) {
    std::string outer = text_or_empty(dwarf_diename(&scope));
    const bool names_it = is_function(scope) || dwarf_tag(&scope) == DW_TAG_structure_type ||
                          dwarf_tag(&scope) == DW_TAG_class_type;
    if (names_it && !outer.empty() && !is_anonymous_function(outer) && !outer.starts_with("<"))
      return is_function(scope) ? outer : outer.append("::").append(name);
  }
  return name;
}

Dwarf_Word number(Dwarf_Die& die, unsigned attribute_name) {
  Dwarf_Attribute attribute{};
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&die, attribute_name, &attribute), &value);
  return value;
}

}  // namespace

DebugInfo::DebugInfo(const std::string& path)
    : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)),
      elf_(nullptr, elf_end),
      dwarf_(nullptr, dwarf_end) {
  elf_version(EV_CURRENT);
  if (file_) elf_.reset(elf_begin(file_.get(), ELF_C_READ, nullptr));
  if (elf_ != nullptr) dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
}

std::vector<Site> DebugInfo::places(uint64_t address) const {
  std::optional<Dwarf_Die> unit = dwarf_ != nullptr ? unit_at(dwarf_.get(), address) : std::nullopt;
  Dwarf_Line* row = unit ? dwarf_getsrc_die(&*unit, address) : nullptr;
  Dwarf_Files* files = nullptr;
  int line = 0;
  if (row == nullptr || dwarf_lineno(row, &line) != 0 || dwarf_getsrcfiles(&*unit, &files, nullptr) != 0)
    return {};

  std::vector<Dwarf_Die> functions;
  find_functions(*unit, address, 0, functions);
  Site place{"", text_or_empty(dwarf_linesrc(row, nullptr, nullptr)), static_cast<uint32_t>(line)};
  if (functions.empty()) return {place};
  std::vector<Site> places;
  for (Dwarf_Die& function : functions) {
    place.function = name_of(function);
    places.push_back(place);
    place.file = text_or_empty(dwarf_filesrc(files, number(function, DW_AT_call_file), nullptr, nullptr));
    place.line = static_cast<uint32_t>(number(function, DW_AT_call_line));
  }
  return places;
}

bool DebugInfo::has_section(std::string_view name) const {
  size_t names = 0;
  if (elf_getshdrstrndx(elf_.get(), &names) != 0) return false;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_.get(), section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) != nullptr &&
        text_or_empty(elf_strptr(elf_.get(), names, header.sh_name)) == name)
      return true;
  }
  return false;
}

// Not through libelf, which would keep a framework's tables of a hundred megabytes in memory.
std::vector<DebugInfo::Symbol> DebugInfo::read_symbols() const {
  std::vector<Symbol> symbols;
  std::vector<Elf64_Sym> entries(4096);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_.get(), section)) != nullptr;) {
    GElf_Shdr header{};
    GElf_Shdr names{};
    if (gelf_getshdr(section, &header) == nullptr ||
        (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) ||
        gelf_getshdr(elf_getscn(elf_.get(), header.sh_link), &names) == nullptr) {
      continue;
    }
    const size_t piece = entries.size() * sizeof(Elf64_Sym);
    for (uint64_t done = 0; done < header.sh_size; done += piece) {
      const ssize_t size = pread(file_.get(), entries.data(), std::min(piece, header.sh_size - done),
                                 static_cast<off_t>(header.sh_offset + done));
      if (size <= 0) break;
      for (const Elf64_Sym& entry : std::span(entries).first(size / sizeof(Elf64_Sym))) {
        if (ELF64_ST_TYPE(entry.st_info) == STT_FUNC && entry.st_size != 0)
          symbols.push_back(
              {entry.st_value, static_cast<uint32_t>(entry.st_size), names.sh_offset + entry.st_name});
      }
    }
  }
  std::ranges::stable_sort(symbols, {}, &Symbol::address);
  const auto aliases = std::ranges::unique(symbols, {}, &Symbol::address);
  symbols.erase(aliases.begin(), aliases.end());
  return symbols;
}

std::string DebugInfo::symbol(uint64_t address) const {
  if (!symbols_) symbols_ = read_symbols();
  const auto next = std::ranges::upper_bound(*symbols_, address, {}, &Symbol::address);
  if (next == symbols_->begin() || address - std::prev(next)->address >= std::prev(next)->size) return {};
  std::array<char, 8192> name{};
  if (pread(file_.get(), name.data(), name.size() - 1, static_cast<off_t>(std::prev(next)->name_at)) <= 0)
    return {};
  return demangle(name.data());
}

}  // namespace coldtrace
