"""Running async work from sync code, which may itself be inside an event loop."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

_CLEAN_UP_SECONDS = 5.0


def run(work: Coroutine[Any, Any, T]) -> T:
    """Run it in a thread of its own. So Ctrl-C cancels it, and never lands inside a cache write."""
    outcome: Future[T] = Future()
    running: Future[asyncio.Task[Any]] = Future()

    async def main() -> T:
        task = asyncio.current_task()
        assert task is not None
        running.set_result(task)
        return await work

    def target() -> None:
        try:
            outcome.set_result(asyncio.run(main()))
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=target, name="rageval-judge", daemon=True)
    thread.start()
    try:
        return outcome.result()
    finally:
        if not outcome.done():
            task = running.result()
            with suppress(RuntimeError):  # it has just finished by itself
                task.get_loop().call_soon_threadsafe(task.cancel)
        thread.join(_CLEAN_UP_SECONDS)
