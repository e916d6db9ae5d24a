"""Progress of long work: one moving line on a terminal, a plain line now and then in a log."""

import os
import sys
import time
from typing import TextIO

from pytest_rageval.text.normalize import printable

QUIET_SECONDS = 2.0
LOG_EVERY_SECONDS = 15.0
REDRAW_EVERY_SECONDS = 0.2


class Progress:
    def __init__(self, stream: TextIO | None = None, *, mid_line: bool = False) -> None:
        """`mid_line` says that someone else, such as pytest, has begun the current line."""
        self._opening = "\n" if mid_line else ""
        self._stream = stream or sys.stderr
        self._live = self._stream.isatty() and not os.environ.get("CI")
        self._label = ""
        self._due = 0.0
        self._drawn = False

    def note(self, text: str) -> None:
        """Say one thing, now."""
        self._write(f"rageval: {printable(text)}\n")

    def step(self, label: str, done: int, total: int) -> None:
        """Report how far the work is. Work that ends quickly prints nothing."""
        now = time.monotonic()
        if label != self._label:
            self._label, self._due = label, now + QUIET_SECONDS
        if done >= total:
            self._label = ""
            self._write("")
        elif now >= self._due:
            self._due = now + (REDRAW_EVERY_SECONDS if self._live else LOG_EVERY_SECONDS)
            self._write(f"rageval: {label} {done}/{total}" + ("" if self._live else "\n"))
            self._drawn = self._live

    def _write(self, text: str) -> None:
        if text:
            text, self._opening = self._opening + text, ""
        self._stream.write(("\r\x1b[K" if self._drawn else "") + text)
        self._stream.flush()
        self._drawn = False
