"""Names its steps and requests with the Python module: marked_program.py [REQUESTS [PAUSE]]

Each request has two steps of four like launches, so only the marks tell them. One request stalls.
"""
import ctypes
import sys
import time

import coldtrace

driver = ctypes.CDLL("libcuda.so.1")
context, module, kernel, argument = (ctypes.c_void_p() for _ in range(4))
assert driver.cuInit(0) == 0 and driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert driver.cuCtxSetCurrent(context) == 0 and driver.cuModuleLoadData(ctypes.byref(module), b"code") == 0
assert driver.cuModuleGetFunction(ctypes.byref(kernel), module, b"work") == 0


def work(launches):
    for _ in range(launches):
        assert driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None,
                                     (ctypes.c_void_p * 1)(ctypes.addressof(argument)), None) == 0
        assert driver.cuStreamSynchronize(None) == 0


def name_of(number):
    """No number tells these apart, so each would be a name of its own."""
    return "".join("ghijklmnop"[int(digit)] for digit in str(number)) + "é"


requests, pause = (*map(float, sys.argv[1:]), *(100, 0)[len(sys.argv) - 1:])
work(1)
for number in range(int(requests)):
    time.sleep(pause)
    with coldtrace.request(name_of(number)):
        for turn in range(2):
            with coldtrace.step():
                work(3)
                if (number, turn) == (70, 0):
                    time.sleep(0.3)
                work(1)
print("done")
