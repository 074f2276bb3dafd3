"""Notes which of the project's functions each test runs. Python loads it as sitecustomize. See trace.rs."""

from __future__ import annotations

import atexit
import json
import os
import sys
import threading
from collections.abc import Callable
from types import CodeType, FrameType

ROOT = os.getcwd() + os.sep
FOREIGN = ("site-packages", "dist-packages")

# In the order of their first call. What runs between two tests is the set-up of the second.
called: dict[CodeType, None] = {}
finished: list[tuple[CodeType, list[CodeType]]] = []
tests: list[FrameType] = []
# A runner prints values only for a test that failed, which would make `__repr__` the first suspect.
printing: list[FrameType] = []


def is_own(code: CodeType) -> bool:
    return code.co_filename.startswith(ROOT) and not any(part in code.co_filename for part in FOREIGN)


def leave(frame: FrameType, event: str, _: object) -> Callable[..., object]:
    if event == "return":
        finished.append((frame.f_code, [code for code in list(called) if is_own(code)]))
        called.clear()
        tests.clear()
    return leave


def leave_printing(_frame: FrameType, event: str, _: object) -> Callable[..., object]:
    if event == "return":
        printing.clear()
    return leave_printing


def enter(frame: FrameType, _event: str, _argument: object) -> Callable[..., object] | None:
    code = frame.f_code
    if printing:
        return None
    if code.co_name == "__repr__" and frame.f_back and not is_own(frame.f_back.f_code):
        printing.append(frame)
        return leave_printing
    if code in called:
        return None
    called[code] = None
    if not tests and code.co_name.startswith("test") and is_own(code) and "test" in code.co_filename[len(ROOT) :]:
        tests.append(frame)
        frame.f_trace_lines = False
        return leave
    return None


def rearm(event: str, _: object) -> None:
    """A stack overflow ends tracing, and pytest-cov takes it over. pytest sets a variable between any two tests."""
    if event == "os.putenv" and sys.gettrace() is not enter:
        for stale in (tests, printing, called):
            stale.clear()
        sys.settrace(enter)  # type: ignore[arg-type]


def place(code: CodeType) -> tuple[str, int]:
    return code.co_filename[len(ROOT) :].replace(os.sep, "/"), code.co_firstlineno


def report() -> None:
    sys.settrace(None)
    runs: dict[tuple[str, int], dict[tuple[str, int], None]] = {}
    for test, codes in finished:
        runs.setdefault(place(test), {}).update((place(code), None) for code in codes if code.co_name != "<module>")
    with open(os.path.join(os.path.dirname(__file__), f"{os.getpid()}.json"), "w") as file:
        json.dump([(test, list(places)) for test, places in runs.items()], file)


atexit.register(report)
sys.addaudithook(rearm)
threading.settrace(enter)  # type: ignore[arg-type]
sys.settrace(enter)  # type: ignore[arg-type]
