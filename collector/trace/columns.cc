#include "collector/trace/columns.h"

#include <algorithm>

#include "collector/trace/format.h"

namespace coldtrace::trace {
namespace {

using Column = google::protobuf::RepeatedField<int64_t>;
enum Coding { kPlain, kDelta };

// Each list serves both directions: `code` gets the column's two accessors and the event's field.
#define COLUMN(name, field, coding)                                         \
  code([](const auto& columns) -> const Column& { return columns.name(); }, \
       [](auto& columns) -> Column& { return *columns.mutable_##name(); },  \
       [](auto& row) -> auto& { return row.field; }, coding)

void for_each_column(const stored::Calls& /*tag*/, auto code) {
  COLUMN(thread_delta, thread, kDelta);
  COLUMN(correlation_delta, correlation, kDelta);
  COLUMN(api, api, kPlain);
  COLUMN(kind, kind, kPlain);
  COLUMN(flags, flags, kPlain);
  COLUMN(result, result, kPlain);
  COLUMN(subject, subject, kPlain);
  COLUMN(stack, stack, kPlain);
  COLUMN(repeats, repeats, kPlain);
  COLUMN(bytes, bytes, kPlain);
  COLUMN(grid_x, shape.grid[0], kPlain);
  COLUMN(grid_y, shape.grid[1], kPlain);
  COLUMN(grid_z, shape.grid[2], kPlain);
  COLUMN(block_x, shape.block[0], kPlain);
  COLUMN(block_y, shape.block[1], kPlain);
  COLUMN(block_z, shape.block[2], kPlain);
  COLUMN(shared_bytes, shape.shared_bytes, kPlain);
  COLUMN(scalars, scalars, kPlain);
  COLUMN(graph, graph, kPlain);
  COLUMN(node, node, kPlain);
  COLUMN(stream, stream, kPlain);
  COLUMN(stream_kind, stream_kind, kPlain);
  COLUMN(event, event, kPlain);
}

void for_each_column(const stored::DeviceOps& /*tag*/, auto code) {
  COLUMN(correlation_delta, correlation, kDelta);
  COLUMN(kind, kind, kPlain);
  COLUMN(name, name, kPlain);
  COLUMN(device, device, kPlain);
  COLUMN(stream, stream, kPlain);
  COLUMN(bytes, bytes, kPlain);
  COLUMN(pageable, pageable, kPlain);
  COLUMN(before_submit, before_submit, kPlain);
  COLUMN(before_start, before_start, kPlain);
  COLUMN(node, node, kPlain);
}

void for_each_column(const stored::Spans& /*tag*/, auto code) {
  COLUMN(thread_delta, thread, kDelta);
  COLUMN(kind, kind, kPlain);
  COLUMN(subject, subject, kPlain);
  COLUMN(flags, flags, kPlain);
  COLUMN(id, id, kPlain);
  COLUMN(value, value, kPlain);
  COLUMN(sequence_delta, sequence, kDelta);
  COLUMN(stack, stack, kPlain);
}

void for_each_column(const stored::HostSamples& /*tag*/, auto code) {
  COLUMN(thread_delta, thread, kDelta);
  COLUMN(kind, kind, kPlain);
  COLUMN(value_0, values[0], kPlain);
  COLUMN(value_1, values[1], kPlain);
  COLUMN(value_2, values[2], kPlain);
  COLUMN(value_3, values[3], kPlain);
  COLUMN(value_4, values[4], kPlain);
}

#undef COLUMN

template <typename Event, typename Columns>
void encode(const std::vector<Event>& events, Columns& columns) {
  if (events.empty()) return;
  const auto room_in = [count = static_cast<int>(events.size())](Column& column) {
    column.Reserve(count);
    return column.AddNAlreadyReserved(count);
  };
  int64_t* gap = room_in(*columns.mutable_gap());
  int64_t* duration = room_in(*columns.mutable_duration());
  Event bits_set;  // in any event, found in one pass, since a pass over events costs more than its work
  Nanos previous_end = 0;
  for (const Event& event : events) {
    *gap++ = event.start - std::exchange(previous_end, event.end);
    *duration++ = event.end - event.start;
    for_each_column(columns, [&](auto /*read*/, auto /*write*/, auto field, Coding /*coding*/) {
      auto& bits = field(bits_set);
      bits = static_cast<std::remove_reference_t<decltype(bits)>>(static_cast<int64_t>(bits) |
                                                                  static_cast<int64_t>(field(event)));
    });
  }
  for_each_column(columns, [&](auto /*read*/, auto write, auto field, Coding coding) {
    if (static_cast<int64_t>(field(bits_set)) == 0) return;
    int64_t* next = room_in(write(columns));
    int64_t base = 0;
    for (const Event& event : events) {
      const auto value = static_cast<int64_t>(field(event));
      *next++ = value - base;
      if (coding == kDelta) base = value;
    }
  });
}

template <typename Event, typename Columns>
bool decode(const Columns& columns, std::vector<Event>& events) {
  const int count = columns.gap_size();
  if (count > kMaxEventsInColumn || columns.duration_size() != count) return false;
  events.resize(count);
  Nanos previous_end = 0;
  for (int index = 0; index < count; ++index) {
    const Nanos gap = columns.gap(index);
    const Nanos duration = columns.duration(index);
    if (gap < -previous_end || gap > kLatestTime || duration < 0 ||
        duration > kLatestTime - previous_end - gap) {
      return false;
    }
    events[index].start = previous_end + gap;
    previous_end = events[index].end = events[index].start + duration;
  }
  bool whole = true;
  for_each_column(columns, [&](auto read, auto /*write*/, auto field, Coding coding) {
    const Column& column = read(columns);
    whole = whole && (column.empty() || column.size() == count);
    if (!whole) return;
    uint64_t base = 0;
    for (int index = 0; index < column.size(); ++index) {
      const uint64_t value = base + static_cast<uint64_t>(column[index]);
      auto& target = field(events[index]);
      target = static_cast<std::remove_reference_t<decltype(target)>>(value);
      if (coding == kDelta) base = value;
    }
  });
  return whole && std::ranges::all_of(
                      events, [](const Event& event) { return event.kind <= decltype(event.kind)::Last; });
}

void encode_pointers(const std::vector<Call>& calls, stored::Calls& columns) {
  size_t previous = 0;
  for (size_t index = 0; index < calls.size(); ++index) {
    for (const PointerArgument& pointer : calls[index].pointers) {
      columns.add_pointers(static_cast<uint32_t>(index - std::exchange(previous, index)));
      columns.add_pointers(pointer.argument);
      columns.add_pointers(pointer.byte);
      columns.add_pointers(pointer.offset);
      columns.add_pointer_starts(pointer.from_start ? *pointer.from_start + 1 : 0);
    }
  }
}

bool decode_pointers(const stored::Calls& columns, std::vector<Call>& calls) {
  const auto& values = columns.pointers();
  if (values.size() % 4 != 0) return false;
  size_t call = 0;
  for (int index = 0; index < values.size(); index += 4) {
    call += values[index];
    if (call >= calls.size()) return false;
    calls[call].pointers.push_back({static_cast<uint16_t>(values[index + 1]),
                                    static_cast<uint16_t>(values[index + 2]),
                                    static_cast<uint8_t>(values[index + 3])});
    if (index / 4 < columns.pointer_starts_size() && columns.pointer_starts(index / 4) != 0)
      calls[call].pointers.back().from_start = columns.pointer_starts(index / 4) - 1;
  }
  return true;
}

void encode_texts(const std::vector<Span>& spans, stored::Spans& columns) {
  if (std::ranges::all_of(spans, &std::string::empty, &Span::text)) return;
  for (const Span& span : spans) {
    columns.mutable_texts()->append(span.text);
    columns.add_text_lengths(static_cast<uint32_t>(span.text.size()));
  }
}

bool decode_texts(const stored::Spans& columns, std::vector<Span>& spans) {
  if (columns.text_lengths().empty()) return columns.texts().empty();
  if (columns.text_lengths_size() != std::ssize(spans)) return false;
  std::string_view rest = columns.texts();
  for (int index = 0; index < columns.text_lengths_size(); ++index) {
    const size_t length = columns.text_lengths(index);
    if (length > rest.size()) return false;
    spans[index].text = rest.substr(0, length);
    rest.remove_prefix(length);
  }
  return rest.empty();
}

bool has_known_stream_kind(const Call& call) { return call.stream_kind <= StreamKind::Last; }

bool has_sane_waits(const DeviceOp& op) {
  return std::min(op.before_submit, op.before_start) >= 0 &&
         std::max(op.before_submit, op.before_start) <= kLatestTime;
}

bool is_in_range(const HostSample& host_sample) {
  return std::ranges::all_of(host_sample.values,
                             [](int64_t value) { return value >= 0 && value <= kLatestTime; });
}

}  // namespace

void encode_events(const Batch& batch, stored::Block& block) {
  encode(batch.calls, *block.mutable_calls());
  encode_pointers(batch.calls, *block.mutable_calls());
  encode(batch.device_ops, *block.mutable_device_ops());
  encode(batch.spans, *block.mutable_spans());
  encode_texts(batch.spans, *block.mutable_spans());
  encode(batch.host_samples, *block.mutable_host_samples());
}

bool decode_events(const stored::Block& block, Batch& batch) {
  return decode(block.calls(), batch.calls) && decode_pointers(block.calls(), batch.calls) &&
         decode(block.device_ops(), batch.device_ops) && decode(block.spans(), batch.spans) &&
         decode_texts(block.spans(), batch.spans) &&
         std::ranges::all_of(batch.calls, has_known_stream_kind) &&
         decode(block.host_samples(), batch.host_samples) &&
         std::ranges::all_of(batch.host_samples, is_in_range) &&
         std::ranges::all_of(batch.device_ops, has_sane_waits);
}

}  // namespace coldtrace::trace
