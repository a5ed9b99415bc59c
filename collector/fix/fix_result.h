// What `coldtrace fix` found, and its forms.
#pragma once

#include "collector/fix/gain.h"
#include "collector/fix/settings.h"

namespace coldtrace {

struct FixResult {
  struct Tried {
    StartFix fix;
    std::optional<Gain> gain;
    std::string objection;  // why it is not kept, whatever it gains

    bool is_kept() const { return objection.empty() && gain && gain->trend() == Trend::Faster; }
  };
  // A fix that needs an edit, a system setting, or a change of results.
  struct LeftToUser {
    std::string id;
    std::string text;
    std::string place;
    Nanos expected = 0;
  };

  FixFolder folder;
  std::string failure;  // of the command, as a sentence; there is no result then
  std::string until;    // the mark at which a run ended, if one was named
  size_t runs = 0;
  std::vector<Tried> tried;
  std::vector<LeftToUser> left;
  Nanos before = 0;
  std::optional<Gain> together;  // of the kept fixes, if that is not the sum of their own
  Variables variables;           // that apply the fixes which are kept
  std::filesystem::path agent;   // if those need it

  Nanos after() const;
  Trend verdict() const;
};

std::vector<FixResult::LeftToUser> fixes_left_to_user(const Report& report, size_t process);

std::string fix_text(const FixResult& result, bool colour);
std::string fix_json(const FixResult& result);

}  // namespace coldtrace
