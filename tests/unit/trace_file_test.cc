#include <sys/mman.h>

#include <random>

#include "collector/host/descriptor.h"
#include "collector/trace/block_codec.h"
#include "collector/trace/flight_recorder.h"
#include "collector/trace/trace_reader.h"
#include "collector/trace/trace_writer.h"
#include "tests/unit/catch.h"

namespace coldtrace {
namespace {

class Randomness {
 public:
  explicit Randomness(unsigned seed) : engine_(seed) {}

  Batch batch(size_t most_events) {
    Batch batch{1 + engine_() % 2, time(), {ProcessState::Running, engine_(), engine_(), {{7, 8, time()}}}};
    batch.definitions.names[++last_id_] = std::string("\xff\0name", 6);
    batch.definitions.sites[++last_id_] = {"f", "a.cu", number<uint32_t>(), "cudaFree"};
    if (engine_() % 2 == 0)
      batch.info = {5,      time(), time(), "full", {{1, "GPU", 9, 0}}, {{"a", "b"}}, {{"c", "d"}},
                    time(), time(), time()};
    for (size_t left = 1 + engine_() % most_events; left > 0; --left) {
      batch.calls.push_back(call());
      const auto [start, end] = interval();
      batch.device_ops.push_back({start, end, number<uint32_t>(), kind<DeviceOpKind>(), number<NameId>(),
                                  number<uint32_t>(), number<uint32_t>(), number<uint64_t>(),
                                  engine_() % 2 == 0, number<uint32_t>()});
      batch.host_samples.push_back(
          {start, end, number<ThreadId>(), kind<HostSampleKind>(), {time(), time(), time(), time(), time()}});
      batch.spans.push_back({start, end, number<ThreadId>(), kind<SpanKind>(), number<uint32_t>(),
                             number<uint8_t>(), number<uint64_t>(), number<uint64_t>(), text()});
    }
    return batch;
  }

 private:
  // Zero, small and extreme values are all common.
  template <typename Number>
  Number number() {
    return engine_() % 4 == 0 ? 0 : static_cast<Number>(engine_() >> (engine_() % 64));
  }
  template <typename Kind>
  Kind kind() {
    return static_cast<Kind>(engine_() % (static_cast<int>(Kind::Last) + 1));
  }
  std::string text() {
    std::string text(engine_() % 2 == 0 ? 0 : engine_() % 12, 0);
    for (char& letter : text) letter = number<char>();
    return text;
  }
  Nanos time() { return static_cast<Nanos>(number<uint64_t>() % (kLatestTime + 1)); }
  std::pair<Nanos, Nanos> interval() { return std::minmax({time(), time()}); }

  Call call() {
    const auto [start, end] = interval();
    const auto word = [this] { return number<uint32_t>(); };
    Call call{start,
              end,
              word(),
              word(),
              word(),
              kind<CallKind>(),
              number<uint8_t>(),
              number<uint16_t>(),
              word(),
              word(),
              word(),
              word(),
              number<uint64_t>(),
              {{word(), word(), word()}, {word(), word(), word()}, word()},
              word(),
              word(),
              word(),
              word(),
              kind<StreamKind>()};
    while (engine_() % 3 == 0)
      call.pointers.push_back(
          {number<uint16_t>(), number<uint16_t>(), number<uint8_t>(), number<uint32_t>()});
    return call;
  }

  std::mt19937_64 engine_;
  uint32_t last_id_ = 0;  // An id is defined once.
};

struct File {
  Descriptor descriptor{memfd_create("trace", 0)};
  std::vector<Batch> written;

  File(unsigned seed, size_t batches, size_t most_events, uint64_t limit = UINT64_MAX) {
    Randomness random(seed);
    trace::TraceWriter writer(descriptor.get(), limit);
    while (written.size() < batches) writer.write(written.emplace_back(random.batch(most_events)));
    writer.finish();
  }

  off_t size() const { return lseek(descriptor.get(), 0, SEEK_END); }

  void flip_byte(off_t position) const {
    char byte = 0;
    REQUIRE(pread(descriptor.get(), &byte, 1, position) == 1);
    byte = static_cast<char>(~byte);
    REQUIRE(pwrite(descriptor.get(), &byte, 1, position) == 1);
  }
};

struct Contents {
  std::vector<Batch> batches;  // without the checkpoints
  std::map<ProcessId, Definitions> definitions;
  std::vector<std::string> flaws;

