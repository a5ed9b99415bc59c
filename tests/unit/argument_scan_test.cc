#include "agent/recorder/argument_scan.h"

#include <random>
#include <set>
#include <vector>

#include "agent/processor.h"
#include "agent/recorder/allocations.h"
#include "tests/unit/catch.h"

namespace {

using namespace coldtrace;
using namespace coldtrace::agent;

constexpr uint64_t kBase = 0x7a0000000000;
constexpr size_t kWords = 215;  // cuBLAS's argument

// One kernel whose only argument is a struct of that many words.
class Scanner {
 public:
  explicit Scanner(size_t words = kWords, bool remembers = true)
      : parameter_{0, static_cast<uint16_t>(8 * words)}, known_{parameter_.size} {
    [[maybe_unused]] static const bool prepared = (prepare_argument_scan(), true);
    allocated.lowest = kBase;
    allocated.end = kBase + (1ULL << 32);
    allocated_stretches[(kBase >> kStretchShift) / 64] = 1;
    if (!remembers || !has_vectors()) return;
    kernel_.large_parameter = 0;
    kernel_.known_words = &known_;
  }

  ring::LaunchRecord operator()(std::vector<uint64_t> words) const {
    void* argument = words.data();
    ring::LaunchRecord record{};
    scan_arguments(kernel_, {.parameters = &argument}, record);
    return record;
  }

 private:
  Parameter parameter_;
  KnownWords known_;
  Kernel kernel_{nullptr, nullptr, 0, true, {&parameter_, 1}};
};

ring::LaunchRecord scan_struct(std::vector<uint64_t> words) { return Scanner()(std::move(words)); }

std::set<std::pair<uint32_t, uint64_t>> pointers_in(const ring::LaunchRecord& record) {
  std::set<std::pair<uint32_t, uint64_t>> found;
  for (const auto& pointer : std::span(record.pointers).first(record.call.pointer_count))
    CHECK(found.emplace(pointer.byte, pointer.address).second);
  return found;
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

TEST_CASE("What is remembered of a kernel never changes what is found") {
  const size_t size = GENERATE(32, 33, 47, 48, kWords, 4095);
  const Scanner seasoned(size);
  std::minstd_rand random(size);
  std::vector<uint64_t> words(size);
  for (int launch = 0; launch < 400; ++launch) {
    const std::array<uint64_t, 4> values = {0, random() % 3, kBase, kBase + random() % 4096};
    if (launch % 12 == 0) std::ranges::fill(words, 0);
    words[launch < 200 ? size - 1 - random() % 8 : random() % size] = values[random() % values.size()];
    for (int again = 0; again < 2; ++again) {
      const ring::LaunchRecord record = seasoned(words);
      REQUIRE(pointers_in(record) == pointers_in(Scanner(size, false)(words)));
      REQUIRE(record.scalars == Scanner(size)(words).scalars);
    }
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
