#include "collector/cli/parquet.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <cstring>
#include <vector>

#include "collector/cli/terminal.h"
#include "collector/cli/traced_command.h"
#include "collector/host/descriptor.h"

namespace coldtrace {
namespace {

namespace fs = std::filesystem;

fs::path installed_tree() { return agent_library().parent_path().parent_path(); }

bool converter_succeeds(const std::string& python, std::vector<std::string> words) {
  const bool is_trial = words.empty();
  words.insert(words.begin(), {python, installed_tree() / "share/coldtrace/to_parquet.py"});
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (is_trial) posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, python.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  return error == 0 && waitpid(child, &status, 0) == child && status == 0;
}

// The first is the one that scripts/build makes, and the second that of the environment which holds the
// wheel.
std::string python_with_arrow() {
  for (const fs::path& python :
       {installed_tree() / "arrow/bin/python3", installed_tree() / "bin/python3", fs::path("python3")}) {
    if (converter_succeeds(python, {})) return python;
  }
  throw std::runtime_error("--format parquet needs Arrow; run python3 -m pip install pyarrow");
}

struct TemporaryFile {
  std::string path = fs::temp_directory_path() / "coldtrace.XXXXXX";

  TemporaryFile() {
    if (!Descriptor(mkstemp(path.data())))
      throw std::runtime_error("cannot write " + path + " (" + std::strerror(errno) +
                               "); set TMPDIR to a folder with room");
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { unlink(path.c_str()); }
};

}  // namespace

ParquetDataSet::ParquetDataSet(std::string folder) : folder_(std::move(folder)) {
  std::error_code ignored;
  if (fs::exists(folder_, ignored) && !fs::is_directory(folder_, ignored))
    throw std::runtime_error(folder_ + " is a file; for --format parquet, give -o a folder");
  python_ = python_with_arrow();
}

void ParquetDataSet::add(const std::string& run, bool force,
                         const std::function<void(const std::string& path)>& write_sqlite) const {
  std::error_code ignored;
  if (!force && fs::exists(fs::path(folder_) / "processes" / ("run=" + run) / "data.parquet", ignored))
    throw std::runtime_error(folder_ + " already holds this run, as run=" + run +
                             "; add --force to replace it");
  const TemporaryFile database;
  write_sqlite(database.path);
  if (!converter_succeeds(python_, {database.path, folder_, run}))
    throw std::runtime_error("cannot write " + folder_ + "; give -o a place with room that you may write to");
}

}  // namespace coldtrace
