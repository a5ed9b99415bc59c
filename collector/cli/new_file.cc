#include "collector/cli/new_file.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "collector/cli/folder_listing.h"
#include "collector/cli/output_file.h"
#include "collector/cli/trace_files.h"

namespace coldtrace {
namespace {

bool is_trace_in(const std::string& folder, const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && looks_like_trace(path) &&
         std::ranges::any_of(list_folder(folder).files, [&](const std::filesystem::path& file) {
           return std::filesystem::equivalent(file, path, ignored);
         });
}

}  // namespace

void write_new_file(const std::string& path, const std::function<void(const std::string& draft)>& write) {
  std::string draft = std::filesystem::path(path).replace_filename(".coldtrace.XXXXXX");
  const bool is_made = static_cast<bool>(Descriptor(mkstemp(draft.data())));
  try {
    if (!is_made) throw std::runtime_error(std::strerror(errno));
    write(draft);
    if (rename(draft.c_str(), path.c_str()) != 0) throw std::runtime_error(std::strerror(errno));
  } catch (const std::exception& error) {
    if (is_made) unlink(draft.c_str());
    throw std::runtime_error("cannot write " + path + " (" + error.what() +
                             "); give -o a place with room that you may write to");
  }
}

void write_new_file(const std::string& path, std::string_view content) {
  write_new_file(path, [content](const std::string& draft) {
    const Descriptor file(open(draft.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file || !write_all(file.get(), content)) throw std::runtime_error(std::strerror(errno));
  });
}

void check_output(const std::string& path, bool force, const std::vector<std::string>& inputs) {
  std::error_code ignored;
  for (const std::string& input : inputs) {
    if (std::filesystem::equivalent(input, path, ignored))
      throw std::runtime_error(path + " is the trace itself; give -o another name");
    if (is_trace_in(input, path))
      throw std::runtime_error(path + " may be one of the traces; give -o a place outside their folder");
  }
  if (std::filesystem::exists(path, ignored) && !std::filesystem::is_regular_file(path, ignored))
    throw std::runtime_error(path + " is not a plain file; give -o the name of one");
  refuse_to_overwrite(path, force);
}

}  // namespace coldtrace
