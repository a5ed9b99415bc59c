// The hooks of dlsym and dlopen, as in ../x86_64/trampolines.S. A route is {x0: where to jump, or null;
// x1: what to return if null}.

.macro trampoline name, router
  .globl \name
  .type \name, %function
  .balign 4
\name:
  .cfi_startproc
  hint #34  // bti c
  stp x29, x30, [sp, #-32]!
  .cfi_def_cfa_offset 32
  .cfi_offset x29, -32
  .cfi_offset x30, -24
  mov x29, sp
  stp x0, x1, [sp, #16]
  mov x2, x30  // the caller
  bl \router
  mov x16, x0
  mov x17, x1
  ldp x0, x1, [sp, #16]
  ldp x29, x30, [sp], #32
  .cfi_restore x29
  .cfi_restore x30
  .cfi_def_cfa_offset 0
  cbz x16, 1f
  br x16
1:
  mov x0, x17
  ret
  .cfi_endproc
  .size \name, . - \name
.endm

  .text
  trampoline dlsym, coldtrace_route_dlsym
  trampoline dlopen, coldtrace_route_dlopen

  .section .note.GNU-stack, "", %progbits
