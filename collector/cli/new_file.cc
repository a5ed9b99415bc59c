#include "collector/cli/new_file.h"

#include <cstring>
#include <filesystem>

#include "collector/cli/output_file.h"
#include "collector/import/import.h"

namespace coldtrace {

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

void check_output(const std::string& path, bool force, const std::vector<std::string>& inputs) {
  std::error_code ignored;
  for (const std::string& input : inputs) {
    if (std::filesystem::equivalent(input, path, ignored))
      throw std::runtime_error(path + " is the trace itself; give -o another name");
    if (std::filesystem::equivalent(input, std::filesystem::absolute(path).parent_path(), ignored) &&
        std::filesystem::exists(path, ignored) && (path.ends_with(".ctrace") || foreign::may_be_trace(path)))
      throw std::runtime_error(path + " may be one of the traces; give -o a place outside their folder");
  }
  if (std::filesystem::exists(path, ignored) && !std::filesystem::is_regular_file(path, ignored))
    throw std::runtime_error(path + " is not a plain file; give -o the name of one");
  refuse_to_overwrite(path, force);
}

}  // namespace coldtrace
