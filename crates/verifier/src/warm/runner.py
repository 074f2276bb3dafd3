"""Holds a check's tests in memory, and runs them in a forked copy for each candidate. See mod.rs.

Python loads it as sitecustomize, and pytest as a plug-in too. PYTEST_DONT_REWRITE
"""

from __future__ import annotations
import __future__

import ast
import functools
import gc
import json
import os
import select
import signal
import sys
import threading
import time
import unittest
from collections import Counter
from collections.abc import Callable, Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any

# A test, as a function that runs it and says whether it passed.
Tests = dict[str, Callable[[], bool]]
Tracer = Callable[[FrameType, str, object], Any]

ROOT = os.getcwd() + os.sep
FOREIGN = ("site-packages", "dist-packages")
MARK = "divvy-answer "
CHANNEL = 8, 9
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
MAX_MEMORY = 4 << 30

parsed: dict[str, tuple[list[str], ast.Module]] = {}
# The loaded functions, by file, first line and name.
functions: dict[tuple[str, int, str], list[FunctionType]] = {}


def own_path(code: CodeType) -> str | None:
    return from_root(code.co_filename)


@functools.lru_cache(maxsize=None)  # noqa: UP033
def from_root(file: str) -> str | None:
    path = os.path.normpath(os.path.join(ROOT, file))
    is_own = path.startswith(ROOT) and not any(part in path for part in (*FOREIGN, "<"))
    return path[len(ROOT) :].replace(os.sep, "/") if is_own else None


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def holders(node: ast.AST, line: int) -> list[Any]:
    """The classes around a line, and then the outermost function."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt) and child.lineno <= line <= (child.end_lineno or 0):
            if isinstance(child, FUNCTIONS):
                return [child]
            return [child] * isinstance(child, ast.ClassDef) + holders(child, line)
    return []


def replacement(path: str, text: str) -> list[tuple[FunctionType, CodeType]] | None:
    """The loaded functions that the new text changes, each with its new code. None if more than one body changes."""
    if path not in parsed:
        with open(path, encoding="utf-8-sig") as file:
            source = file.read()
        parsed[path] = source.split("\n"), ast.parse(source)
    (old, tree), new = parsed[path], text.lstrip("\ufeff").replace("\r\n", "\n").split("\n")
    first = next((at for at, (one, other) in enumerate(zip(old, new)) if one != other), len(old))  # noqa: B905
    *classes, function = holders(tree, first + 1) or holders(tree, first) or [None]
    if not isinstance(function, FUNCTIONS) or first + 1 < function.body[0].lineno:
        return None
    end = function.end_lineno or 0
    new_end = end + len(new) - len(old)
    start = min(node.lineno for node in [function, *function.decorator_list])
    loaded = functions.get((path, start, function.name), [])
    if old[end:] != new[new_end:] or not loaded:
        return None
    heads = [f"{' ' * depth}class {node.name}:" for depth, node in enumerate(classes)]
    heads = heads or ["if 1:"] * (function.col_offset > 0)
    code = "\n".join(heads + new[function.lineno - 1 : new_end])
    flags = loaded[0].__code__.co_flags & __future__.annotations.compiler_flag
    whole = compile(code, loaded[0].__code__.co_filename, "exec", flags, dont_inherit=True)
    fresh = next(inner for inner in nested(whole) if inner.co_name == function.name)
    # A decorator's wrappers were made when the tests were loaded, and are changed along with it.
    made = [
        (inner, next((code for code in nested(fresh) if code.co_name == old_code.co_name), old_code))
        for old_code in nested(loaded[0].__code__)
        for inner in functions.get((path, old_code.co_firstlineno, old_code.co_name), [])
    ]
    names = [code.co_name for code in nested(fresh)]
    fits = all(own.__code__.co_freevars == code.co_freevars and names.count(code.co_name) == 1 for own, code in made)
    return made if fits else None


def forked(work: Callable[[], object], seconds: float) -> object:
    """What `work` gives in a copy of this process. None if that dies or takes too long."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            import resource

            os.setpgid(0, 0)
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, resource.getrlimit(resource.RLIMIT_DATA)[1]))
            with open(writer, "w") as pipe:
                print(json.dumps(work()), file=pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        line = pipe.readline() if select.select([pipe], [], [], seconds)[0] else ""
    for kill in (os.killpg, os.kill):
        try:
            kill(child, signal.SIGKILL)
        except OSError:
            pass
    os.waitpid(child, 0)
    return json.loads(line) if line.endswith("\n") else None


def run(tests: Tests, job: dict[str, Any]) -> object:
    """Runs the named tests on the job's version of a file, up to the first that fails."""
    try:
        change = replacement(job["path"], job["text"]) if job["path"] else []
    except (SyntaxError, ValueError):
        return {"failed": None}
    if change is None:
        return "needs_reload"

    def work() -> object:
        for function, code in change:
            function.__code__ = code
        failed = next((name for name in job["tests"] if not tests[name]()), None)
        return "passed" if failed is None else {"failed": failed}

    return forked(work, job["seconds"]) or {"failed": None}


def is_own(code: CodeType) -> bool:
    return bool(own_path(code))


def lines_of(test: Callable[[], bool], is_watched: Callable[[CodeType], bool]) -> dict[CodeType, Counter[int]]:
    """How often the test runs each line, by function, in the order of their first calls."""
    seen: dict[CodeType, Counter[int]] = {}
    # A runner prints values only for a test that failed, which would make `__repr__` the first suspect.
    printing: list[FrameType] = []

    def on_line(frame: FrameType, event: str, _argument: object) -> Tracer:
        if event == "line":
            seen[frame.f_code][frame.f_lineno] += 1
        return on_line

    def on_printed(_frame: FrameType, event: str, _argument: object) -> Tracer:
        if event == "return":
            printing.clear()
        return on_printed

    def on_call(frame: FrameType, _event: str, _argument: object) -> Tracer | None:
        code = frame.f_code
        if printing or (code not in seen and not is_watched(code)):
            return None
        if code.co_name == "__repr__" and frame.f_back and not own_path(frame.f_back.f_code):
            printing.append(frame)
            return on_printed
        seen.setdefault(code, Counter())
        return on_line

    threading.settrace(on_call)
    sys.settrace(on_call)
    test()
    sys.settrace(None)
    return seen


def cover(tests: Tests, job: dict[str, Any]) -> object:
    """For each line that a failing test runs: how many failing tests do, and how many passing ones."""
    watched: set[CodeType] = set()
    counts: dict[tuple[str | None, int], list[int]] = {}

    def places(name: str, is_watched: Callable[[CodeType], bool]) -> set[tuple[str | None, int]]:
        seen = lines_of(tests[name], is_watched)
        watched.update(seen)
        return {(path, line) for code, lines in seen.items() for path in [own_path(code)] for line in lines if line}

    deadline = time.monotonic() + job["seconds"] / 2
    # Whichever test comes first fills the caches, and those lines would look special to it.
    for name in job["passing"][:1]:
        tests[name]()
    for name in job["failing"]:
        for place in places(name, is_own):
            counts.setdefault(place, [0, 0])[0] += 1
    for name in job["passing"]:
        if name in tests and time.monotonic() < deadline:
            for place in places(name, watched.__contains__) & counts.keys():
                counts[place][1] += 1
    return [[*place, *count] for place, count in counts.items()]


def calls(tests: Tests, job: dict[str, Any]) -> object:
    """For each test, the functions that it runs, each by its file and first line. The test's own is first."""
    found, deadline = [], time.monotonic() + job["seconds"] / 2
    for name in job["traced"]:
        if name in tests and time.monotonic() < deadline:
            codes = [code for code in lines_of(tests[name], is_own) if code.co_name != "<module>"]
            own = next((code for code in codes if code.co_name.startswith("test") and code.co_name in name), None)
            if own:
                found.append([(own_path(code), code.co_firstlineno) for code in [own, *codes]])
    return found


def count(tests: Tests, job: dict[str, Any]) -> object:
    """How often the tests run each line of the job's files."""
    counts: Counter[tuple[str | None, int]] = Counter()
    for name in [name for name in job["counted"] if name in tests]:
        for code, lines in lines_of(tests[name], lambda code: own_path(code) in job["paths"]).items():
            counts.update({(own_path(code), line): times for line, times in lines.items() if line})
    return [[*place, times] for place, times in counts.items()]


def answer(tests: Tests, job: dict[str, Any]) -> object:
    if "tests" in job:
        return run(tests, job)
    watch = calls if "traced" in job else count if "counted" in job else cover
    return forked(lambda: watch(tests, job), job["seconds"])


def serve(tests: Tests) -> None:
    for found in gc.get_objects():
        if type(found) is FunctionType and (path := own_path(found.__code__)):
            functions.setdefault((path, found.__code__.co_firstlineno, found.__code__.co_name), []).append(found)
    # A collection in a copy would touch, and so copy, every page.
    gc.freeze()
    with open(CHANNEL[0]) as jobs, open(CHANNEL[1], "w") as answers:
        print(f"\n{MARK}{json.dumps(list(tests))}", file=answers, flush=True)
        for line in jobs:
            print(f"\n{MARK}{json.dumps(answer(tests, json.loads(line)))}", file=answers, flush=True)
    os._exit(0)


def pytest_configure(config: Any) -> None:  # noqa: ANN401
    """Tests stay in this process, and nobody reads how they fail."""
    config.option.numprocesses, config.option.dist, config.option.tx = 0, "no", []
    config.option.tbstyle = "no"


def pytest_runtestloop(session: Any) -> None:  # noqa: ANN401
    from _pytest.runner import runtestprotocol

    def runner(item: Any) -> Callable[[], bool]:  # noqa: ANN401
        item._repr_failure_py = lambda *_, **__: "failed"
        return lambda: not any(report.failed for report in runtestprotocol(item, log=False))

    serve({session.config.cwd_relative_nodeid(item.nodeid): runner(item) for item in session.items})


def run_unittest(_runner: object, suite: unittest.TestSuite) -> None:
    def cases(group: unittest.TestSuite) -> Iterator[unittest.TestCase]:
        for member in group:
            yield from cases(member) if isinstance(member, unittest.TestSuite) else [member]

    def runner(case: unittest.TestCase) -> Callable[[], bool]:
        return lambda: unittest.TestSuite([case]).run(unittest.TestResult()).wasSuccessful()

    serve({case.id(): runner(case) for case in cases(suite)})


# A program that a test starts finds the variable gone.
if os.environ.pop("DIVVY_WARM", None):
    os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, [os.environ.get("PYTEST_PLUGINS"), "sitecustomize"]))
    unittest.TextTestRunner.run = run_unittest  # type: ignore[method-assign,assignment]
