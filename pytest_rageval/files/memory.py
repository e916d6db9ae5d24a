"""Keeping large runs quick."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes millions of objects and no cycles: looking for some doubles its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # This files them as old at once, where the next collection would walk them all.
            gc.freeze()
            gc.unfreeze()
        if was_on:
            gc.enable()
