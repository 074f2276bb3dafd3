import time
from collections.abc import Callable

from limits import FIRST_WAIT, TRIES


def fetch(send: Callable[[], str]) -> str:
    for attempt in range(TRIES - 1):
        try:
            return send()
        except OSError:
            time.sleep(FIRST_WAIT * 2**attempt)
    return send()
