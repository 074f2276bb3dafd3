"""Seeds one-line bugs into real Python projects, and sees whether divvy finds them from their failing tests.

mutants.py DIVVY PROJECT:PACKAGE... [--fix MODEL]. Each project is a folder whose tests pytest runs.
It reports whether the first prompt shows the faulty function. With --fix, that model tries ten of the bugs instead.
"""

from __future__ import annotations

import argparse
import ast
import json
import random
import re
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

CHECK = "PYTHONPATH=src python3 -m pytest -q -p no:cacheprovider"
SWAPS = [(" + ", " - "), (" - ", " + "), (" == ", " != "), (" != ", " == "), (" < ", " >= "), (" > ", " <= ")]
SWAPS += [(" and ", " or "), (" or ", " and "), ("not ", ""), ("True", "False"), ("False", "True"), ("[0]", "[1]")]
# Of each project: bugs that fail only by assertions, and others.
QUOTA = {True: 7, False: 3}
FIXES = 10
# It leaves 1,500 tokens for the whole first message.
WINDOW = "--context-tokens=4608"


@dataclass
class Bug:
    project: Path
    path: Path
    function: str
    line: int
    text: str
    by_assertion: bool = False

    def plant(self, folder: str) -> Path:
        copy = Path(shutil.copytree(self.project, Path(folder, "project")))
        lines = (copy / self.path).read_text().splitlines(keepends=True)
        lines[self.line - 1] = self.text
        (copy / self.path).write_text("".join(lines))
        return copy


def candidates(project: Path, package: str) -> Iterator[Bug]:
    for path in sorted((project / package).rglob("*.py")):
        source = path.read_text()
        top = ast.parse(source).body
        members = [member for node in top if isinstance(node, ast.ClassDef) for member in node.body]
        for function in [*top, *members]:
            if isinstance(function, ast.FunctionDef) and "test" not in str(path.relative_to(project)):
                code = function.body[bool(ast.get_docstring(function)) :]
                numbers = {node.lineno for part in code for node in ast.walk(part) if isinstance(node, ast.stmt)}
                for number in sorted(numbers):
                    line = source.splitlines(keepends=True)[number - 1]
                    for old, new in (swap for swap in SWAPS if swap[0] in line):
                        yield Bug(project, path.relative_to(project), function.name, number, line.replace(old, new, 1))


def bugs(project: Path, package: str) -> Iterator[Bug]:
    pool, left, used = list(candidates(project, package)), dict(QUOTA), set()
    random.Random(1).shuffle(pool)
    for bug in (bug for bug in pool if any(left.values()) and (bug.path, bug.function) not in used):
        with tempfile.TemporaryDirectory() as folder:
            command = f"ulimit -v 2000000; COLUMNS=400 timeout 30 env {CHECK} --tb=no -rfE"
            ran = subprocess.run(command, shell=True, cwd=bug.plant(folder), capture_output=True, text=True)
        failures = re.findall(r"^(?:FAILED|ERROR) .*", ran.stdout, re.MULTILINE)
        bug.by_assertion = all(re.search(" - (assert|AssertionError|Failed)", failure) for failure in failures)
        if ran.returncode == 1 and failures and left[bug.by_assertion]:
            left[bug.by_assertion] -= 1
            used.add((bug.path, bug.function))
            yield bug


class Listener(BaseHTTPRequestHandler):
    """Keeps the prompt, and ends the run by refusing it."""

    prompt = ""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        Listener.prompt = request.get("messages", [{"content": ""}])[-1]["content"]
        self.send_error(401)

    def log_message(self, *_: object, **__: object) -> None:
        pass


def run(divvy: str, bug: Bug, flags: list[str]) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        copy, started = bug.plant(folder), time.monotonic()
        command = [divvy, "Make the tests pass", "--check", CHECK, "--workdir", str(copy), *flags]
        if subprocess.run(command, capture_output=True).returncode != 0:
            return False
        print(f"passed in {time.monotonic() - started:.0f} s; it differs from the original in:", flush=True)
        subprocess.run(["diff", "-r", "-x", ".*", "-x", "__pycache__", bug.project, copy])
        return True


def is_shown(bug: Bug) -> bool:
    """In an excerpt, or in a file that is shown whole."""
    spans = re.findall(rf"^{re.escape(bug.path.as_posix())}:(\d+)-(\d+)$", Listener.prompt, re.MULTILINE)
    is_whole = f"{bug.path.as_posix()}:\n```" in Listener.prompt
    return is_whole or any(int(first) <= bug.line <= int(last) for first, last in spans)


def tally(verb: str, tried: list[Bug], succeeds: Callable[[Bug], bool]) -> None:
    results = []
    for bug in tried:
        results.append(succeeds(bug))
        print(results[-1], "assertion" if bug.by_assertion else "error", bug.path, bug.line, bug.function, flush=True)
    print(f"{sum(results)} of {len(results)} {verb}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("divvy")
    parser.add_argument("projects", nargs="+")
    parser.add_argument("--fix")
    options = parser.parse_args()
    made = [bug for given in options.projects for bug in bugs(Path(given.split(":")[0]), given.split(":")[1])]
    if options.fix:
        flags = ["--model", options.fix, "--max-time=5m", "--seed=1"]
        tally("fixed", random.Random(1).sample(made, FIXES), lambda bug: run(options.divvy, bug, flags))
        return
    server = HTTPServer(("127.0.0.1", 0), Listener)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def finds(bug: Bug) -> bool:
        Listener.prompt = ""
        run(options.divvy, bug, [f"--base-url=http://127.0.0.1:{server.server_port}", "--model=any", WINDOW])
        return is_shown(bug)

    tally("shown", made, finds)


main()
