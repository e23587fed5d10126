"""Holds 500 unfinished requests of 1 MB until its input ends. Usage: HOST PORT bodies|frames"""

import socket
import struct
import sys
import urllib.request

HOST, PORT, KIND = sys.argv[1:]
CONNECTION_COUNT = 500
PAYLOAD = bytes(1_000_000)
PREFIXES = {
    "bodies": b"POST /v1/submissions/create HTTP/1.1\r\nHost: master\r\nContent-Length: %d\r\n\r\n" % (1 << 20),
    # An empty one-way message completes a client pod's handshake, after which frames may have 8 MiB.
    "frames": struct.pack(">qBi", 13, 9, 0) + struct.pack(">qB", 1 << 20, 9),
}


def send_unfinished_request() -> socket.socket:
    connection = socket.create_connection((HOST, int(PORT)), timeout=60)
    try:
        connection.sendall(PREFIXES[KIND] + PAYLOAD)
    except ConnectionError:
        if KIND == "bodies":
            raise
    return connection


def read_status_line(connection: socket.socket) -> bytes:
    connection.setblocking(False)
    try:
        return connection.recv(12)
    except (BlockingIOError, ConnectionError):
        return b""


connections = [send_unfinished_request() for _ in range(CONNECTION_COUNT)]
print("REJECTED", sum(read_status_line(connection) == b"HTTP/1.1 503" for connection in connections))
with urllib.request.urlopen(f"http://{HOST}:6066/v1/attempts/none/none/1/none") as response:
    print("GATE", response.read().decode())
sys.stdin.read()
