"""A Python loop around the stand-in driver that hangs, or only pauses: python_hangs.py MODE

It prints a line when its loop has stopped. The modes that only pause go on after some seconds.
"""
import concurrent.futures
import ctypes
import multiprocessing
import os
import queue
import socket
import sys
import tempfile
import threading
import time

driver = ctypes.CDLL("libcuda.so.1")
kernel = ctypes.c_void_p()


def start_gpu():
    context, module = ctypes.c_void_p(), ctypes.c_void_p()
    assert driver.cuInit(0) == 0 and driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxSetCurrent(context) == 0 and driver.cuModuleLoadData(ctypes.byref(module), b"code") == 0
    assert driver.cuModuleGetFunction(ctypes.byref(kernel), module, b"work") == 0


def step():
    argument = ctypes.c_void_p()
    for _ in range(2):
        assert driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None,
                                     (ctypes.c_void_p * 1)(ctypes.addressof(argument)), None) == 0
    assert driver.cuStreamSynchronize(None) == 0


def steps(count=300):
    for _ in range(count):
        step()
        sum(range(5000))


def in_background(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()


def wait_for_event():
    threading.Event().wait()


def spin():
    # On one line, since two looks at a running thread may each find it at any line of its loop.
    while True: pass  # noqa: E701


def take(first, second, both_have_one):
    with first:
        both_have_one.wait()
        with second:
            pass


def two_locks():
    one, other, barrier = threading.Lock(), threading.Lock(), threading.Barrier(2)
    in_background(take, other, one, barrier)
    take(one, other, barrier)


def produce():
    threading.Event().wait()


def stuck_producer():
    in_background(produce)
    queue.Queue().get()


def two_locks_beside_listener():
    in_background(socket.create_server(("127.0.0.1", 0)).accept)
    two_locks()


def stuck_worker():
    batches = FORK.Queue()
    FORK.Process(target=produce, daemon=True).start()
    batches.get()


def dead_worker():
    batches = FORK.SimpleQueue()
    FORK.Process(target=os._exit, args=(1,)).start()
    batches.get()


def dead_worker_after_paced_steps():
    for _ in range(1000):
        step()
        time.sleep(0.001)
    dead_worker()


def stuck_pool():
    concurrent.futures.ProcessPoolExecutor(1, FORK).submit(produce).result()


def beat():
    while True:
        time.sleep(0.2)


def wait_beside_heartbeat():
    in_background(beat)
    threading.Event().wait()


def clean_up_afterwards():
    try:
        wait_for_event()
    finally:
        assert driver.cuStreamSynchronize(None) == 0


def spin_in_driver(milliseconds=10 ** 9):
    os.environ["STANDIN_SPIN_MS"] = str(milliseconds)
    while True:
        step()


def take_long_steps():
    spin_in_driver(1400)


def serve_from_queue():
    """The loop waits for a thread that waits for a client."""
    requests, (own, client) = queue.Queue(), socket.socketpair()
    in_background(lambda: requests.put(own.recv(1)))
    in_background(lambda: time.sleep(PAUSE_S) or client.send(b"x"))
    requests.get()


def serve_from_child():
    """The loop waits for a child that passes requests on, and then has none for a while."""
    def pass_on():
        for pause in [0.01] * 100 + [PAUSE_S]:
            time.sleep(pause)
            requests.put(pause)

    requests = FORK.SimpleQueue()
    FORK.Process(target=pass_on).start()
    while requests.get() != PAUSE_S:
        step()


def write_checkpoint():
    with tempfile.TemporaryFile(dir=".") as file:
        for _ in range(PAUSE_S * 10):
            os.write(file.fileno(), bytes(100_000))
            time.sleep(0.1)


def wait_for_timer():
    threading.Event().wait(PAUSE_S)


PAUSE_S = 5
FORK = multiprocessing.get_context("fork")
start_gpu()
steps()
print("paused", flush=True)
globals()[sys.argv[1]]()
steps()
