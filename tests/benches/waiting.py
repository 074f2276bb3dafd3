"""How long a user waits for divvy itself. Each program that is named gets a column.

Usage: waiting.py tests|growth|start DIVVY...
       waiting.py cache|ahead 'llama-server -m FILE.gguf --jinja' DIVVY...
"""

import json
import os
import shlex
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

from scripted import Json, call, environment, in_order, project, timed

ROUNDS = 3
GOAL = "Fix the failing test"
BUG = "def share(total, people):\n    each = total / people\n    rest = 0\n    return each, rest\n"
FIX = call(
    "edit_file",
    path="bill.py",
    old_string="    each = total / people\n    rest = 0\n    return each, rest",
    new_string="    each = total // people\n    rest = total - each * people\n    return each, max(rest, 0)",
)
FAILING = """from bill import share

def test_even():
    assert share(6, 2) == (3, 0)

def test_odd():
    assert share(7, 2) == (3, 1)
"""


def suite(tests: int, seconds: float = 0) -> dict[str, str]:
    """One bug, and so many tests of other modules, each of which computes for so long."""
    files = {"pytest.ini": "[pytest]\n", "bill.py": BUG, "test_bill.py": FAILING}
    for part in range(tests // 100):
        wait = f"    end = time.perf_counter() + {seconds}\n    while time.perf_counter() < end:\n        pass\n"
        files[f"part{part}.py"] = f"import time\n\ndef next{part}(x):\n{wait}    return x + 1\n"
        cases = (f"\ndef test_{part}_{x}():\n    assert next{part}({x}) == {x + 1}\n" for x in range(100))
        files[f"test_part{part}.py"] = f"from part{part} import next{part}\n" + "".join(cases)
    return files


def fix(divvy: str, files: dict[str, str]) -> float:
    with project(files) as root:
        return timed(divvy, root, in_order(FIX), GOAL)[0]


def test_runs(programs: list[str]) -> None:
    """A plain run is timed as divvy's first one is, with nothing compiled yet."""
    for seconds in [0, 0.002]:
        files = suite(5000, seconds)
        with project(files) as root:
            started = time.monotonic()
            subprocess.run(["python3", "-m", "pytest", "-q"], cwd=root, capture_output=True)
            plain = time.monotonic() - started
        costs = [f"{fix(divvy, files) / plain:.1f}" for divvy in programs]
        print(f"5,000 tests of {seconds * 1000:.0f} ms, {plain:.1f} s a plain run; in plain runs:", *costs, flush=True)


def with_files(divvy: str, count: int) -> float:
    return fix(divvy, suite(0) | {f"lib{n // 100}/m{n}.py": f"def f{n}():\n    return {n}\n" for n in range(count)})


def with_lines(line: str) -> Callable[[str, int], float]:
    return lambda divvy, count: fix(divvy, suite(0) | {"bill.py": BUG + "".join(map(line.format, range(count)))})


def with_turns(divvy: str, count: int) -> float:
    with project(suite(0)) as root:
        typed = "".join(f"What is {n} and {n}?\n" for n in range(count))
        return timed(divvy, root, lambda n, _: {"content": f"It is {2 * n}."}, "chat", "--direct", typed=typed)[0]


def with_steps(divvy: str, count: int) -> float:
    steps = [call("read_file", path=f"notes/{n}.txt") for n in range(count)]
    with project(suite(0) | {f"notes/{n}.txt": f"Note {n}.\n" * 10 for n in range(count)}) as root:
        return timed(divvy, root, in_order(*steps, FIX), GOAL, f"--max-steps={count + 9}")[0]


def with_leaves(divvy: str, count: int) -> float:
    tasks = [
        {"id": f"t{n}", "instructions": "Go on", "checks": [f"grep -x {n} a"], "depends_on": [f"t{n - 1}"][:n]}
        for n in range(count)
    ]
    steps = [step for n in range(count) for step in [call("run_bash", command=f"echo {n} >> a"), call("finish")]]
    with project({"a": "", "../plan.json": json.dumps({"goal": "Count", "tasks": tasks})}) as root:
        return timed(divvy, root, in_order(*steps), "--plan-file=../plan.json")[0]


def growth(programs: list[str]) -> None:
    for name, usual, run in [
        ("files", 1000, with_files),
        ("lines of code", 1000, with_lines("value_{0} = abs({0})\n")),
        ("comment lines", 200, with_lines("# value_{0} = abs({0})\n")),
        ("tests", 500, lambda divvy, count: fix(divvy, suite(count))),
        ("turns", 20, with_turns),
        ("steps", 20, with_steps),
        ("leaves", 50, with_leaves),
    ]:
        times = [(median(run(divvy, usual) for _ in range(ROUNDS)), run(divvy, 10 * usual)) for divvy in programs]
        cells = [f"{small:.2f} s, {large:.2f} s: {large / small:.1f}x" for small, large in times]
        print(f"{usual} {name}, and ten times as many", *cells, sep=" | ", flush=True)


def first_request(divvy: str) -> float:
    asked: list[float] = []

    def script(number: int, body: Json) -> Json:
        asked.append(time.monotonic())
        return in_order(call("write_file", path="new", content="x"))(number, body)

    with project({f"lib{n // 100}/m{n}.py": f"def f{n}():\n    return {n}\n" for n in range(50_000)}) as root:
        started = time.monotonic()
        timed(divvy, root, script, "Write the file new", "--check=test -f new")
        return asked[0] - started


def memory(divvy: str) -> float:
    """In MiB, as Linux counts it: with the pages of the program's file that are mapped."""
    peaks: list[float] = []

    def script(number: int, body: Json) -> Json:
        process = subprocess.check_output(["pgrep", "-P", str(os.getpid())], text=True).split()[0]
        peaks.append(float(Path("/proc", process, "status").read_text().split("VmHWM:")[1].split()[0]) / 1024)
        return in_order(FIX)(number, body)

    with project(suite(0)) as root:
        timed(divvy, root, script, GOAL)
    return peaks[0]


def start(programs: list[str]) -> None:
    print("memory at the first request:", *(f"{memory(divvy):.1f} MiB" for divvy in programs))
    print("50,000 files, to the first request:", *(f"{first_request(divvy):.1f} s" for divvy in programs))


@contextmanager
def llama_server(command: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([*shlex.split(command), "--port", str(port)], stderr=subprocess.DEVNULL) as running:
        try:
            while running.poll() is None:
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            running.kill()


def ahead(divvy: str, url: str) -> None:
    """The baseline keeps one core busy for some seconds."""
    check = "--check=python3 -c 'exit(sum(range(10 ** 9)) > 0)'"
    command = [divvy, GOAL, check, "--only-checks", "--strategy=tools", "--json", "--base-url", url]
    with project(suite(0)) as root:
        started, times = time.monotonic(), {}
        with subprocess.Popen(command, cwd=root, env=environment(root), stdout=subprocess.PIPE) as running:
            for line in running.stdout or []:
                times[json.loads(line)["event"]] = time.monotonic() - started
                if "text" in times:
                    running.terminate()
                    break
    print(f"the baseline ends after {times['baseline']:.1f} s, and the reply starts after {times['text']:.1f} s")


def cache(divvy: str, url: str) -> None:
    """The server reads each prompt and writes one token. The script then answers in its place."""
    counts: list[tuple[int, int]] = []
    steps = [
        step
        for n in range(16)
        for step in [
            call("search_files", pattern=f"def f{n}\\("),
            call("read_file", path=f"m{n}.py"),
            call("edit_file", path=f"m{n}.py", old_string=f"x + {n}", new_string=f"{n} + x"),
        ]
    ]

    def script(number: int, body: Json) -> Json:
        sent = json.dumps({**body, "stream": False, "stream_options": None, "max_tokens": 1}).encode()
        request = urllib.request.Request(f"{url}/v1/chat/completions", sent, {"content-type": "application/json"})
        with urllib.request.urlopen(request) as answer:
            timings = json.load(answer)["timings"]
        counts.append((timings["cache_n"], timings["prompt_n"]))
        return in_order(*steps, FIX)(number, body)

    with project(suite(0) | {f"m{n}.py": f"def f{n}(x):\n    return x + {n}\n" for n in range(16)}) as root:
        timed(divvy, root, script, GOAL)
    cached, read = map(sum, zip(*counts, strict=True))
    print(f"{len(counts)} steps: {cached} tokens from the cache, {read} read: {cached / (cached + read):.1%}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["cache" | "ahead" as part, command, *programs] if programs:
            for divvy in programs:
                with llama_server(command) as url:
                    {"cache": cache, "ahead": ahead}[part](divvy, url)
        case ["tests" | "growth" | "start" as part, *programs] if programs:
            {"tests": test_runs, "growth": growth, "start": start}[part](programs)
        case _:
            sys.exit(__doc__)
