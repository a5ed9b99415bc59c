// Prints the layouts that the agent reads from a file of fat binaries: cubin_layouts FILE ARCHITECTURE
// [SECONDS] With SECONDS, it holds them against the driver's for that long, and prints the counts and what
// differs.
#include <cuda.h>
#include <dlfcn.h>
#include <zstd.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "agent/code/cubin.h"
#include "agent/code/fat_binary.h"

namespace {

using coldtrace::agent::Parameter;
using namespace coldtrace::agent::code;
using Layouts = std::map<std::string, std::optional<std::vector<Parameter>>>;

#define DRIVER(name) reinterpret_cast<decltype(&(name))>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

std::vector<uint8_t> unpacked(const PackedCubin& cubin) {
  if (cubin.packing == PackedCubin::Packing::None) return {cubin.bytes.begin(), cubin.bytes.end()};
  std::vector<uint8_t> bytes(cubin.size);
  const bool is_whole = cubin.packing == PackedCubin::Packing::Lz4
                            ? unpack_lz4(cubin.bytes, bytes)
                            : ZSTD_decompress(bytes.data(), bytes.size(), cubin.bytes.data(),
                                              cubin.bytes.size()) == bytes.size();
  return is_whole ? bytes : std::vector<uint8_t>();
}

Architecture gpu = 0;

Layouts layouts_in(Bytes fat_binaries) {
  Layouts layouts;
  std::vector<Parameter> buffer(coldtrace::agent::kMaxParameters);
  for (CubinsIn cubins(fat_binaries, gpu); const std::optional<PackedCubin> packed = cubins.next();) {
    const std::vector<uint8_t> bytes = unpacked(*packed);
    const Cubin cubin(bytes);
    for (size_t section = 0; section < cubin.sections(); ++section) {
      const std::optional<Cubin::KernelInfo> kernel = cubin.kernel_in(section);
      if (!kernel) continue;
      Layouts::mapped_type layout;
      if (const std::optional<size_t> count = read_layout(kernel->attributes, buffer))
        layout.emplace(buffer.data(), buffer.data() + *count);
      // As in the agent, a kernel whose layout differs between two files has none.
      const auto [known, is_new] = layouts.emplace(kernel->name, layout);
      if (!is_new && known->second != layout) known->second.reset();
    }
  }
  return layouts;
}

std::string text_of(const Layouts::mapped_type& layout) {
  if (!layout) return " unread";
  std::string text;
  for (const Parameter& parameter : *layout)
    text += " " + std::to_string(parameter.offset) + "+" + std::to_string(parameter.size);
  return text;
}

std::vector<Parameter> drivers_layout(CUkernel kernel) {
  std::vector<Parameter> layout;
  for (size_t offset = 0, size = 0;
       DRIVER(cuKernelGetParamInfo)(kernel, layout.size(), &offset, &size) == CUDA_SUCCESS;)
    layout.push_back({static_cast<uint16_t>(offset), static_cast<uint16_t>(size)});
  return layout;
}

void compare(Bytes fat_binary, std::map<std::string, int>& counts) {
  CUlibrary library = nullptr;
  if (DRIVER(cuLibraryLoadData)(&library, fat_binary.data(), nullptr, nullptr, 0, nullptr, nullptr, 0) !=
      CUDA_SUCCESS)
    return;
  for (const auto& [name, layout] : layouts_in(fat_binary)) {
    CUkernel kernel = nullptr;
    // Functions that kernels call have such a section too.
    if (DRIVER(cuLibraryGetKernel)(&kernel, library, name.c_str()) != CUDA_SUCCESS) continue;
    const std::vector<Parameter> drivers = drivers_layout(kernel);
    ++counts[!layout ? "unread" : *layout == drivers ? "same" : "different"];
    if (layout != drivers)
      std::cerr << name.substr(0, 100) << text_of(layout) << " |" << text_of(drivers) << '\n';
  }
  DRIVER(cuLibraryUnload)(library);
}

void compare_all(Bytes rest, std::chrono::seconds time) {
  CUcontext context = nullptr;
  if (DRIVER(cuInit)(0) != CUDA_SUCCESS || DRIVER(cuDevicePrimaryCtxRetain)(&context, 0) != CUDA_SUCCESS)
    return;
  DRIVER(cuCtxSetCurrent)(context);
  std::map<std::string, int> counts = {{"same", 0}, {"different", 0}, {"unread", 0}};
  for (const auto end = std::chrono::steady_clock::now() + time;
       rest.size() > 16 && std::chrono::steady_clock::now() < end;) {
    const Bytes one = fat_binary_at(rest.data());
    if (!one.empty()) compare(one, counts);
    rest = rest.subspan(std::min(std::max<size_t>((one.size() + 7) / 8 * 8, 8), rest.size()));
  }
  for (const auto& [outcome, count] : counts) std::printf("%s=%d\n", outcome.c_str(), count);
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<uint8_t> bytes(std::filesystem::file_size(argv[1]));
  std::ifstream(argv[1], std::ios::binary).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  gpu = std::stoi(argv[2]);
  if (argc > 3) {
    compare_all(bytes, std::chrono::seconds(std::stoi(argv[3])));
    return 0;
  }
  for (const auto& [name, layout] : layouts_in(bytes)) std::cout << name << text_of(layout) << '\n';
}
