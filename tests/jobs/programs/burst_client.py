"""The client that idle_server.py starts. It is a process of its own, so that the server really has nothing to do."""

import socket
import sys
import time

from measures import emit

QUIET_SECONDS = 8


def burst(connection, count):
    with connection.makefile("rb") as replies:
        for query in range(count):
            connection.sendall(b"%d\n" % query)
            replies.readline()


def main(port, mode):
    connection = socket.create_connection(("127.0.0.1", port))
    burst(connection, 100)
    if mode == "reconnect":
        connection.close()
    emit("pause")
    time.sleep(QUIET_SECONDS)
    emit("resume")
    if mode == "reconnect":
        connection = socket.create_connection(("127.0.0.1", port))
    with connection:
        burst(connection, 40)
        connection.sendall(b"stop\n")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
