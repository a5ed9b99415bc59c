"""An embedding loop fed by a prefetching thread, which waits for a shard that the store has silently dropped."""

import itertools
import queue
import threading
from concurrent.futures import Future

import torch
from torch import nn

from measures import Steps, emit

ROWS, INPUTS, WIDTH = 16384, 32, 4096
SHARDS = 100


def serve_shards(requests):
    shards = {index: torch.randn(ROWS, INPUTS) for index in range(4)}
    while True:
        index, reply = requests.get()  # bystander: store idles
        if index >= SHARDS:
            continue  # the bug: the reply is neither given nor failed
        reply.set_result(shards[index % 4])


def prefetch(requests, batches):
    for index in itertools.count():
        reply = Future()
        requests.put((index, reply))
        shard = reply.result()  # culprit: producer waits
        batches.put(shard.pin_memory())


@torch.no_grad()
def main():
    torch.set_num_threads(1)
    model = nn.Sequential(nn.Linear(INPUTS, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH)).cuda()
    requests, batches = queue.Queue(), queue.Queue(maxsize=2)
    threading.Thread(target=serve_shards, args=(requests,), name="store", daemon=True).start()
    threading.Thread(target=prefetch, args=(requests, batches), name="prefetcher", daemon=True).start()

    steps = Steps()
    embeddings = []
    for step in itertools.count():
        if step == SHARDS:
            emit("trouble", step=step, **steps.summary())
        steps.begin()
        batch = batches.get()  # victim: consumer waits
        embeddings.append(model(batch.cuda(non_blocking=True)).mean(dim=0).cpu())
        steps.end()


if __name__ == "__main__":
    main()
