#include "collector/sqlite/database.h"

#include <sqlite3.h>

#include <array>
#include <cstdio>
#include <filesystem>

namespace coldtrace::sqlite {
namespace {

// Told that a file cannot change, SQLite makes no journal or lock beside it.
std::string immutable_uri(const std::string& path) {
  std::string uri = "file:";
  for (const char letter : std::filesystem::absolute(path).string()) {
    std::array<char, 4> escaped{};
    snprintf(escaped.data(), escaped.size(), "%%%02x", static_cast<unsigned char>(letter));
    uri += escaped.data();
  }
  return uri + "?immutable=1";
}

}  // namespace

Statement::Statement(sqlite3_stmt* handle, uint64_t allowance)
    : handle_(handle, sqlite3_finalize), allowance_(allowance) {}

bool Statement::next_row() {
  const int result = sqlite3_step(handle_.get());
  if (result != SQLITE_ROW && result != SQLITE_DONE) throw Error(sqlite3_errstr(result));
  if (result == SQLITE_ROW && allowance_-- == 0) throw Error("a table yields more than the file holds");
  return result == SQLITE_ROW;
}

bool Statement::is_null(int column) const {
  return sqlite3_column_type(handle_.get(), column) == SQLITE_NULL;
}

int64_t Statement::number(int column) const { return sqlite3_column_int64(handle_.get(), column); }

std::string_view Statement::text(int column) const {
  const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(handle_.get(), column));
  const auto size = static_cast<size_t>(sqlite3_column_bytes(handle_.get(), column));
  allowance_ -= std::min<uint64_t>(size, allowance_);
  return bytes != nullptr ? std::string_view(bytes, size) : "";
}

void Statement::run_with(std::initializer_list<Value> values) {
  int index = 0;
  for (const Value& value : values) {
    ++index;
    if (const auto* number = std::get_if<int64_t>(&value)) {
      sqlite3_bind_int64(handle_.get(), index, *number);
    } else if (const auto* text = std::get_if<std::string_view>(&value); text != nullptr && !text->empty()) {
      sqlite3_bind_text64(handle_.get(), index, text->data(), text->size(), SQLITE_STATIC, SQLITE_UTF8);
    } else {
      sqlite3_bind_null(handle_.get(), index);
    }
  }
  next_row();
  sqlite3_reset(handle_.get());
}

Database::Database(const std::string& path, Use use) : handle_(nullptr, sqlite3_close_v2) {
  sqlite3* opened = nullptr;
  const int result =
      use == Use::Read
          ? sqlite3_open_v2(immutable_uri(path).c_str(), &opened,
                            SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr)
          : sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &opened,
                            SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(opened);
  if (result != SQLITE_OK) throw Error(sqlite3_errstr(result));
  if (use == Use::Write) return;
  constexpr int kLongestValue = 16 << 20;
  sqlite3_limit(opened, SQLITE_LIMIT_LENGTH, kLongestValue);
  std::error_code ignored;
  size_ = std::filesystem::file_size(path, ignored);
  // A view could run for ever.
  sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  sqlite3_db_config(opened, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  // The first lets it open a file that is shorter than its header says.
  run("PRAGMA writable_schema = ON; PRAGMA cell_size_check = ON");
}

void Database::run(const std::string& statements) {
  if (sqlite3_exec(handle_.get(), statements.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
    throw Error(sqlite3_errmsg(handle_.get()));
}

Statement Database::prepare(const std::string& statement) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(handle_.get(), statement.c_str(), -1, &prepared, nullptr) != SQLITE_OK)
    throw Error(sqlite3_errmsg(handle_.get()));
  return {prepared, size_};
}

bool Database::has(const std::string& table, const std::string& column) {
  return sqlite3_table_column_metadata(handle_.get(), nullptr, table.c_str(), column.c_str(), nullptr,
                                       nullptr, nullptr, nullptr, nullptr) == SQLITE_OK;
}

}  // namespace coldtrace::sqlite
