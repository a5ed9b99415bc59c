"""A Python server on the driver, with one trouble: python_troubles.py child|gil|collection STEPS EVERY

EVERY counts steps, or for `gil` milliseconds. It prints its own timings, as programs/own_timings.h does.
"""
import contextlib
import ctypes
import gc
import json
import os
import socket
import subprocess
import sys
import threading
import time

trouble, steps, every = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
spans = []


@contextlib.contextmanager
def timed(kind):
    start = time.monotonic_ns()
    yield
    spans.append((kind, start, time.monotonic_ns()))


def log_memory():
    subprocess.run(["sleep", "0.02"], check=True, capture_output=True)


def publish_state():
    due = time.monotonic()
    while True:
        due += every / 1000
        time.sleep(max(0, due - time.monotonic()))
        with timed("planted"):
            json.dumps(state)


def tidy_up():
    gc.collect()


def send_requests(to):
    for sent in range(steps):
        time.sleep(0.002 + sent * sent * 7919 % 4001 / 1e6)
        to.send(b"?")
        to.recv(1)
    os._exit(0)


def run_step():
    for _ in range(8):
        sum(range(8000))
        assert driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None) == 0
    assert driver.cuStreamSynchronize(None) == 0


server, client = socket.socketpair()
if trouble == "collection" and os.fork() == 0:
    send_requests(client)
state = [[index] for index in range(150_000 if trouble == "gil" else 400_000)]
# A loop that lets go of the GIL at every call keeps taking it back, and so delays the timer's thread at random.
driver = (ctypes.PyDLL if trouble == "gil" else ctypes.CDLL)("libcuda.so.1")
context, module, kernel, memory = (ctypes.c_void_p() for _ in range(4))
arguments = (ctypes.c_void_p * 1)(ctypes.addressof(memory))
assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert driver.cuCtxSetCurrent(context) == driver.cuModuleLoadData(ctypes.byref(module), b"work") == 0
assert driver.cuModuleGetFunction(ctypes.byref(kernel), module, b"work") == 0
if trouble == "gil":
    threading.Thread(target=publish_state, daemon=True).start()
for step in range(steps):
    if trouble != "gil" and step > 0 and step % every == 0:
        with timed("planted"):
            log_memory() if trouble == "child" else tidy_up()
    if trouble == "collection":
        with timed("idle"):
            server.recv(1)
    with timed("step"):
        run_step()
    if trouble == "collection":
        server.send(b"!")
print("pid", os.getpid())
for span in list(spans):
    print(*span)
