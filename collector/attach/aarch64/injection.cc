// Borrowing a thread is not safe here, for the reason in native_stacks.cc.
#include "collector/attach/injection.h"

#include <stdexcept>

namespace coldtrace {

std::string obstacle_to_injection(const LiveProcess& /*process*/) {
  return "injection works only on x86-64; restart the program with the agent";
}

void inject(const LiveProcess& process, const std::string& /*library*/) {
  throw std::runtime_error("cannot inject into " + process.label() + ": " + obstacle_to_injection(process));
}

}  // namespace coldtrace
