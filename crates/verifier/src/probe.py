"""Answers job.json, which lies beside this script, in answer.json. See probe.rs."""

from __future__ import annotations

import ast
import copy
import doctest
import json
import math
import os
import random
import signal
import sys
import textwrap
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

INPUTS = 120
CALL_SECONDS = 0.1
MAX_SLOW_CALLS = 3
MEMORY_BYTES = 2 << 30
SHOWN = 120
EFFECTS = ("os.", "shutil.", "subprocess.", "socket.", "sqlite3.", "ctypes.", "tempfile.", "winreg.")
HARMLESS = ("os.listdir", "os.scandir")
FAILED = object()

Arguments = tuple[Any, ...]


class TooSlow(BaseException):
    pass


def forbid_effects(event: str, arguments: Arguments) -> None:
    """Made-up inputs must not reach the world. Leaving at once cannot be caught by the code."""
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or (event.startswith(EFFECTS) and event not in HARMLESS):
        os._exit(1)


def load(path: str, source: str) -> dict[str, Any]:
    parts = Path(path).with_suffix("").parts
    module = types.ModuleType(".".join(parts[1:] if parts[0] == "src" else parts))
    module.__file__, module.__package__ = path, module.__name__.rpartition(".")[0]
    sys.modules[module.__name__] = module
    exec(compile(source.lstrip("\ufeff"), path, "exec"), module.__dict__)
    return module.__dict__


def failed_example(names: dict[str, Any], function: str) -> str | None:
    class Runner(doctest.DebugRunner):
        def report_unexpected_exception(self, *report: Any) -> None:  # noqa: ANN401
            # An example may count on names that only its reader has.
            if report[3][0] is not NameError:
                super().report_unexpected_exception(*report)

    test = doctest.DocTestParser().get_doctest(names[function].__doc__ or "", names, function, None, 0)
    try:
        Runner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.IGNORE_EXCEPTION_DETAIL).run(test)
    except doctest.DocTestFailure as failure:
        example, got = failure.example, failure.got.strip()
        if not example.want or same(literal(example.want), literal(got)):
            return None
    except doctest.UnexpectedException as failure:
        example, got = failure.example, repr(failure.exc_info[1])
    else:
        return None
    return f"{example.source.strip()} must give {example.want.strip()}, not {got[:SHOWN]}"


def literal(code: str | ast.expr) -> object:
    try:
        return ast.literal_eval(code)
    except (ValueError, SyntaxError, TypeError):
        return FAILED


def known_calls(function: str, tests: str, docstring: str) -> Iterator[Arguments]:
    examples = [example.source for example in doctest.DocTestParser().get_examples(docstring)]
    for code in [textwrap.dedent(tests), *examples]:
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] == function and not node.keywords:
                arguments = tuple(map(literal, node.args))
                if arguments and all(argument is not FAILED for argument in arguments):
                    yield arguments


def varied(value: object, dice: random.Random) -> object:
    """A value of the same kind. A sign or an order may be a precondition, so both are kept."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        near = dice.choice([value + 1, value - 1, value + 2, value * 2, value // 2, dice.randint(1, 12)])
        return near if value <= 0 else max(near, 1)
    if isinstance(value, float):
        return round(value * dice.uniform(0.5, 2), 2)
    if isinstance(value, dict):
        return {key: varied(item, dice) for key, item in value.items() if dice.random() < 0.8}
    if not isinstance(value, (str, list, tuple, set)) or not value:
        return value
    items = sorted(value, key=repr) if isinstance(value, set) else list(value)
    is_sorted = all(isinstance(item, (int, float)) for item in items) and items == sorted(items)
    at, other = dice.randrange(len(items)), dice.choice(items)
    changed = other if isinstance(value, str) else varied(items[at], dice)
    items = dice.choice([
        items[:at] + items[at + 1 :],
        items[: at + 1],
        items[:at] + [other] + items[at:],
        items[:at] + [changed] + items[at + 1 :],
        dice.sample(items, len(items)),
    ])
    return "".join(items) if isinstance(value, str) else type(value)(sorted(items) if is_sorted else items)


def inputs_near(calls: list[Arguments]) -> list[Arguments]:
    dice, inputs = random.Random(0), list(calls)
    for _ in range(INPUTS):
        arguments = list(dice.choice(inputs))
        at = dice.randrange(len(arguments))
        arguments[at] = varied(arguments[at], dice)
        if tuple(arguments) not in inputs:
            inputs.append(tuple(arguments))
    return sorted(inputs[len(calls) :], key=lambda arguments: len(repr(arguments)))


def answers(function: Callable[..., object], inputs: list[Arguments]) -> Iterator[object]:
    slow_calls = 0
    for arguments in inputs:
        answer = FAILED
        try:
            if slow_calls < MAX_SLOW_CALLS:
                set_alarm(CALL_SECONDS)
                try:
                    given = copy.deepcopy(arguments)
                    result = function(*given)
                    answer = list(result) if isinstance(result, Iterator) else result
                finally:
                    set_alarm(0)
        except TooSlow:
            slow_calls += 1
        except Exception:
            pass
        yield answer


def set_alarm(seconds: float) -> None:
    def ring(*_: object) -> None:
        raise TooSlow

    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, ring)
        signal.setitimer(signal.ITIMER_REAL, seconds)


def same(one: object, other: object) -> bool:
    if one is FAILED or other is FAILED:
        return False
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, abs_tol=1e-9) or (math.isnan(one) and math.isnan(other))
    return bool(one == other)


def compare(versions: list[dict[str, Any]], function: str, tests: str) -> dict[str, object] | None:
    calls = list(known_calls(function, tests, versions[0][function].__doc__ or ""))
    if not calls:
        return None
    # Answers that differ from one run to the next, or that cannot be compared, say nothing.
    first, inputs = versions[0][function], inputs_near(calls)
    if not all(map(same, answers(first, calls), answers(first, calls))):
        return None
    table = [list(answers(version[function], inputs)) for version in versions]
    best = max(range(len(table)), key=lambda at: sum(sum(map(same, table[at], row)) for row in table))
    differences = (
        f"{function}({', '.join(map(repr, arguments))[:SHOWN]}) gives {repr(own)[:SHOWN]}, "
        f"but {repr(other)[:SHOWN]} in another draft that also passes"
        for arguments, own, *others in zip(inputs, table[best], *table)  # noqa: B905
        for other in others
        if own is not FAILED and other is not FAILED and not same(own, other)
    )
    return {"best": best, "difference": next(differences, None)}


def main() -> None:
    folder = Path(__file__).parent
    job = json.loads((folder / "job.json").read_bytes())
    sys.path[:1] = ["", "src", str(Path(job["path"]).parent)]
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    with open(folder / "answer.json", "w") as answer:
        sys.addaudithook(forbid_effects)
        versions = [load(job["path"], source) for source in job["versions"]]
        if job["question"] == "examples":
            json.dump(failed_example(versions[0], job["function"]), answer)
        else:
            json.dump(compare(versions, job["function"], job["tests"]), answer)


main()
