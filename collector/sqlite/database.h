// SQLite's C interface with ownership and exceptions, for the importer and the exporter.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace coldtrace::sqlite {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using Value = std::variant<std::monostate, int64_t, std::string_view>;

class Statement {
 public:
  Statement(sqlite3_stmt* handle, uint64_t allowance);

  // False after the last row.
  bool next_row();
  bool is_null(int column) const;
  int64_t number(int column) const;
  // It holds until the next row.
  std::string_view text(int column) const;

  void run_with(std::initializer_list<Value> values);

 private:
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
  // In bytes of the file. Pages that point to each other's rows could yield them without end.
  mutable uint64_t allowance_;
};

class Database {
 public:
  // A file that is read is not trusted, and may be cut short.
  enum class Use { Read, Write };
  Database(const std::string& path, Use use);

  void run(const std::string& statements);
  Statement prepare(const std::string& statement);
  bool has(const std::string& table, const std::string& column);

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  uint64_t size_ = UINT64_MAX;
};

}  // namespace coldtrace::sqlite
