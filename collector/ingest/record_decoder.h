#pragma once

#include <span>

#include "collector/events/batch.h"
#include "collector/ingest/allocation_map.h"
#include "collector/ingest/definition_reader.h"
#include "collector/ingest/handle_numbers.h"
#include "collector/ingest/repeated_begins.h"
#include "collector/ingest/symbolizer.h"

namespace coldtrace {

// Turns ring records into events, together with the definitions that they use.
class RecordDecoder {
 public:
  RecordDecoder(const ring::Region& region, DefinitionReader& definitions, Symbolizer& symbolizer)
      : region_(region),
        clock_offset_(region.header.clock_offset),
        definitions_(definitions),
        symbolizer_(symbolizer) {}

  // False if the record is garbage.
  bool decode(ThreadId thread, std::span<const std::byte> record, Batch& batch);
  // Call after a pass over the rings, when the allocation table covers every launch decoded.
  void check_pointers(Batch& batch);
  // For a time that the agent has left outside the rings. 0 stays 0.
  Nanos host_time(uint64_t agent_time) const;

 private:
  struct Candidate {
    size_t call;  // an index into the batch
    ring::PointerCandidate word;
  };

  void share_stack(StackId id, const Batch& batch);
  void add_span(Span span, Batch& batch);
  bool decode_annotation(std::span<const std::byte> record, Batch& batch);
  bool decode_sample(std::span<const std::byte> record, Batch& batch);
  bool decode_collective(std::span<const std::byte> record, Batch& batch);
  bool decode_dumped_thread(std::span<const std::byte> record, Batch& batch);
  bool decode_thread_dump(std::span<const std::byte> record, Batch& batch) const;
  bool decode_call(ThreadId thread, std::span<const std::byte> record, Batch& batch);

  const ring::Region& region_;
  uint64_t clock_offset_;
  DefinitionReader& definitions_;
  Symbolizer& symbolizer_;
  AllocationMap allocations_;
  HandleNumbers streams_;
  HandleNumbers events_;
  std::optional<RepeatedBegins> begins_;
  std::vector<Candidate> candidates_;
};

}  // namespace coldtrace
