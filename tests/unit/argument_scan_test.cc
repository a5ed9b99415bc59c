#include "agent/recorder/argument_scan.h"

#include <set>
#include <vector>

#include "agent/recorder/allocations.h"
#include "tests/unit/catch.h"

namespace {

using namespace coldtrace;
using namespace coldtrace::agent;

constexpr uint64_t kBase = 0x7a0000000000;
constexpr size_t kWords = 215;  // cuBLAS's argument: 26 whole blocks, and a rest

ring::LaunchRecord scan_struct(std::vector<uint64_t> words) {
  [[maybe_unused]] static const bool prepared = (prepare_argument_scan(), true);
  allocated.lowest = kBase;
  allocated.end = kBase + (1ULL << 32);
  allocated_stretches[(kBase >> kStretchShift) / 64] = 1;
  const Parameter parameter{0, kWords * 8};
  const Kernel kernel{nullptr, nullptr, 0, true, {&parameter, 1}};
  void* argument = words.data();
  ring::LaunchRecord record{};
  scan_arguments(kernel, {.parameters = &argument}, record);
  return record;
}

std::vector<uint64_t> zeros_but(size_t index, uint64_t value) {
  std::vector<uint64_t> words(kWords);
  words[index] = value;
  return words;
}

TEST_CASE("A pointer is found at every place in a large struct, and does not change the digest") {
  for (size_t index = 0; index < kWords; ++index) {
    const ring::LaunchRecord odd = scan_struct(zeros_but(index, kBase + 16));
    REQUIRE(odd.call.pointer_count == 1);
    CHECK(odd.pointers[0].byte == 8 * index);
    CHECK(odd.pointers[0].address == kBase + 16);
    const ring::LaunchRecord aligned = scan_struct(zeros_but(index, kBase));
    CHECK(aligned.call.pointer_count == 0);
    CHECK(aligned.scalars == odd.scalars);
  }
}

TEST_CASE("Numbers around and between allocations are not pointers") {
  for (const uint64_t number : {kBase - 8, kBase + (1UL << 30) + 8, kBase + (1UL << 32) + 8, UINT64_MAX})
    CHECK(scan_struct(zeros_but(9, number)).call.pointer_count == 0);
}

TEST_CASE("The digest tells which word of a struct holds a number") {
  std::set<uint32_t> digests;
  for (size_t index = 0; index < kWords; ++index) digests.insert(scan_struct(zeros_but(index, 4096)).scalars);
  CHECK(digests.size() > kWords - 10);  // Sixteen bits collide now and then.
}

}  // namespace
