#pragma once

// For the small variables that every launch reads. Between two launches a framework pushes our pages
// out of the TLB, so these share one.
#define COLDTRACE_HOT_DATA(name) __attribute__((section(".data.hot." #name)))
