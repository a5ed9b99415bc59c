// GPU code that is part of a loaded binary, and so can be found again in another run.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "agent/wrap/loader.h"

namespace coldtrace::agent::plan {

// In hexadecimal. For a binary that was linked without one, a digest of its file's size and date.
using BuildId = std::array<char, 65>;

struct Binary {
  std::array<char, NAME_MAX + 1> name{};  // of its file; empty for the program itself
  BuildId build_id{};
  uintptr_t base = 0;
};

// By that name. It fills in `path`, if that is given.
std::optional<Binary> find_binary(std::string_view name, Path* path = nullptr);

// The binary that holds that image. Empty unless the image is constant, since a buffer may hold other code at
// another time.
std::optional<Binary> binary_of_image(uintptr_t image);

// Of the parts of a constant image that the program's constructors fill in.
uint64_t digest_of_image(uintptr_t image);

// True in a library's constructor, where the thread may hold the dynamic loader's lock.
bool is_in_loader();

}  // namespace coldtrace::agent::plan
