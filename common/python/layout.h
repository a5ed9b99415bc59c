// Where each version of CPython keeps what a stack needs, in bytes, on a 64-bit processor.
#pragma once

#include <array>
#include <cstdint>

#include "common/processor.h"

namespace coldtrace::cpython {

inline constexpr int kNone = -1;

struct Layout {
  uint32_t minor;
  int thread_frame;  // in the thread state: its frame, or the C frame that holds it
  int thread_id;     // in the thread state: the kernel's id, or in 3.10 the pthread_t (see kIdInPthread)
  int c_frame_frame;
  int frame_previous;
  int frame_code;
  int frame_instruction;  // an index in 3.10, and a pointer since
  int code_first_line;
  int code_file;
  int code_name;
  int code_line_table;
  int code_instructions;
  int ascii_text;  // in a string
  int other_text;
};

inline constexpr auto kLayouts = std::to_array<Layout>({
    {10, 24, 176, kNone, 24, 32, 96, 40, 104, 112, 120, kNone, 48, 72},
    {11, 56, 160, 8, 48, 32, 56, 72, 112, 120, 136, 184, 48, 72},
    {12, 56, 144, 0, 8, 0, 56, 68, 112, 120, 136, 192, 40, 56},
    {13, 72, 160, kNone, 8, 0, 56, 68, 112, 120, 136, 200, 40, 56},
    {14, 72, 160, kNone, 8, 0, 56, 68, 112, 120, 136, 208, 40, 56},
});

// The same in all of them.
inline constexpr int kThreadYounger = 0;  // the state before it in the interpreter's list
inline constexpr int kThreadOlder = 8;
inline constexpr int kThreadInterpreter = 16;
inline constexpr int kObjectType = 8;
inline constexpr int kObjectLength = 16;
inline constexpr int kStringState = 32;
inline constexpr int kBytesData = 32;

}  // namespace coldtrace::cpython
