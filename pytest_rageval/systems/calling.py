"""Asking a system many cases, so that one which raises or hangs costs only its own case."""

import inspect
import queue
import signal
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pytest_rageval.errors import InputError, NoResponse
from pytest_rageval.model import Case, Response
from pytest_rageval.systems.base import Ask

# A response, or why there is none.
Reply = Response | str


class _TimeUp(BaseException):
    """Not an Exception, so that the system's own `except Exception` can't swallow it."""


def ask_recorded(ask: Ask, cases: Sequence[Case]) -> Iterator[tuple[int, Reply]]:
    for index, case in enumerate(cases):
        try:
            response = ask(case)
        except NoResponse as error:
            yield index, str(error)
        else:
            assert isinstance(response, Response)
            yield index, response


def ask_live(
    ask: Ask, cases: Sequence[Case], timeout: float, concurrency: int
) -> Iterator[tuple[int, Reply]]:
    """Each case's index and reply, as the replies arrive."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if concurrency > 1 or not on_main_thread or not hasattr(signal, "setitimer"):
        yield from _in_threads(lambda case: _call(ask, case, timeout), cases, timeout, concurrency)
        return
    # On the thread that built the system: SQLite connections and the like work on no other.
    for index, case in enumerate(cases):
        try:
            with _alarm(timeout):
                reply = _call(ask, case, timeout)
        except _TimeUp:
            reply = _timed_out(timeout)
        yield index, reply


def _call(ask: Ask, case: Case, timeout: float) -> Reply:
    started = time.perf_counter()
    try:
        response = ask(case)
        if inspect.isawaitable(response):
            response = _await(response, timeout)
    except (KeyboardInterrupt, _TimeUp):
        raise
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
    from pytest_rageval.systems.eventloop import run_on_loop

    response = run_on_loop(pending, timeout)
    if response is None:
        raise _TimeUp
    return response


def _describe(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    message = f"{type(error).__name__}: {error}".removesuffix(": ")
    return f"{message} (at {Path(frame.filename).name}:{frame.lineno})"


def _timed_out(timeout: float) -> str:
    return f"timed out after {timeout:g} s; fix the hang, or raise `timeout` under `system`"


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    def ring(*_: object) -> None:
        raise _TimeUp

    previous = signal.signal(signal.SIGALRM, ring)
    # It rings again each second, in case the system catches everything.
    remaining, interval = signal.setitimer(signal.ITIMER_REAL, seconds, 1)
    started = time.monotonic()
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous or signal.SIG_DFL)
        if remaining:  # another plugin's timer, such as pytest-timeout's
            left = max(remaining - (time.monotonic() - started), 0.001)
            signal.setitimer(signal.ITIMER_REAL, left, interval)


def _in_threads(
    call: Callable[[Case], Reply], cases: Sequence[Case], timeout: float, concurrency: int
) -> Iterator[tuple[int, Reply]]:
    # Daemon threads rather than a pool: one that hangs is left behind, and can't block the exit.
    arrived: queue.SimpleQueue[tuple[int, Reply]] = queue.SimpleQueue()
    deadlines: dict[int, float] = {}

    def work(index: int) -> None:
        try:
            arrived.put((index, call(cases[index])))
        except _TimeUp:
            arrived.put((index, _timed_out(timeout)))

    started = 0
    while started < len(cases) or deadlines:
        while started < len(cases) and len(deadlines) < concurrency:
            # The slack lets an async call end by its own timeout, which also cancels it.
            deadlines[started] = time.monotonic() + timeout + 0.5
            threading.Thread(target=work, args=(started,), daemon=True).start()
            started += 1
        oldest = next(iter(deadlines))
        try:
            index, reply = arrived.get(timeout=max(deadlines[oldest] - time.monotonic(), 0))
        except queue.Empty:
            index, reply = oldest, _timed_out(timeout)
        if deadlines.pop(index, None) is not None:
            yield index, reply
