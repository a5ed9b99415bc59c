"""A healthy model server on a loopback port of its own. Its client sends two bursts, with a quiet spell between."""

import argparse
import socket
import subprocess
import sys
from pathlib import Path

import torch
from torch import nn

from measures import Steps, emit

ROWS, WIDTH = 8192, 4096


def serve(connection, model, corpus, steps):
    """Answers one connection. Returns whether the client asked the server to stop."""
    with connection, connection.makefile("rb") as requests:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for request in requests:  # pause: reads request
            if request == b"stop\n":
                return True
            steps.begin()
            best = model(corpus)[:, int(request) % WIDTH].argmax().item()
            connection.sendall(b"%d\n" % best)
            steps.end()
    return False


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["reconnect", "keep-alive"], help="what the client does between bursts")
    args = parser.parse_args()

    model = nn.Sequential(nn.Linear(WIDTH, WIDTH, device="cuda"), nn.ReLU(), nn.Linear(WIDTH, WIDTH, device="cuda"))
    corpus = torch.randn(ROWS, WIDTH, device="cuda")
    steps = Steps()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        client = subprocess.Popen([sys.executable, Path(__file__).with_name("burst_client.py"), str(port), args.mode])
        stop = False
        while not stop:
            connection, _ = listener.accept()  # pause: accepts
            stop = serve(connection, model, corpus, steps)
    emit("done", **steps.summary())
    return client.wait()


if __name__ == "__main__":
    sys.exit(main())
