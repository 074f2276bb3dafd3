"""Runs the server that its arguments name on a free loopback port."""

import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection


@contextmanager
def served() -> Iterator[Callable[..., tuple[int, str]]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def call(path: str, method: str = "GET", body: str | None = None) -> tuple[int, str]:
        for _ in range(400):
            try:
                connection = HTTPConnection("127.0.0.1", port, timeout=5)
                connection.request(method, path, body)
                response = connection.getresponse()
                return response.status, response.read().decode()
            except ConnectionRefusedError:
                assert server.poll() is None, "the server has ended"
                time.sleep(0.025)
        raise TimeoutError("the server does not listen")

    server = subprocess.Popen([*sys.argv[1:], str(port)])
    try:
        yield call
    finally:
        server.kill()
