"""Launches one CuPy kernel, and no other, a known number of times."""
import cupy
import numpy

values = cupy.asarray(numpy.zeros(4096, dtype=numpy.float32))
for _ in range(300):
    values += 1
    cupy.cuda.runtime.deviceSynchronize()
values = values.get()
print(f"result={values.sum()}")
print(f"kernels={values[0]}")
