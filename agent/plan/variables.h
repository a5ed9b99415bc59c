#pragma once

#include <string_view>

namespace coldtrace::agent::plan {

// For the length of the program's call that sets or removes a variable. The C library frees or shifts the
// list of variables, which the driver may be reading on the plan's thread. So during a step this publishes a
// copy that has the right length already, and leaves the old list as it is.
class VariableChange {
 public:
  VariableChange(std::string_view name, bool removes);
  VariableChange(const VariableChange&) = delete;
  VariableChange& operator=(const VariableChange&) = delete;
  ~VariableChange();

  // True if the variable was missing, and is now there with no value yet.
  bool has_added() const { return has_added_; }

 private:
  bool is_locked_ = false;
  bool has_added_ = false;
};

}  // namespace coldtrace::agent::plan
