// dlsym and dlopen act on behalf of their caller, whom they know by the return address: RTLD_NEXT
// and RUNPATH depend on it. So these hooks ask C++ where to go, then jump there with the stack as it
// was. A route is {rax: where to jump, or null; rdx: what to return if null}.

.macro trampoline name, router
  .globl \name
  .type \name, @function
\name:
  .cfi_startproc
  endbr64
  mov (%rsp), %rdx  // the caller
  push %rdi
  .cfi_adjust_cfa_offset 8
  push %rsi
  .cfi_adjust_cfa_offset 8
  push %rax  // aligns the stack
  .cfi_adjust_cfa_offset 8
  call \router
  pop %rsi
  .cfi_adjust_cfa_offset -8
  pop %rsi
  .cfi_adjust_cfa_offset -8
  pop %rdi
  .cfi_adjust_cfa_offset -8
  test %rax, %rax
  jz 1f
  jmp *%rax
1:
  mov %rdx, %rax
  ret
  .cfi_endproc
  .size \name, . - \name
.endm

  .text
  trampoline dlsym, coldtrace_route_dlsym
  trampoline dlopen, coldtrace_route_dlopen

  .section .note.GNU-stack, "", @progbits
