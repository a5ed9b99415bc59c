// One thunk for each wrapped entry point. Programs look entry points up once, so the thunks are in
// place at every level; at `off` they jump straight on, with the stack as it was.
#include "agent/wrap/thunk_layout.h"

  .set thunk_index, 0

.macro thunk
  endbr64
  mov $thunk_index, %r11d
  jmp dispatch
  .balign COLDTRACE_THUNK_BYTES
  .set thunk_index, thunk_index + 1
.endm

.macro exported_thunk name
  .globl \name
  .type \name, @function
  .size \name, COLDTRACE_THUNK_BYTES
\name:
  thunk
.endm

  .section .text.hot, "ax", @progbits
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
  cmpl $COLDTRACE_LEVEL_OFF, coldtrace_level(%rip)
  jne 1f
  lea coldtrace_shortcuts(%rip), %r10
  mov (%r10, %r11, 8), %r10
  test %r10, %r10
  jz 1f
  jmp *%r10
1:
  // Lays out a CallFrame: the register arguments, padding, the return address, the stack arguments.
  sub $56, %rsp
  .cfi_adjust_cfa_offset 56
  mov %rdi, (%rsp)
  mov %rsi, 8(%rsp)
  mov %rdx, 16(%rsp)
  mov %rcx, 24(%rsp)
  mov %r8, 32(%rsp)
  mov %r9, 40(%rsp)
  mov %r11d, %edi
  mov %rsp, %rsi
  call coldtrace_enter_thunk
  add $56, %rsp
  .cfi_adjust_cfa_offset -56
  ret
  .cfi_endproc

  .section .note.GNU-stack, "", @progbits
