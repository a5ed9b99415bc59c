// The variables and folders with which `coldtrace fix` runs its command.
#pragma once

#include <filesystem>

#include "collector/report/advice/start_fixes.h"

namespace coldtrace {

using Variables = std::map<std::string, std::string>;

// All that `fix` writes lies in one folder.
struct FixFolder {
  std::filesystem::path root;

  std::filesystem::path plan() const { return root / "plan"; }
  std::filesystem::path caches() const { return root / "caches"; }
  std::filesystem::path runs() const { return root / "runs"; }
  std::filesystem::path scratch() const { return root / "scratch"; }
};

// What applying it sets.
Variables variables_of(const StartFix& fix, const FixFolder& folder);
// Those of our own that a plan is tied to, and so needs wherever it is used.
Variables tied_variables();
// What it keeps in the folder.
std::vector<std::filesystem::path> files_of(const StartFix& fix, const FixFolder& folder);

// The caches that the command would use if it were run by hand.
class FoundCaches {
 public:
  // Throws std::runtime_error if they are too large to copy for each run.
  FoundCaches();

  // Copies them into the scratch folder, in place of the last copies, and returns the variables that point a
  // run there. The variables in `applied` are taken as they are.
  Variables fresh_copy(const FixFolder& folder, Variables applied) const;

 private:
  struct Found {
    std::string variable;
    std::string folder_name;
    std::vector<std::filesystem::path> sources;
  };

  std::vector<Found> found_;
};

}  // namespace coldtrace
