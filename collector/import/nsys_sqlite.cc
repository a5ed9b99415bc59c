#include "collector/import/nsys_sqlite.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <unordered_map>

#include "collector/import/packed_file.h"
#include "collector/sqlite/database.h"

namespace coldtrace::foreign {
namespace {

using sqlite::Database;
using sqlite::Statement;

// The copy has no name once the database is open.
Database open_unpacked(const std::string& packed, PackedFile& file, const Listener& listener) {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "coldtrace.XXXXXX";
  const std::unique_ptr<FILE, int (*)(FILE*)> copy(fdopen(mkstemp(path.data()), "w"), fclose);
  const std::unique_ptr<const char, int (*)(const char*)> name(copy ? path.c_str() : nullptr, unlink);
  std::vector<char> buffer(1U << 16);
  bool written = copy != nullptr;
  while (const size_t size = written ? file.read(buffer) : 0) {
    written = fwrite(buffer.data(), 1, size, copy.get()) == size && fflush(copy.get()) == 0;
    listener.show_progress(file.position(), file.size());
  }
  if (file.has_expanded_too_far()) throw std::runtime_error(packed + " " + kExpandsTooFar);
  if (!written) {
    throw std::runtime_error(std::string("cannot unpack the database (") + std::strerror(errno) +
                             "); set TMPDIR to a folder with room, or unpack the file first");
  }
  return {path, Database::Use::Read};
}

// The id of a process or thread holds 24 bits of each.
Where where_of(int64_t global_id) {
  constexpr int64_t kMask = 0xffffff;
  return {static_cast<uint32_t>(global_id >> 24 & kMask), static_cast<uint32_t>(global_id & kMask)};
}

class Export {
 public:
  Export(Database& database, Records& records) : database_(database), records_(records) {}

  std::string unreadable;  // tables
  std::string why;

  void read_environment() {
    each("StringIds", "id, value",
         [&](Statement& row) { strings_[row.number(0)] = row.text(1).substr(0, kLongestName); });
    each("TARGET_INFO_SESSION_START_TIME", "utcEpochNs",
         [&](Statement& row) { records_.epoch = std::clamp<Nanos>(row.number(0), 0, Nanos{1} << 62); });
    // Times count from the start of the session.
    each("ANALYSIS_DETAILS", "duration", [&](Statement& row) { records_.ended_at = row.number(0); });
    each("PROCESSES", "pid, name", [&](Statement& row) { records_.programs[row.number(0)] = row.text(1); });
    each("TARGET_INFO_GPU",
         first_of("TARGET_INFO_GPU", {"cuDevice", "id"}) + ", name, computeMajor, computeMinor",
         [&](Statement& row) {
           records_.info.devices.push_back({static_cast<uint32_t>(row.number(0)), std::string(row.text(1)),
                                            static_cast<uint32_t>(row.number(2)),
                                            static_cast<uint32_t>(row.number(3))});
         });
  }

  void read_host() {
    for (const char* table : {"CUPTI_ACTIVITY_KIND_RUNTIME", "CUPTI_ACTIVITY_KIND_DRIVER"}) {
      each(table, "start, end, globalTid, correlationId, nameId, returnValue",
           [&](Statement& row) { records_.add_call(timed(row), string_at(row, 4), row.number(5)); });
    }
    for (const char* table : {"PROFILER_OVERHEAD", "CUPTI_ACTIVITY_KIND_OVERHEAD"}) {
      each(table, "start, end, globalTid, NULL, nameId",
           [&](Statement& row) { records_.add_overhead(timed(row), string_at(row, 4)); });
    }
  }

