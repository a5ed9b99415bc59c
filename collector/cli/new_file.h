#pragma once

#include <functional>
#include <string>

namespace coldtrace {

// Has `write` fill an empty file beside `path`, and gives it that name only if all went well. Throws
// std::runtime_error with the fix in its text.
void write_new_file(const std::string& path, const std::function<void(const std::string& draft)>& write);
void write_new_file(const std::string& path, std::string_view content);

// Throws if writing `path` would destroy something: any file without `force`, and one of the `inputs`
// even with it.
void check_output(const std::string& path, bool force, const std::vector<std::string>& inputs);

}  // namespace coldtrace
