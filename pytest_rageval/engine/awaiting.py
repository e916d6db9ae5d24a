"""Awaiting users' async metrics, several at once and each within its time limit."""

import threading
from collections import deque
from collections.abc import Sequence
from functools import cache

from pytest_rageval.metrics.base import Unscorable
from pytest_rageval.metrics.custom import Awaited
from pytest_rageval.model import Score
from pytest_rageval.network.eventloop import BackgroundLoop, Overdue

# One loop for the process, since a client that a metric keeps works only on the loop it first used.
_shared_loop = cache(BackgroundLoop)
_choosing_a_loop = threading.Lock()
# On Windows, Ctrl-C is only noticed between two waits.
_WAIT_SECONDS = 0.2


def await_scores(calls: Sequence[Awaited]) -> list[Score | None]:
    """Return the scores of one metric's calls, in order. None is where it doesn't apply."""
    todo, faults = deque(enumerate(calls)), list[BaseException]()
    scores: list[Score | None] = [None] * len(calls)

    def take_calls() -> None:
        while not faults:
            try:
                index, call = todo.popleft()
            except IndexError:
                return
            try:
                scores[index] = _await(call)
            except BaseException as error:  # such as pytest.skip, which is for the caller
                faults.append(error)

    # Threads keep the time, since a coroutine that blocks the loop would stop the loop's timers.
    count = min(calls[0].concurrency, len(calls))
    threads = [threading.Thread(target=take_calls, daemon=True) for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():
                thread.join(_WAIT_SECONDS)
    finally:
        todo.clear()
    if faults:
        raise faults[0]
    return scores


def _await(call: Awaited) -> Score | None:
    with _choosing_a_loop:
        loop = _shared_loop()
    try:
        return loop.run(call.start(), call.timeout)
    except Unscorable as reason:
        return Score(None, error=str(reason))
    except Overdue:
        fix = "raise its `timeout` under `metrics`"
        if loop.is_blocked():
            _shared_loop.cache_clear()
            fix = "a call blocks the event loop; await what is slow, or make it a plain function"
        return Score(None, error=f"{call.metric} gave no score within {call.timeout:g} s; {fix}")
