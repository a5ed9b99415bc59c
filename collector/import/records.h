// A foreign trace in memory. Its events come in any order, so all are held, at 32 bytes each.
#pragma once

#include <deque>
#include <unordered_set>

#include "collector/events/batch.h"

namespace coldtrace::foreign {

// Gives equal values one number.
template <typename Value>
class Interned {
 public:
  uint32_t id_of(const Value& value) {
    const auto [entry, is_new] = ids_.try_emplace(value, values_.size());
    if (is_new) values_.push_back(&entry->first);
    return entry->second;
  }
  const Value& operator[](uint32_t id) const { return *values_[id]; }

 private:
  std::map<Value, uint32_t> ids_;
  std::vector<const Value*> values_;
};

inline constexpr uint32_t kUnknown = UINT32_MAX;

struct Where {
  uint32_t pid = kUnknown;
  uint32_t owner = kUnknown;  // the thread, or the stream
  uint32_t device = 0;
  auto operator<=>(const Where&) const = default;
};

// At one moment, those that enclose others come first.
enum class Type : uint8_t { Annotation, Operator, Mark, Nccl, Call, Overhead, Device };

// A quicker call that only does bookkeeping is left out.
inline constexpr Nanos kSlowBookkeeping = 100 * kMicrosecond;

// The stream and the event that a call was given, by the file's own ids.
struct Operands {
  uint32_t stream = kUnknown;
  uint32_t event = kUnknown;
  auto operator<=>(const Operands&) const = default;
};

struct What {
  Type type = Type::Call;
  uint8_t kind = 0;  // a CallKind, SpanKind or DeviceOpKind
  const std::string* name = nullptr;
  const std::string* subject = nullptr;
  uint64_t bytes = 0;               // or a span's value
  std::array<uint32_t, 7> shape{};  // the grid, the block and the shared bytes
  uint16_t result = 0;
  bool pageable = false;
  bool device_to_device = false;  // a copy with no host memory or managed memory at either end
  uint32_t stream = kUnknown;     // of a call that submitted work
  std::optional<uint64_t> id;     // a range's payload, or a communicator
  bool any_thread = false;        // a range that need not nest
  bool is_open = false;           // a range that never ended
  ThreadId end_thread = 0;        // of a range that ended on another thread
  auto operator<=>(const What&) const = default;
};

inline constexpr uint32_t kLastSite = (1U << 24) - 1;  // It stands for a stack that tells nothing.

struct Record {
  Nanos start = 0;
  Nanos end = 0;
  uint32_t correlation = 0;
  uint32_t where = 0;
  uint32_t what = 0;
  uint32_t site : 24 = 0;
  uint32_t flags : 8 = 0;  // of a Call
};
static_assert(sizeof(Record) == 32);

// Its times are since any moment; those that make no sense are counted and left out.
class Records {
 public:
  struct Timed {
    Nanos start = 0;
    Nanos end = 0;
    Where where;
    std::optional<int64_t> correlation;
  };

  // `result` is empty if the file does not tell.
  void add_call(const Timed& timed, std::string_view name, std::optional<int64_t> result);
  void add_device_op(const Timed& timed, DeviceOpKind kind, std::string_view name, What details);
  void add_overhead(const Timed& timed, std::string_view name);
  void add_range(const Timed& timed, Type type, std::string_view name, What details = {});
  // For the call with that correlation, which may come before or after. `pid` may be kUnknown.
  void add_operands(uint32_t pid, int64_t correlation, Operands operands);

  Operands operands_of(const Record& call) const;
  const std::string* keep(std::string_view text);
  // For a copy's subject: the driver's call, whose name tells the direction. Null for any other direction.
  const std::string* copying_call(bool to_device, bool to_host) {
    return to_device ? keep("cuMemcpyHtoD") : to_host ? keep("cuMemcpyDtoH") : nullptr;
  }
  const Where& where(const Record& record) const { return wheres[record.where]; }
  const What& what(const Record& record) const { return whats[record.what]; }
  // Orders records by their content alone, so that the order in the file does not matter.
  bool breaks_tie(const Record& one, const Record& other) const;

  std::deque<Record> all;
  Interned<Where> wheres;
  Interned<What> whats;
  Interned<std::pair<std::string, std::string>> sites;  // the phase and the operator

  ProcessInfo info;  // that all its processes share
  std::map<uint32_t, std::string> programs;
  std::map<std::pair<uint32_t, uint32_t>, StreamKind> stream_kinds;  // by pid and stream
  std::optional<Nanos> ended_at;                                     // when the profiler stopped
  Nanos epoch = 0;                                                   // the time of day at time 0
  bool missed_start = false;
  uint64_t senseless = 0;
  std::vector<std::string> flaws;

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  void add(const Timed& timed, const What& what, uint8_t flags = 0);

  std::unordered_set<std::string, TextHash, std::equal_to<>> texts_;
  std::map<std::pair<uint32_t, uint32_t>, Operands> operands_;  // by pid and correlation
};

}  // namespace coldtrace::foreign
