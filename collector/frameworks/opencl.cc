#include "collector/frameworks/framework.h"

namespace coldtrace {

const Dialect& opencl_dialect() {
  static constexpr Dialect kDialect{
      .name = "OpenCL",
      .warm_up = "build the program, and launch each kernel once with each work-group size,",
      .reuse_memory = "create each buffer once, before the loop, and reuse it",
      .pin_memory =
          "copy through host memory that is mapped from a CL_MEM_ALLOC_HOST_PTR buffer, with CL_FALSE for "
          "blocking",
      .keep_on_device = "write the buffer once, before the loop",
      .make_async = "pass CL_FALSE for blocking, in the in-order queue of the kernels that use the memory"};
  return kDialect;
}

const CompilerFixes& opencl_compiler_fixes() {
  static constexpr CompilerFixes kFixes{
      .for_new_shapes = "compile-once",
      .for_same_shapes = "compile-once",
      .how =
          "build each program once and keep it: pass what changes as an argument, not in the source or a -D "
          "option, and keep to a few work-group sizes"};
  return kFixes;
}

}  // namespace coldtrace
