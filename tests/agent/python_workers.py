"""Workers that each wait 10 times more than the one before, and then their parent: python_workers.py fork|spawn"""
import ctypes
import multiprocessing
import sys


def work(waits):
    driver = ctypes.CDLL("libcuda.so.1")
    context = ctypes.c_void_p()
    assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    driver.cuCtxSetCurrent(context)
    for _ in range(waits):
        assert driver.cuCtxSynchronize() == 0


if __name__ == "__main__":
    way = multiprocessing.get_context(sys.argv[1])
    workers = [way.Process(target=work, args=[waits]) for waits in (10, 20, 30)]
    for worker in workers:
        worker.start()
    work(40)
    for worker in workers:
        worker.join()
    # Helpers that come after CUDA and never use it, as a data loader's do.
    with way.Pool(2) as pool:
        print(sum(pool.map(abs, range(-10, 10))), [worker.exitcode for worker in workers])
