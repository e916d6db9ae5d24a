"""The one event loop on which async systems run, so that their clients outlive a case."""

import asyncio
import threading
from collections.abc import Awaitable
from concurrent.futures import wait

from pytest_rageval.model import Response

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


def run_on_loop(pending: Awaitable[Response], timeout: float) -> Response | None:
    """The response, or None when the time ran out."""

    async def guarded() -> Response | BaseException:
        try:
            return await pending
        except SystemExit as error:  # would stop the loop itself
            return error

    loop = _running_loop()
    future = asyncio.run_coroutine_threadsafe(guarded(), loop)
    try:
        if not wait([future], timeout).done:
            return None
    finally:
        if future.cancel():
            _abandon_if_blocked(loop)
    outcome = future.result()
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome


def _running_loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, daemon=True).start()
        return _loop


def _abandon_if_blocked(loop: asyncio.AbstractEventLoop) -> None:
    # A coroutine that blocks without awaiting holds the whole loop; later cases get a new one.
    global _loop
    responsive = threading.Event()
    loop.call_soon_threadsafe(responsive.set)
    if not responsive.wait(0.25):
        with _lock:
            _loop = None if _loop is loop else _loop
