// The process's children: their short names, never their arguments, and their processor time.
#pragma once

#include <string_view>

#include "proto/ring.h"

namespace coldtrace::agent::sampler {

// Of that child or, with no `pid`, of the thread's newest.
ring::DefinitionId define_name_of_child(uint32_t thread, int pid);
// Of a recent child of the thread whose output goes to `pipe`, which is the text of a link in /proc.
ring::DefinitionId define_name_of_writer(uint32_t thread, std::string_view pipe);

struct ChildrenUsage {
  uint64_t count = 0;
  uint64_t time = 0;  // a running total, of which only differences mean anything
};

// Of all descendants. Those of `thread` are found at once, and the rest within a second.
ChildrenUsage read_children_usage(uint32_t thread);
// The bytes that those have read and written so far.
uint64_t read_children_io();

}  // namespace coldtrace::agent::sampler
