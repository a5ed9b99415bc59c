"""A PyTorch service with an eager thread and two graph threads. It answers each order with a line of JSON."""
import gc
import json
import statistics
import sys
import threading
import time

import torch

SPIKE_SECONDS = 0.03

torch.set_grad_enabled(False)
model = torch.nn.Sequential(*(part for _ in range(12) for part in (torch.nn.Linear(512, 512), torch.nn.Tanh()))).cuda()
request = torch.randn(8, 512, device="cuda")
torch.cuda.synchronize()
serving = threading.Event()
spiking = threading.Event()


class Worker(threading.Thread):
    def __init__(self, uses_graph, has_spikes=False):
        super().__init__(daemon=True)
        self.has_spikes = has_spikes
        self.stream = torch.cuda.Stream()
        self.graph = None
        self.steps = self.wrong = self.longest = 0
        self.expected = self.step()
        if uses_graph:
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, stream=self.stream):
                self.output = model(request).sum()
            self.graph = graph
            self.expected = self.step()

    def step(self):
        with torch.cuda.stream(self.stream), torch.no_grad():
            if self.graph is None:
                return model(request).sum().item()
            self.graph.replay()
            if self.has_spikes and spiking.is_set() and self.steps % 100 == 0:
                time.sleep(SPIKE_SECONDS)
            result = self.output.item()
            self.output.zero_()
            return result

    def timed_step(self):
        start = time.perf_counter()
        self.wrong += self.step() != self.expected
        self.steps += 1
        return time.perf_counter() - start

    def run(self):
        while serving.wait():
            took = self.timed_step()
            self.longest = max(self.longest, took)


def speed():
    """The median step in µs, with each kind of worker running alone."""
    serving.clear()
    time.sleep(0.05)
    medians = [1e6 * statistics.median(worker.timed_step() for _ in range(200)) for worker in workers[:2]]
    serving.set()
    return medians


def longest():
    """The longest step since the last such order, in ms."""
    found = max(worker.longest for worker in workers)
    for worker in workers:
        worker.longest = 0
    return 1000 * found


workers = [Worker(uses_graph=False), Worker(uses_graph=True), Worker(uses_graph=True, has_spikes=True)]
gc.disable()
serving.set()
for worker in workers:
    worker.start()
orders = {"speed": speed, "longest": longest, "spikes": spiking.set, "calm": spiking.clear,
          "results": lambda: {"steps": sum(one.steps for one in workers), "wrong": sum(one.wrong for one in workers),
                              "alive": all(one.is_alive() for one in workers)}}
for order in sys.stdin:
    print(json.dumps(orders[order.strip()]()), flush=True)
serving.clear()
time.sleep(0.1)
