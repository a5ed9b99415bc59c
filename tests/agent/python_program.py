"""Calls the driver from Python: from a function, through a package, after an import, and on threads."""
import ctypes
import sys
import threading

driver = ctypes.CDLL("libcuda.so.1")
handle = ctypes.c_void_p()


def tell_next_line(name):
    print(f"{name}={sys._getframe(1).f_lineno + 1}")


def größe():
    for _ in range(3):
        pass

    tell_next_line("allocation")
    driver.cuMemAlloc_v2(ctypes.byref(handle),
                         ctypes.c_size_t(4096))


def wait_on_thread():
    tell_next_line("wait")
    driver.cuCtxSynchronize()


driver.cuInit(0)
tell_next_line("context")
driver.cuDevicePrimaryCtxRetain(ctypes.byref(handle), 0)
driver.cuCtxSetCurrent(handle)
größe()

package = {}
exec(compile("def free(call, address):\n    call(address)\n", "/env/site-packages/torch/memory.py", "exec"), package)
tell_next_line("free")
package["free"](driver.cuMemFree_v2, handle)

thread = threading.Thread(target=wait_on_thread)
thread.start()
thread.join()

driver.cuStreamSynchronize(None)
tell_next_line("sleep")
sys.stdin.read()
driver.cuStreamSynchronize(None)
