// Its tail call returns straight to a caller that does not link OpenCL.
#include "tests/opencl/device.h"

extern "C" cl_int count_platforms(cl_uint* count) { return clGetPlatformIDs(0, nullptr, count); }