  explicit Contents(const File& file) {
    trace::TraceReader reader("/proc/self/fd/" + std::to_string(file.descriptor.get()));
    while (std::optional<Batch> batch = reader.next()) {
      definitions[batch->process].add(batch->definitions);
      if (batch->size() > 0) batches.push_back(*batch);
    }
    flaws = reader.flaws();
  }
};

TEST_CASE("what is written is read back") {
  const File file(GENERATE(range(0U, 20U)), 30, 500);
  const Contents contents(file);
  CHECK(contents.flaws.empty());
  CHECK((contents.batches == file.written));
}

TEST_CASE("a block whose texts and their lengths disagree is damaged") {
  const Batch batch{.spans = {{.text = "request 1"}, {}, {.text = "request 22"}}};
  stored::Block block;
  trace::encode_batch(batch, block);
  REQUIRE((trace::decode_batch(block) == batch));
  stored::Spans& spans = *block.mutable_spans();
  SECTION("too long") { spans.set_text_lengths(2, 11); }
  SECTION("long enough to wrap around") { spans.set_text_lengths(1, UINT32_MAX); }
  SECTION("too short") { spans.set_text_lengths(0, 8); }
  SECTION("too many") { spans.add_text_lengths(0); }
  SECTION("too few") { spans.mutable_text_lengths()->RemoveLast(); }
  SECTION("no lengths") { spans.clear_text_lengths(); }
  SECTION("no texts") { spans.clear_texts(); }
  CHECK(!trace::decode_batch(block).has_value());
}

TEST_CASE("a block with an unknown kind of stream is damaged") {
  stored::Block block;
  trace::encode_batch({.calls = {{.stream_kind = StreamKind::Last}}}, block);
  REQUIRE(trace::decode_batch(block).has_value());
  block.mutable_calls()->set_stream_kind(0, static_cast<int64_t>(StreamKind::Last) + 1);
  CHECK(!trace::decode_batch(block).has_value());
}

TEST_CASE("the flight recorder keeps every field of an event") {
  const Batch batch = Randomness(5).batch(200);
  FlightRecorder recorder(kSecond);
  recorder.consume(batch);
  const std::optional<Batch> kept = trace::BlockPacker().unpack_batch(*recorder.window().frames.at(0));
  CHECK((kept == batch));
}

TEST_CASE("any prefix opens, with what it holds, and is labelled") {
  const File file(1, 5, 4);
  size_t previous = file.written.size();
  for (off_t size = file.size() - 1; size > 0; --size) {
    REQUIRE(ftruncate(file.descriptor.get(), size) == 0);
    const Contents contents(file);
    REQUIRE(contents.flaws.size() == 1);
    REQUIRE(std::equal(contents.batches.begin(), contents.batches.end(), file.written.begin()));
    REQUIRE(std::exchange(previous, contents.batches.size()) - contents.batches.size() <= 1);
  }
  CHECK(previous == 0);
}

TEST_CASE("a damaged byte costs at most its block, and no definition") {
  const File file(2, 6, 4);
  const Contents whole(file);
  for (off_t position = 12; position < file.size(); ++position) {
    file.flip_byte(position);
    const Contents contents(file);
    file.flip_byte(position);
    REQUIRE(contents.batches.size() + (contents.flaws.empty() ? 0 : 1) >= file.written.size());
    REQUIRE(std::ranges::all_of(
        contents.batches, [&](const Batch& batch) { return std::ranges::count(file.written, batch) == 1; }));
    REQUIRE((contents.definitions == whole.definitions));
  }
}

TEST_CASE("checkpoints mend a long file that lost both its start and its end") {
  const File file(3, 200, 200);
  file.flip_byte(40);
  REQUIRE(ftruncate(file.descriptor.get(), file.size() * 3 / 4) == 0);
  Contents contents(file);
  const Batch& lost = file.written.front();
  CHECK(contents.flaws.size() == 2);
  CHECK(contents.definitions[lost.process].names.contains(lost.definitions.names.begin()->first));
}

TEST_CASE("the size limit keeps events out, and says so") {
  const File file(4, 100, 200, 50'000);
  const Contents contents(file);
  CHECK(file.size() < 100'000);
  REQUIRE(contents.flaws.size() == 1);
  CHECK(contents.flaws[0].find("COLDTRACE_MAX_SIZE") != std::string::npos);
}

}  // namespace
}  // namespace coldtrace
