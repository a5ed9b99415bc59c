#pragma once

#include <functional>
#include <string>

namespace coldtrace {

// A folder of Parquet tables that many runs share. Arrow writes it, in a Python of its own, so that nothing
// else needs Arrow.
class ParquetDataSet {
 public:
  // Throws std::runtime_error if no Python has Arrow, or `folder` is a file.
  explicit ParquetDataSet(std::string folder);

  // `write_sqlite` fills an empty file with the SQLite export.
  void add(const std::string& run, bool force,
           const std::function<void(const std::string& path)>& write_sqlite) const;

 private:
  std::string folder_;
  std::string python_;
};

}  // namespace coldtrace