  void read_nvtx() {
    constexpr int64_t kMark = 34;
    constexpr int64_t kPushPopRange = 59;
    constexpr int64_t kStartEndRange = 60;
    const char* table = "NVTX_EVENTS";
    std::string payload = "coalesce(";
    for (const char* column : {"uint64Value", "int64Value", "uint32Value", "int32Value"})
      payload += first_of(table, {column}) + ", ";
    each(table,
         "start, coalesce(end, start), globalTid, NULL, textId, text, eventType, end IS NULL, " + payload +
             "NULL), " + first_of(table, {"endGlobalTid"}),
         [&](Statement& row) {
           const int64_t type = row.number(6);
           if (type != kMark && type != kPushPopRange && type != kStartEndRange) return;
           const Records::Timed range = timed(row);
           What details{.any_thread = type == kStartEndRange, .is_open = type != kMark && row.number(7) != 0};
           if (!row.is_null(8)) details.id = row.number(8);
           const ThreadId end_thread = where_of(row.number(9)).owner;
           if (details.any_thread && end_thread != range.where.owner) details.end_thread = end_thread;
           records_.add_range(range, type == kMark ? Type::Mark : Type::Annotation,
                              row.is_null(5) ? string_at(row, 4) : row.text(5), details);
         });
  }

  void read_streams() {
    const auto set_kind = [&](const Statement& row, StreamKind kind) {
      records_.stream_kinds[{row.number(0), row.number(1)}] = kind;
    };
    // By CUpti_ActivityStreamFlag.
    constexpr std::array kKinds = {StreamKind::Unknown, StreamKind::Blocking, StreamKind::NonBlocking,
                                   StreamKind::Legacy};
    each("TARGET_INFO_CUDA_STREAM", "processId, streamId, " + first_of("TARGET_INFO_CUDA_STREAM", {"flag"}),
         [&](Statement& row) {
           const auto flag = static_cast<uint64_t>(row.number(2));
           set_kind(row, flag < kKinds.size() ? kKinds[flag] : StreamKind::Unknown);
         });
    each("TARGET_INFO_CUDA_CONTEXT_INFO",
         "processId, " + first_of("TARGET_INFO_CUDA_CONTEXT_INFO", {"nullStreamId"}), [&](Statement& row) {
           if (!row.is_null(1)) set_kind(row, StreamKind::Legacy);
         });
  }

  void read_records_and_waits() {
    const auto id_at = [](const Statement& row, int column) {
      return row.is_null(column) ? kUnknown : static_cast<uint32_t>(row.number(column));
    };
    const auto add = [&](Statement& row) {
      if (row.is_null(1)) return;
      records_.add_operands(row.is_null(0) ? kUnknown : where_of(row.number(0)).pid, row.number(1),
                            {id_at(row, 2), id_at(row, 3)});
    };
    each("CUPTI_ACTIVITY_KIND_CUDA_EVENT", "globalPid, correlationId, streamId, eventId", add);
    // Type 1 waits for an event, 2 makes a stream wait for one, and 3 waits for a stream.
    each("CUPTI_ACTIVITY_KIND_SYNCHRONIZATION",
         "globalPid, correlationId, CASE WHEN syncType IN (2, 3) THEN streamId END, "
         "CASE WHEN syncType IN (1, 2) THEN eventId END",
         add);
  }

