"""Loads OpenCL at run time, as bindings do, and reads a buffer back."""
import ctypes
from ctypes import byref, c_size_t, c_ulong, c_void_p

assert not hasattr(ctypes.CDLL(None), "clGetPlatformIDs")
cl = ctypes.CDLL("libOpenCL.so.1")
for maker in cl.clCreateContext, cl.clCreateCommandQueue, cl.clCreateBuffer:
    maker.restype = c_void_p
platform, device, answer = c_void_p(), c_void_p(), ctypes.create_string_buffer(6)
assert cl.clGetPlatformIDs(1, byref(platform), None) == 0
assert cl.clGetDeviceIDs(platform, c_ulong(0xffffffff), 1, byref(device), None) == 0
context = c_void_p(cl.clCreateContext(None, 1, byref(device), None, None, None))
queue = c_void_p(cl.clCreateCommandQueue(context, device, c_ulong(0), None))
buffer = c_void_p(cl.clCreateBuffer(context, c_ulong(32), c_size_t(6), b"hello", None))
assert cl.clEnqueueReadBuffer(queue, buffer, 1, c_size_t(0), c_size_t(6), answer, 0, None, None) == 0
print(answer.value.decode())
