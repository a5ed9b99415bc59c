#pragma once

#include <map>
#include <set>
#include <string>

namespace coldtrace {

// A short label for each of the demangled names. No two are alike: where shortening would make them so, each
// gains a word that the others lack.
std::map<std::string, std::string> distinct_labels(const std::set<std::string>& names);

}  // namespace coldtrace