  void read_device() {
    const std::string common = "start, end, globalPid, correlationId, streamId, deviceId, ";
    const char* kernels = "CUPTI_ACTIVITY_KIND_KERNEL";
    each(kernels,
         common + "coalesce(" + first_of(kernels, {"mangledName"}) +
             ", demangledName), gridX, gridY, gridZ, blockX, blockY, blockZ, dynamicSharedMemory",
         [&](Statement& row) {
           What details;
           for (int index = 0; index < std::ssize(details.shape); ++index)
             details.shape[index] = row.number(7 + index);
           records_.add_device_op(on_device(row), DeviceOpKind::Kernel, string_at(row, 6), details);
         });
    // Memory of kind 0 is pageable; 2, 3 and 5 are device memory, an array and a __device__ variable.
    each("CUPTI_ACTIVITY_KIND_MEMCPY",
         common +
             "bytes, srcKind = 0 OR dstKind = 0, srcKind IN (2, 3, 5) AND dstKind IN (2, 3, 5), "
             "srcKind < 2 AND dstKind IN (2, 3, 5), srcKind IN (2, 3, 5) AND dstKind < 2",
         [&](Statement& row) {
           records_.add_device_op(on_device(row), DeviceOpKind::Copy, "",
                                  {.subject = records_.copying_call(row.number(9) != 0, row.number(10) != 0),
                                   .bytes = static_cast<uint64_t>(row.number(6)),
                                   .pageable = row.number(7) != 0,
                                   .device_to_device = row.number(8) != 0});
         });
    each("CUPTI_ACTIVITY_KIND_MEMSET", common + "bytes", [&](Statement& row) {
      records_.add_device_op(on_device(row), DeviceOpKind::Fill, "",
                             {.bytes = static_cast<uint64_t>(row.number(6))});
    });
    each("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", common + "NULL",
         [&](Statement& row) { records_.add_device_op(on_device(row), DeviceOpKind::Graph, "", {}); });
  }

 private:
  // An export has only the tables for which it has rows.
  void each(const std::string& table, const std::string& columns,
            const std::function<void(Statement&)>& visit) {
    if (!database_.has(table, "rowid")) return;
    const std::string query = "SELECT " + columns + " FROM " + table;
    try {
      for (Statement rows = database_.prepare(query); rows.next_row();) visit(rows);
    } catch (const sqlite::Error& error) {
      unreadable += (unreadable.empty() ? "" : ", ") + table;
      why = error.what();
    }
  }

  std::string first_of(const std::string& table, std::initializer_list<const char*> columns) {
    const auto* found =
        std::ranges::find_if(columns, [&](const char* column) { return database_.has(table, column); });
    return found != columns.end() ? *found : "NULL";
  }

  std::string_view string_at(const Statement& row, int column) const {
    const auto found = strings_.find(row.number(column));
    return found != strings_.end() ? std::string_view(found->second) : "";
  }

  static Records::Timed timed(const Statement& row) {
    return {row.number(0), row.number(1), where_of(row.number(2)),
            row.is_null(3) ? std::nullopt : std::optional(row.number(3))};
  }

  static Records::Timed on_device(const Statement& row) {
    Records::Timed result = timed(row);
    result.where = {row.is_null(2) ? kUnknown : result.where.pid, static_cast<uint32_t>(row.number(4)),
                    static_cast<uint32_t>(row.number(5))};
    return result;
  }

  Database& database_;
  Records& records_;
  std::unordered_map<int64_t, std::string> strings_;
};

}  // namespace

Records read_nsys_sqlite(const std::string& path, const Listener& listener) {
  Records records;
  records.info.facts["imported-from"] = "Nsight Systems";
  try {
    PackedFile file(path);
    Database database =
        file.is_packed() ? open_unpacked(path, file, listener) : Database(path, Database::Use::Read);
    database.run("SELECT count(*) FROM sqlite_master");
    if (!database.has("StringIds", "value"))
      throw NotATrace(path +
                      " is a database, but not from Nsight Systems; give one from nsys export --type sqlite");
    Export reader(database, records);
    reader.read_environment();
    reader.read_host();
    reader.read_nvtx();
    reader.read_device();
    reader.read_streams();
    reader.read_records_and_waits();
    if (!reader.unreadable.empty()) {
      records.flaws.push_back("not all of " + reader.unreadable + " could be read (" + reader.why +
                              "); copy or export the file again");
    } else if (file.is_damaged()) {
      records.flaws.emplace_back("the compressed file is cut off or damaged; copy it again");
    }
  } catch (const sqlite::Error& error) {
    throw std::runtime_error(path + " cannot be read as a database (" + error.what() +
                             "); copy or export it again");
  }
  return records;
}

}  // namespace coldtrace::foreign
