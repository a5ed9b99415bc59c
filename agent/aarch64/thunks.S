// One thunk for each wrapped entry point, as in ../x86_64/thunks.S. x9 holds the thunk's index.
#include "agent/wrap/thunk_layout.h"

  .set thunk_index, 0

.macro thunk
  hint #34  // bti c
  mov w9, #thunk_index
  b dispatch
  .balign COLDTRACE_THUNK_BYTES
  .set thunk_index, thunk_index + 1
.endm

.macro exported_thunk name
  .globl \name
  .type \name, %function
  .size \name, COLDTRACE_THUNK_BYTES
\name:
  thunk
.endm

  .section .text.hot, "ax", %progbits
  .balign COLDTRACE_THUNK_BYTES
  .globl coldtrace_thunks
  .hidden coldtrace_thunks
coldtrace_thunks:
  .cfi_startproc
#define WRAPPED(name) exported_thunk name
#include "wrapped_symbols.inc"
  .rept COLDTRACE_SPARE_THUNKS
  thunk
  .endr

dispatch:
  adrp x10, coldtrace_level
  ldr w10, [x10, :lo12:coldtrace_level]
  cmp w10, #COLDTRACE_LEVEL_OFF
  b.ne 1f
  adrp x10, coldtrace_shortcuts
  add x10, x10, :lo12:coldtrace_shortcuts
  ldr x16, [x10, x9, lsl #3]
  cbz x16, 1f
  br x16  // Only x16 and x17 may jump to a function that has branch protection.
1:
  // Lays out a CallFrame. The seventh and eighth arguments go just below those that came on the stack.
  stp x0, x1, [sp, #-80]!
  .cfi_def_cfa_offset 80
  stp x2, x3, [sp, #16]
  stp x4, x5, [sp, #32]
  stp x29, x30, [sp, #48]
  .cfi_offset x29, -32
  .cfi_offset x30, -24
  stp x6, x7, [sp, #64]
  add x29, sp, #48
  mov w0, w9
  mov x1, sp
  bl coldtrace_enter_thunk
  ldp x29, x30, [sp, #48]
  .cfi_restore x29
  .cfi_restore x30
  add sp, sp, #80
  .cfi_def_cfa_offset 0
  ret
  .cfi_endproc

  .section .note.GNU-stack, "", %progbits
