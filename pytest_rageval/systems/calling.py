"""Ask a system many cases. A call that raises or hangs fails only its own case.

Every response and error passes through here, so this is where secrets are taken out of them.
"""

import inspect
import os
import queue
import threading
import time
import traceback
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_rageval.errors import InputError, NoResponse
from pytest_rageval.files.secrets import known_secrets
from pytest_rageval.model import Case, Response
from pytest_rageval.systems.base import Ask
from pytest_rageval.systems.secrets import redact
from pytest_rageval.systems.timelimit import TimeUp, call_within

if TYPE_CHECKING:
    from pytest_rageval.network.eventloop import BackgroundLoop

# A response, or why there is none.
Reply = Response | str
# Given the index of a case whose reply has been dealt with, the turn to ask next in its place.
NextTurn = Callable[[int], Case | None]

# This lets an async call end by its own timeout first, which also cancels it.
_SLACK_SECONDS = 0.5
# Recorded responses that are searched for secrets together.
_BATCH = 1000

# All async systems share one loop, so that their clients outlive a case.
_loop: "BackgroundLoop | None" = None
_loop_lock = threading.Lock()


def ask_recorded(ask: Ask, cases: Sequence[Case]) -> Iterator[tuple[int, Reply]]:
    secrets = known_secrets()
    for start in range(0, len(cases), _BATCH):
        batch = cases[start : start + _BATCH]
        replies = [_look_up(ask, case) for case in batch]
        yield from enumerate(redact(replies, batch, secrets), start)


def ask_live(
    ask: Ask,
    cases: Sequence[Case],
    timeout: float,
    concurrency: int,
    next_turn: NextTurn = lambda index: None,
) -> Iterator[tuple[int, Reply]]:
    """Yield each case's index and reply, as the replies arrive."""
    cases = list(cases)
    waiting = deque(range(len(cases)))
    arriving = (
        _in_threads(ask, cases, waiting, timeout, concurrency)
        if concurrency > 1
        else _one_by_one(ask, cases, waiting, timeout)
    )
    variables = None
    for index, reply in arriving:
        # A system may load its .env file in any call. Reading it all each time would be slow.
        if variables != len(os.environ) or isinstance(reply, str):
            variables, secrets = len(os.environ), known_secrets()
        yield index, redact([reply], [cases[index]], secrets)[0]
        if turn := next_turn(index):
            # Ahead of the rest, so that no session waits long enough to expire.
            cases[index] = turn
            waiting.appendleft(index)


def _look_up(ask: Ask, case: Case) -> Reply:
    try:
        response = ask(case)
    except NoResponse as error:
        return str(error)
    assert isinstance(response, Response)
    return response


def _one_by_one(
    ask: Ask, cases: list[Case], waiting: deque[int], timeout: float
) -> Iterator[tuple[int, Reply]]:
    # Stay on the thread that built the system: a SQLite connection works on no other.
    while waiting:
        case = cases[index := waiting.popleft()]
        try:
            reply = call_within(timeout + _SLACK_SECONDS, partial(_call, ask, case, timeout))
        except TimeUp:
            reply = _timed_out(timeout)
        yield index, reply


def _call(ask: Ask, case: Case, timeout: float) -> Reply:
    started = time.perf_counter()
    try:
        response = ask(case)
        if inspect.isawaitable(response):
            response = _await(response, timeout)
    except KeyboardInterrupt:
        raise
    except TimeUp:
        return _timed_out(timeout)
    except (NoResponse, InputError) as error:
        return str(error)
    except BaseException as error:  # sys.exit() and pytest.skip() are failures here too
        return _describe(error)
    elapsed = time.perf_counter() - started
    if elapsed > timeout:
        return _timed_out(timeout)
    response.timings.setdefault("total", round(elapsed, 6))
    return response


def _await(pending: Awaitable[Response], timeout: float) -> Response:
    # Imported here since asyncio is slow to import, and most systems don't need it.
    from pytest_rageval.network.eventloop import BackgroundLoop, Overdue

    global _loop
    with _loop_lock:
        loop = _loop = _loop or BackgroundLoop()
    try:
        return loop.run(pending, timeout)
    except (Overdue, TimeUp):
        if loop.is_blocked():  # Leave it behind, and give the later cases a new one.
            with _loop_lock:
                _loop = None if _loop is loop else _loop
        raise TimeUp from None


def _describe(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    message = f"{type(error).__name__}: {error}".removesuffix(": ")
    return f"{message} (at {Path(frame.filename).name}:{frame.lineno})"


def _timed_out(timeout: float) -> str:
    return f"timed out after {timeout:g} s; fix the hang, or raise `timeout` under `system`"


def _in_threads(
    ask: Ask, cases: list[Case], waiting: deque[int], timeout: float, concurrency: int
) -> Iterator[tuple[int, Reply]]:
    # Daemon threads rather than a pool: one that hangs is left behind, and can't block the exit.
    arrived: queue.SimpleQueue[tuple[int, Reply]] = queue.SimpleQueue()
    deadlines: dict[int, float] = {}

    def work(index: int) -> None:
        arrived.put((index, _call(ask, cases[index], timeout)))

    while waiting or deadlines:
        while waiting and len(deadlines) < concurrency:
            deadlines[index := waiting.popleft()] = time.monotonic() + timeout + _SLACK_SECONDS
            threading.Thread(target=work, args=(index,), daemon=True).start()
        oldest = next(iter(deadlines))
        try:
            index, reply = arrived.get(timeout=max(deadlines[oldest] - time.monotonic(), 0))
        except queue.Empty:
            index, reply = oldest, _timed_out(timeout)
        if deadlines.pop(index, None) is not None:
            yield index, reply
