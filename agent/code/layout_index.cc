#include "agent/code/layout_index.h"

#include <sys/mman.h>

#include "agent/code/cubin.h"
#include "agent/code/fat_binary.h"
#include "agent/code/fixed_storage.h"
#include "agent/driver.h"

namespace coldtrace::agent::code {
namespace {

// Reading this much takes some tens of milliseconds, once, in the launch that needs it.
constexpr uint64_t kMaxBytesOfCode = 64U << 20;

struct Layout {
  const Parameter* parameters;  // null if it is not known
  uint32_t count;
};

FixedMap<bool, 8192> indexed;
FixedMap<Layout, 131'072> layouts;
FixedArena<Parameter, 1U << 20> parameters;

uint64_t key_of(CodeId id, std::string_view kernel) {
  return (mix(id) + hash_bytes(kernel.data(), kernel.size())) | 1;
}

void index_cubin(CodeId id, const Cubin& cubin) {
  std::array<Parameter, kMaxParameters> buffer;
  for (size_t section = 0; section < cubin.sections(); ++section) {
    const std::optional<Cubin::KernelInfo> kernel = cubin.kernel_in(section);
    if (!kernel) continue;
    const std::optional<size_t> count = read_layout(kernel->attributes, buffer);
    const std::span<const Parameter> layout(buffer.data(), count.value_or(0));
    if (Layout* known = layouts.find(key_of(id, kernel->name))) {
      if (known->parameters != nullptr &&
          (!count || !std::ranges::equal(layout, std::span(known->parameters, known->count))))
        *known = {};
    } else {
      layouts.put(key_of(id, kernel->name),
                  {count ? parameters.copy(layout) : nullptr, static_cast<uint32_t>(layout.size())});
    }
  }
}

// False if it could not be read.
bool index_packed(CodeId id, const PackedCubin& cubin) {
  if (cubin.packing == PackedCubin::Packing::None) {
    index_cubin(id, Cubin(cubin.bytes));
    return true;
  }
  if (cubin.packing != PackedCubin::Packing::Lz4) return false;
  void* room = mmap(nullptr, cubin.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) return false;
  const std::span unpacked(static_cast<uint8_t*>(room), cubin.size);
  const bool is_whole = unpack_lz4(cubin.bytes, unpacked);
  if (is_whole) index_cubin(id, Cubin(unpacked));
  munmap(room, cubin.size);
  return is_whole;
}

bool index_fat_binaries(CodeId id, Bytes code) {
  const Architecture gpu = current_architecture();
  uint64_t total = 0;
  for (CubinsIn cubins(code, gpu); const std::optional<PackedCubin> cubin = cubins.next();) {
    total += std::min(cubin->size, kMaxBytesOfCode + 1);
    if (total > kMaxBytesOfCode) return false;
  }
  for (CubinsIn cubins(code, gpu); const std::optional<PackedCubin> cubin = cubins.next();) {
    if (!index_packed(id, *cubin)) return false;
  }
  return true;
}

}  // namespace

void index_code(CodeId id, Bytes code) {
  if (indexed.find(id) != nullptr || !indexed.put(id, false)) return;
  index_cubin(id, Cubin(code));
  indexed.put(id, index_fat_binaries(id, code));
}

std::optional<std::span<const Parameter>> indexed_layout(CodeId id, std::string_view kernel) {
  // A part that was not read may have another kernel of that name.
  const bool* is_whole = indexed.find(id);
  const Layout* layout = is_whole != nullptr && *is_whole ? layouts.find(key_of(id, kernel)) : nullptr;
  if (layout == nullptr || layout->parameters == nullptr) return std::nullopt;
  return std::span(layout->parameters, layout->count);
}

}  // namespace coldtrace::agent::code
