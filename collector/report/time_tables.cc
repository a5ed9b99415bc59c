#include "collector/report/time_tables.h"

#include "collector/analysis/stats/key.h"
#include "collector/events/slices.h"

namespace coldtrace {

void TimeTables::consume(const Batch& batch, const Definitions& definitions) {
  constexpr size_t kMaxRows = 4096;
  std::unordered_map<Key, Row*> known;
  const auto add = [&](const Slice& slice, Table& table) {
    Row*& row =
        known[make_key(slice.name, slice.layer == Layer::Stream, slice.name != 0 ? 0 : slice.kind[0])];
    if (row == nullptr) {
      const std::string label = slice.label(definitions);
      row = &table[table.size() < kMaxRows || table.contains(label) ? label : "(all others)"];
      row->kind = slice.kind;
    }
    ++row->count;
    row->times.add(slice.end - slice.start);
    if (slice.start >= row->first_at) return;
    row->first_at = slice.start;
    row->first = slice.end - slice.start;
  };
  for (const Call& call : batch.calls) {
    if (call.kind != CallKind::Node) add(slice_of(call), calls_);
  }
  for (const DeviceOp& op : batch.device_ops) add(slice_of(op), kernels_);
}

}  // namespace coldtrace
