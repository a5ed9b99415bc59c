#pragma once

#include <memory>
#include <string>
#include <vector>

#include "collector/events/batch.h"
#include "collector/host/descriptor.h"

struct Dwarf;
struct Elf;

namespace coldtrace {

// What one binary says about its own addresses. A missing or foreign file says nothing.
class DebugInfo {
 public:
  explicit DebugInfo(const std::string& path);

  // The source places of an address, innermost first: one for each level of inlining.
  std::vector<Site> places(uint64_t address) const;
  // The symbol that covers an address, demangled, or empty.
  std::string symbol(uint64_t address) const;
  bool has_section(std::string_view name) const;

 private:
  struct Symbol {
    uint64_t address;
    uint32_t size;
    uint64_t name_at;  // in the file
  };

  std::vector<Symbol> read_symbols() const;

  Descriptor file_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_;
  mutable std::optional<std::vector<Symbol>> symbols_;  // by address
};

}  // namespace coldtrace
