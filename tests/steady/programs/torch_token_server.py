"""Generates tokens with continuous batching. Five requests are slow, each for its own reason."""
import gc
import json
import queue
import random
import threading
import time
from dataclasses import dataclass

import torch
from torch import nn

import timing

REQUESTS, SLOTS, MEAN_GAP_S = 150, 4, 0.0055
VOCABULARY, WIDTH, HEADS = 2048, 256, 4
PROMPTS, OUTPUTS = range(8, 65), range(4, 17)
LONG_PROMPT, LONG_OUTPUT, SLEEP_S, CACHE_ENTRIES = 65536, 320, 0.09, 500_000
PLANTED = {24: "sleep", 53: "long-output", 81: "gc", 117: "long-kernel", 118: "queued"}


@dataclass
class Request:
    label: str
    cause: str | None
    gap_s: float  # before its arrival
    prompt: torch.Tensor
    tokens_left: int
    range_id: int = 0
    start: int = 0
    end: int = 0

    def needs_whole_engine(self):
        return len(self.prompt) >= LONG_PROMPT


class Model(nn.Module):
    """Attention sums a prompt up as a slot's state, from which a recurrent cell decodes."""

    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.cell = nn.GRUCell(WIDTH, WIDTH)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH))
            for _ in range(2))
        self.head = nn.Linear(WIDTH, VOCABULARY)
        self.states = torch.zeros(SLOTS, WIDTH)
        self.tokens = torch.zeros(SLOTS, dtype=torch.long)

    def prefill(self, slot, prompt):
        prompt = prompt.cuda(non_blocking=True)
        x = self.embedding(prompt).view(1, len(prompt), HEADS, WIDTH // HEADS).transpose(1, 2)
        attended = nn.functional.scaled_dot_product_attention(x, x, x, is_causal=True)  # culprit
        self.states[slot] = attended[0, :, -1].reshape(WIDTH)
        self.tokens[slot] = prompt[-1]

    def decode(self):
        """Runs the empty slots too, so that the shapes never change."""
        x = self.states = self.cell(self.embedding(self.tokens), self.states)
        for block in self.blocks:
            x = x + block(x)
        self.tokens = self.head(x).argmax(dim=1)
        return self.tokens.cpu().tolist()


def call_tokenizer_service():
    time.sleep(SLEEP_S)  # culprit


def tidy_memory():
    gc.collect()  # culprit


class Engine:
    def __init__(self, model, waiting):
        self.model = model
        self.waiting = waiting
        self.active = {}  # by slot
        self.finished = 0
        self.steps = []
        self.generated = []

    def serve(self):
        while self.finished < REQUESTS:
            admitted = [] if self.active else [self.waiting.get()]
            while self.has_room(admitted) and not self.waiting.empty():
                admitted.append(self.waiting.get())
            start = time.monotonic_ns()
            torch.cuda.nvtx.range_push("token")
            for request in admitted:
                self.begin(request)
            tokens = self.model.decode()
            torch.cuda.nvtx.range_pop()
            self.steps.append((start, time.monotonic_ns()))
            self.deliver(tokens)

    def has_room(self, admitted):
        batch = [*self.active.values(), *admitted]
        return len(batch) < SLOTS and not any(request.needs_whole_engine() for request in batch)

    def begin(self, request):
        if request.cause == "sleep":
            call_tokenizer_service()
        if request.cause == "gc":
            tidy_memory()
        slot = next(slot for slot in range(SLOTS) if slot not in self.active)
        self.active[slot] = request
        self.model.prefill(slot, request.prompt)

    def deliver(self, tokens):
        for slot, request in list(self.active.items()):
            self.generated.append(tokens[slot])
            request.tokens_left -= 1
            if request.tokens_left == 0:
                torch.cuda.nvtx.range_end(request.range_id)
                request.end = time.monotonic_ns()
                del self.active[slot]
                self.finished += 1
                self.waiting.task_done()


def accept(requests, waiting):
    previous_cause = None
    for request in requests:
        # A planted request has the server to itself, but for the one that is meant to queue behind it.
        if (request.cause or previous_cause) and request.cause != "queued":
            waiting.join()
        time.sleep(request.gap_s)
        request.start = time.monotonic_ns()
        request.range_id = torch.cuda.nvtx.range_start(request.label)
        waiting.put(request)
        previous_cause = request.cause


def draw_request(number):
    cause = PLANTED.get(number)
    gap_s = 0.003 if cause == "queued" else random.expovariate(1 / MEAN_GAP_S)
    prompt = torch.randint(VOCABULARY, (LONG_PROMPT if cause == "long-kernel" else random.choice(PROMPTS),))
    output = LONG_OUTPUT if cause == "long-output" else random.choice(OUTPUTS)
    return Request(f"request {number}", cause, gap_s, prompt, output)


@torch.no_grad()
def main():
    timing.is_fixed()  # Both modes are the same.
    random.seed(0)
    torch.manual_seed(0)
    requests = [draw_request(number) for number in range(REQUESTS)]
    with torch.device("cuda"):
        model = Model().eval()
    # Every length is seen once, so that no request has to load a kernel or to allocate memory.
    for length in (LONG_PROMPT, *PROMPTS):
        model.prefill(length % SLOTS, torch.randint(VOCABULARY, (length,)))
        model.decode()

    gc.disable()
    prefix_cache = [[entry] for entry in range(CACHE_ENTRIES)]
    gc.collect()  # After this, Python starts no full collection of its own.
    gc.enable()

    waiting = queue.Queue()
    engine = Engine(model, waiting)
    acceptor = threading.Thread(target=accept, args=(requests, waiting), name="acceptor", daemon=True)
    acceptor.start()
    engine.serve()
    acceptor.join()
    prefix_cache.clear()
    print(json.dumps({
        "steps": engine.steps,
        "result": sum(engine.generated) / len(engine.generated) / VOCABULARY,
        "requests": [{"label": request.label, "start": request.start, "end": request.end, "cause": request.cause}
                     for request in requests],
    }), flush=True)


if __name__ == "__main__":
    main()
