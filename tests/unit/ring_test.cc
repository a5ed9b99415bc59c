#include <map>
#include <random>
#include <thread>

#include "agent/recorder/ring_writer.h"
#include "collector/ingest/ring_reader.h"
#include "tests/unit/catch.h"

namespace coldtrace {
namespace {

using agent::RingWriter;

struct Numbered {
  ring::RecordHeader header;
  uint32_t number;
  std::array<uint8_t, 504> filler;
};

std::unique_ptr<ring::Region> new_region() {
  auto region = std::make_unique<ring::Region>();
  agent::format_region(*region);
  return region;
}

void write_numbered(RingWriter& writer, uint32_t number, std::mt19937& random) {
  Numbered record{{static_cast<uint16_t>(8 + 8 * (random() % 64)), ring::RecordType::Call, 0}, number};
  record.filler.fill(static_cast<uint8_t>(number));
  writer.write(&record, record.header.size);
}

// Checks that each thread's records are whole, in order, and seen once.
struct Auditor {
  std::map<uint32_t, uint32_t> last_number;
  uint64_t recorded = 0;
  uint64_t faults = 0;

  RingReader::Visitor visitor() {
    return [this](uint32_t thread, std::span<const std::byte> bytes) {
      Numbered record{};
      std::memcpy(&record, bytes.data(), bytes.size());
      const bool whole =
          std::all_of(record.filler.begin(), record.filler.begin() + std::ssize(bytes) - 8,
                      [&](uint8_t byte) { return byte == static_cast<uint8_t>(record.number); });
      faults += !whole || record.number <= std::exchange(last_number[thread], record.number) ? 1 : 0;
      ++recorded;
      return true;
    };
  }
};

TEST_CASE("recorded plus dropped is emitted, however writers and the reader interleave") {
  const unsigned seed = GENERATE(range(0U, 8U));
  std::mt19937 random(seed);
  const auto region = new_region();
  RingReader reader(*region);
  Auditor auditor;
  std::vector<RingWriter> writers;
  uint32_t threads = 0;
  uint32_t written = 0;
  for (int round = 0; round < 300; ++round) {
    if (writers.size() < 20) writers.emplace_back(*region, RingWriter::claim(*region, ++threads));
    const size_t chosen = random() % writers.size();
    const size_t burst = round == 100 ? 100'000 : random() % 500;  // One burst is more than the rings hold.
    for (size_t index = 0; index < burst; ++index) write_numbered(writers[chosen], ++written, random);
    if (random() % 4 == 0) {
      writers[chosen].retire();
      writers.erase(writers.begin() + static_cast<ptrdiff_t>(chosen));
    }
    if (random() % 3 == 0) reader.drain(auditor.visitor());
  }
  for (RingWriter& writer : writers) writer.retire();
  reader.drain(auditor.visitor());

  CHECK(auditor.faults == 0);
  CHECK(reader.dropped() > 0);
  CHECK(reader.emitted() == written);
  CHECK(auditor.recorded + reader.dropped() == written);
  CHECK(region->header.free_given - region->header.free_taken == ring::kChunks);  // No chunk has leaked.
}

TEST_CASE("real threads lose nothing uncounted") {
  constexpr uint32_t kThreads = 4;
  constexpr uint32_t kEach = 200'000;
  const auto region = new_region();
  RingReader reader(*region);
  Auditor auditor;
  std::atomic<uint32_t> finished = 0;
  std::vector<std::jthread> threads;
  for (uint32_t thread = 1; thread <= kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      std::mt19937 random(thread);
      RingWriter writer(*region, RingWriter::claim(*region, thread));
      for (uint32_t number = 1; number <= kEach; ++number) write_numbered(writer, number, random);
      writer.retire();
      ++finished;
    });
  }
  while (finished < kThreads) reader.drain(auditor.visitor());
  reader.drain(auditor.visitor());
  CHECK(auditor.faults == 0);
  CHECK_FALSE(reader.saw_garbage());
  CHECK(auditor.recorded + reader.dropped() == uint64_t{kThreads} * kEach);
}

TEST_CASE("a new reader goes on where the last one stopped") {
  std::mt19937 random(1);
  const auto region = new_region();
  Auditor auditor;
  RingWriter writer(*region, RingWriter::claim(*region, 1));
  for (uint32_t number = 1; number <= 100'000; ++number) {
    write_numbered(writer, number, random);
    if (number % 1000 == 0) RingReader(*region).drain(auditor.visitor());
  }
  CHECK(auditor.faults == 0);
  CHECK(auditor.recorded == 100'000);
}

TEST_CASE("garbage in one ring spares the others") {
  std::mt19937 random(1);
  const auto region = new_region();
  RingWriter spoiled(*region, RingWriter::claim(*region, 1));
  RingWriter sound(*region, RingWriter::claim(*region, 2));
  for (uint32_t number = 1; number <= 100; ++number) {
    write_numbered(spoiled, number, random);
    write_numbered(sound, number, random);
  }
  ring::Chunk& chunk = region->chunks[region->writers[0].head];
  SECTION("a circle") { chunk.next = region->writers[0].head.load(); }
  SECTION("a link to nowhere") { chunk.next = ring::kChunks; }
  SECTION("too long") { chunk.committed = ring::kChunkBytes; }
  SECTION("a record of no size") { chunk.data.fill({}); }

  RingReader reader(*region);
  Auditor auditor;
  reader.drain(auditor.visitor());
  reader.drain(auditor.visitor());
  CHECK(reader.saw_garbage());
  CHECK(auditor.last_number[2] == 100);
  CHECK(auditor.faults == 0);
  CHECK(auditor.recorded + reader.dropped() == 200);
}

}  // namespace
}  // namespace coldtrace
