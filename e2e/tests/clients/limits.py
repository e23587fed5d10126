"""Goes past one limit of a replica, and prints what came of it. Takes HOST PORT CASE."""

import select
import socket
import struct
import sys
import time

ADDRESS = (sys.argv[1], int(sys.argv[2]))
CREATE = b"POST /v1/submissions/create HTTP/1.1\r\nHost: master\r\nConnection: close\r\nContent-Length: %d\r\n\r\n"


def exchange(request: bytes) -> None:
    """Prints the seconds until the Master hung up, and what it said."""
    start, reply = time.monotonic(), b""
    with socket.create_connection(ADDRESS, timeout=60) as connection:
        try:
            connection.sendall(request)
        except ConnectionError:
            pass  # The Master need not read to the end before it answers.
        try:
            while part := connection.recv(65536):
                reply += part
        except ConnectionError:
            pass
    print(f"{time.monotonic() - start:.1f}", reply.decode(errors="replace"))


def crowd() -> None:
    """Opens 600 connections, prints the reply on one more and how many were kept, and holds those until EOF."""
    poll = select.poll()
    connections = [socket.create_connection(ADDRESS) for _ in range(600)]
    exchange(post(b"{}"))
    for connection in connections:
        poll.register(connection, select.POLLIN)
    kept = len(connections)
    while ended := poll.poll(2000):
        for descriptor, _ in ended:
            poll.unregister(descriptor)
        kept -= len(ended)
    print("KEPT", kept)
    sys.stdin.read()


def post(body: bytes) -> bytes:
    return CREATE % len(body) + body


REQUESTS = {
    "huge-frame": struct.pack(">qB", 1 << 40, 3),
    "large-frame": struct.pack(">qB", 9 << 20, 3) + bytes(1 << 16),
    "large-body": post(b" " * (2 << 20)),
    "huge-body": CREATE % (1 << 40) + b" " * (2 << 20),
    "deep-json": post(b'{"appArgs":' + b"[" * 100_000),
    "silence": b"",
    "half-headers": CREATE[:40],
    "half-frame": struct.pack(">qB", 100, 3),
}

if sys.argv[3] == "crowd":
    crowd()
else:
    exchange(REQUESTS[sys.argv[3]])
