"""A start-up with every part that the host has, around the stand-in driver. It prints how long each took.

It imports the package `heavy` and reads the file `weights`, which the test makes.
"""
import time

start = time.monotonic()
import ctypes  # noqa: E402
import os  # noqa: E402
import heavy  # noqa: E402

imported = time.monotonic()
if os.path.exists("weights"):
    with open("weights", "rb", buffering=0) as file:
        buffer = bytearray(8 << 20)
        while file.readinto(buffer):
            pass
read = time.monotonic()

driver = ctypes.CDLL("libcuda.so.1")
handle = ctypes.c_void_p()
driver.cuInit(0)
driver.cuDevicePrimaryCtxRetain(ctypes.byref(handle), 0)
started = time.monotonic()
heavy.compile_kernel()
compiled = time.monotonic()
driver.cuModuleLoadData(ctypes.byref(handle), b"")
driver.cuModuleGetFunction(ctypes.byref(handle), handle, b"work")
for step in range(200):
    driver.cuLaunchKernel(handle, 1, 1, 1, 1, 1, 1, 0, None, None, None)
    driver.cuStreamSynchronize(None)

for name, length in ("imports", imported - start), ("read", read - imported), ("compile", compiled - started):
    print(f"{name}={length * 1000}")
