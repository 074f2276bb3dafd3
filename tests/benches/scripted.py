"""A model that follows a script and answers at once, and a way to time divvy with it."""

import json
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
# From the number of a request, counted from 0, and its body: the model's message.
Script = Callable[[int, Json], Json]


def call(tool: str, **arguments: str) -> Json:
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"index": 0, "id": "call00001", "type": "function", "function": function}]}


def in_order(*messages: Json) -> Script:
    return lambda number, _: messages[number] if number < len(messages) else call("finish", summary="Done.")


@contextmanager
def server(script: Script) -> Iterator[str]:
    count = iter(range(1 << 30))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_error(404)

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            if not self.path.endswith("/chat/completions"):
                return self.send_error(404)
            choice = {"index": 0, "delta": script(next(count), body), "finish_reason": "stop"}
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n".encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{listening.server_port}"
        listening.shutdown()


@contextmanager
def project(files: dict[str, str]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="waiting") as folder:
        root = Path(folder, "project")
        for path, text in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
        os.sync()
        yield root


def environment(root: Path) -> dict[str, str]:
    """With no settings of the user's, and with mirrors that go when the project does."""
    return {**os.environ, **{f"XDG_{kind}_HOME": str(root.with_name(kind)) for kind in ["CACHE", "CONFIG", "STATE"]}}


def timed(divvy: str, root: Path, script: Script, *arguments: str, typed: str = "") -> tuple[float, list[Json]]:
    """The seconds that a run takes, and its events. It must end well."""
    with server(script) as url:
        command = [divvy, *arguments, "--json", "--base-url", url, "--model", "scripted"]
        started = time.monotonic()
        ran = subprocess.run(command, cwd=root, env=environment(root), input=typed, capture_output=True, text=True)
        seconds = time.monotonic() - started
    assert ran.returncode == 0, ran.stdout[-2000:] + ran.stderr
    return seconds, [json.loads(line) for line in ran.stdout.splitlines()]
