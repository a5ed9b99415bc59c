"""Text generation behind a threaded HTTP server, with a client that sends one request at a time."""

import injector

import http.client
import json
import random
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import torch
from transformers import AutoModelForCausalLM, GPT2Config
from transformers.generation.streamers import BaseStreamer

VOCABULARY = 8192
NEW_TOKENS = 4
ANSWERS: list[int] = []
run = injector.Run("generation_server")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class TokenCollector(BaseStreamer):
    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.seen_prompt = False

    def put(self, value: torch.Tensor) -> None:
        if not self.seen_prompt:
            self.seen_prompt = True
            return
        self.tokens += value.tolist()
        run.truth.end_token()
        if len(self.tokens) == NEW_TOKENS // 2:
            run.mid_step()

    def end(self) -> None:
        pass


class Handler(BaseHTTPRequestHandler):
    model: Any

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        run.begin_step()
        with torch.cuda.nvtx.range(f"request {request['id']}"):
            tokens = self.complete(request["prompt"])
        run.end_step()
        body = json.dumps({"tokens": tokens}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def complete(self, prompt: list[int]) -> list[int]:
        input_ids = torch.tensor([prompt], device=DEVICE)
        collector = TokenCollector()
        self.model.generate(input_ids, attention_mask=torch.ones_like(input_ids), max_new_tokens=NEW_TOKENS,
                            do_sample=False, streamer=collector)
        return collector.tokens

    def log_message(self, format: str, *args: Any) -> None:
        pass


def send_requests(port: int) -> None:
    rng = random.Random(0)
    for _ in range(run.steps):
        prompt = [rng.randrange(1, VOCABULARY) for _ in range(rng.randint(16, 96))]
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        connection.request("POST", "/generate", json.dumps({"id": f"{rng.getrandbits(16):04x}", "prompt": prompt}))
        assert len(tokens := json.load(connection.getresponse())["tokens"]) == NEW_TOKENS
        connection.close(); ANSWERS.extend(tokens)  # noqa: E702 (recordings hold line numbers)
        time.sleep(rng.uniform(0.005, 0.015))


def main() -> None:
    torch.manual_seed(0)
    # With no end token, random weights cannot cut an answer short.
    config = GPT2Config(vocab_size=VOCABULARY, n_positions=128, n_embd=768, n_layer=2, n_head=12,
                        activation_function="gelu_pytorch_tanh", bos_token_id=0, eos_token_id=None, pad_token_id=0)
    Handler.model = AutoModelForCausalLM.from_config(config).to(DEVICE).eval()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        send_requests(server.server_port)
        server.shutdown()
    run.finish(); print(f"result: tokens {hash(tuple(ANSWERS))}")  # noqa: E702 (recordings hold line numbers)


if __name__ == "__main__":
    main()
