#include "agent/plan/binaries.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unwind.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <span>

#include "agent/own_memory.h"
#include "agent/paths.h"
#include "agent/recorder/stacks.h"
#include "common/hash.h"

namespace coldtrace::agent::plan {
namespace {

// What nvcc puts in front of a fat binary. It lies in writable memory, since it holds addresses.
struct FatBinaryWrapper {
  static constexpr uint32_t kMagic = 0x466243b1;
  static constexpr uint32_t kWithLinkedObjects = 2;

  uint32_t magic;
  uint32_t version;
  uintptr_t code;
  uintptr_t linked_objects;  // a list of their fat binaries, which ends with null
};

std::span<const ElfW(Phdr)> segments_of(const dl_phdr_info& binary) {
  return {binary.dlpi_phdr, binary.dlpi_phnum};
}

// Null if the address is not in that binary.
const ElfW(Phdr) * segment_at(const dl_phdr_info& binary, uintptr_t address) {
  for (const ElfW(Phdr) & segment : segments_of(binary)) {
    if (segment.p_type == PT_LOAD && address - binary.dlpi_addr - segment.p_vaddr < segment.p_memsz)
      return &segment;
  }
  return nullptr;
}

std::span<const uint8_t> find_build_id_note(const dl_phdr_info& binary) {
  for (const ElfW(Phdr) & segment : segments_of(binary)) {
    if (segment.p_type != PT_NOTE) continue;
    const auto padded = [&](size_t size) {
      return segment.p_align == 8 ? (size + 7) & ~7UL : (size + 3) & ~3UL;
    };
    const auto* notes = reinterpret_cast<const uint8_t*>(binary.dlpi_addr + segment.p_vaddr);
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
      const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(notes + at);
      const size_t content = at + padded(sizeof note + note.n_namesz);
      at = content + padded(note.n_descsz);
      if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" && at <= segment.p_memsz)
        return {notes + content, note.n_descsz};
    }
  }
  return {};
}

BuildId build_id_of(const dl_phdr_info& binary) {
  BuildId text{};
  const std::span<const uint8_t> note = find_build_id_note(binary);
  for (size_t index = 0; index < std::min(note.size(), text.size() / 2); ++index)
    snprintf(&text[2 * index], 3, "%02x", note[index]);
  if (struct stat file{};
      note.empty() && stat(binary.dlpi_name[0] != '\0' ? binary.dlpi_name : "/proc/self/exe", &file) == 0)
    snprintf(text.data(), text.size(), "%016" PRIx64, mix(mix(file.st_size) + file.st_mtime));
  return text;
}

template <typename Test>
std::optional<Binary> first_binary_that(Test test) {
  struct Search {
    Test test;
    std::optional<Binary> found;
  } search{test, std::nullopt};
  const auto visit = [](dl_phdr_info* binary, size_t /*size*/, void* data) -> int {
    auto& [test, found] = *static_cast<Search*>(data);
    if (!test(*binary)) return 0;
    Binary& made = found.emplace();
    base_name(binary->dlpi_name).copy(made.name.data(), made.name.size() - 1);
    made.build_id = build_id_of(*binary);
    made.base = binary->dlpi_addr;
    return 1;
  };
  if (const BinaryWalk walk; BinaryWalk::allowed()) dl_iterate_phdr(visit, &search);
  return search.found;
}

}  // namespace

std::optional<Binary> find_binary(std::string_view name, Path* path) {
  return first_binary_that([&](const dl_phdr_info& binary) {
    if (base_name(binary.dlpi_name) != name) return false;
    if (path != nullptr) snprintf(path->data(), path->size(), "%s", binary.dlpi_name);
    return true;
  });
}

std::optional<Binary> binary_of_image(uintptr_t image) {
  const auto wrapper = read_value<FatBinaryWrapper>(image);
  const uintptr_t code = wrapper.magic == FatBinaryWrapper::kMagic ? wrapper.code : image;
  return first_binary_that([&](const dl_phdr_info& binary) {
    const ElfW(Phdr)* segment = segment_at(binary, code);
    return segment != nullptr && (segment->p_flags & (PF_R | PF_W)) == PF_R &&
           segment_at(binary, image) != nullptr;
  });
}

uint64_t digest_of_image(uintptr_t image) {
  const auto wrapper = read_value<FatBinaryWrapper>(image);
  uint64_t digest = hash_bytes(&wrapper, sizeof wrapper);
  if (wrapper.magic != FatBinaryWrapper::kMagic || wrapper.version != FatBinaryWrapper::kWithLinkedObjects)
    return digest;
  for (uintptr_t entry = wrapper.linked_objects; read_value<uintptr_t>(entry) != 0; entry += sizeof entry)
    digest = mix(digest + read_value<uintptr_t>(entry));
  return digest;
}

bool is_in_loader() {
  bool found = false;
  const auto visit = [](_Unwind_Context* frame, void* data) {
    const uintptr_t address = _Unwind_GetIP(frame);
    const auto holds = [](dl_phdr_info* binary, size_t /*size*/, void* place) -> int {
      return binary->dlpi_addr != 0 && binary->dlpi_addr == getauxval(AT_BASE) &&
             segment_at(*binary, reinterpret_cast<uintptr_t>(place)) != nullptr;
    };
    const bool is_loader = dl_iterate_phdr(holds, reinterpret_cast<void*>(address)) != 0;
    *static_cast<bool*>(data) = is_loader;
    return is_loader ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  if (const BinaryWalk walk; BinaryWalk::allowed()) _Unwind_Backtrace(visit, &found);
  return found;
}

}  // namespace coldtrace::agent::plan
