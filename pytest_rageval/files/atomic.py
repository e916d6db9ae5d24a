"""Writes that leave either the old file or the new one, never half of one."""

import glob
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_writer(path: Path) -> Iterator[BinaryIO]:
    if path.exists() and not path.is_file():  # a pipe or a device is written to, not replaced
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()  # write through a symlink rather than over it
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}.{os.urandom(2).hex()}.tmp")
    try:
        with draft.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
        _sweep(target)
    finally:
        draft.unlink(missing_ok=True)


def _sweep(target: Path) -> None:
    """Remove the drafts that killed processes left. Only POSIX can ask after a process safely."""
    pattern = f".{glob.escape(target.name)}.*.????.tmp"
    for draft in target.parent.glob(pattern) if os.name == "posix" else ():
        try:
            os.kill(int(draft.name.split(".")[-3]), 0)
        except ProcessLookupError:
            draft.unlink(missing_ok=True)
        except (OSError, ValueError, OverflowError):
            continue


def write_atomically(path: Path, content: str | bytes | bytearray) -> None:
    with atomic_writer(path) as stream:
        stream.write(content.encode(errors="replace") if isinstance(content, str) else content)
