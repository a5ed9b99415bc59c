// The built page, as a C string.
  .section .rodata
  .global coldtrace_viewer_page
coldtrace_viewer_page:
  .incbin "viewer.html"
  .byte 0
  .section .note.GNU-stack, "", @progbits
