"""Record traces from inside an application, for `replay:` to read."""

import logging
import os
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock

from pytest_rageval.datasets import cells
from pytest_rageval.datasets.codec import response_to_dict
from pytest_rageval.datasets.passages import is_undecided
from pytest_rageval.datasets.responses import has_undecided_steps, is_from_steps
from pytest_rageval.datasets.values import BadValue
from pytest_rageval.errors import NoResponse
from pytest_rageval.files.jsondata import dumps
from pytest_rageval.files.secrets import hide_in_error, known_secrets, remember_env_file
from pytest_rageval.model import Passage, Response
from pytest_rageval.systems.coerce import parse_fields, response_fields
from pytest_rageval.systems.secrets import hidden_in_fields

TRACES_HEADER = {"format": "rageval-traces", "version": 1}
LOCK_SECONDS = 10
_log = logging.getLogger("pytest_rageval")


class Recorder:
    """Appends one trace for each question to a JSONL file that `replay:` reads.

    Any number of threads and processes may record to one file.
    """

    def __init__(
        self, path: str | os.PathLike[str], versions: Mapping[str, object] | None = None
    ) -> None:
        """`versions` is stamped on every trace, such as {"index": "2026-03", "prompt": "v7"}."""
        self._path = Path(path).absolute()
        self._versions = {name: str(version) for name, version in (versions or {}).items()}
        self._path.parent.mkdir(parents=True, exist_ok=True)
        remember_env_file(Path())

    def record(
        self,
        query: str,
        response: object,
        *,
        id: str | int | None = None,
        filters: Mapping[str, Any] | None = None,
        history: Sequence[Mapping[str, str]] | None = None,
        inputs: Mapping[str, Any] | None = None,
        as_user: str | int | None = None,
        session: object = None,
    ) -> None:
        """Record what a Python system may return, or the exception that it raised.

        `as_user` is who asked, and `session` the id that all the turns of a conversation share.
        Recording must not break the application, so a failure is logged and not raised.
        """
        asked = {"id": id, "query": query, "filters": filters, "history": history, "inputs": inputs}
        asked["as_user"] = as_user
        try:
            trace = {
                name: parsed
                for name, value in asked.items()
                if (parsed := cells.CASE_PARSERS[name](value, cells.Cell()))
            }
            if not trace.keys() & {"id", "query"}:
                raise BadValue("the query is empty", "Give the question, or an id.")
            trace |= self._outcome(response, trace.get("query", ""))
            if session not in (None, ""):
                trace["session"] = str(session)
            trace = hidden_in_fields(trace, known_secrets().in_responses)
            self._append(dumps(trace) + b"\n")
        except BadValue as bad:
            _log.warning("No trace was recorded: %s. %s", hide_in_error(bad.message), bad.fix)
        except Exception as error:
            _log.warning("No trace was recorded in %s: %s", self._path, hide_in_error(str(error)))

    def _outcome(self, value: object, query: str) -> dict[str, Any]:
        outcome: dict[str, Any]
        if isinstance(value, BaseException):
            outcome = {"error": hide_in_error(f"{type(value).__name__}: {value}")}
        else:
            try:
                outcome = _as_trace(parse_fields(response_fields(value, query=query)))
            except NoResponse as error:
                # Kept, so that replay fails on it rather than fall back on an older trace.
                outcome = {"error": hide_in_error(str(error))}
                _log.warning("The trace holds no response: %s", outcome["error"])
        if versions := self._versions | outcome.get("versions", {}):
            outcome["versions"] = versions
        return {"recorded_at": datetime.now(UTC).isoformat(timespec="milliseconds")} | outcome

    def _append(self, line: bytes) -> None:
        # Opened anew each time, so that neither a fork nor log rotation leaves a stale handle.
        lock = FileLock(self._path.with_name(f".{self._path.name}.lock"), timeout=LOCK_SECONDS)
        with lock, self._path.open("a+b", buffering=0) as stream:
            size = stream.seek(0, os.SEEK_END)
            if size == 0:
                line = dumps(TRACES_HEADER) + b"\n" + line
            else:
                stream.seek(-1, os.SEEK_END)
                # A writer that was killed midway must not spoil this line too.
                line = line if stream.read(1) == b"\n" else b"\n" + line
            if stream.write(line) != len(line):
                stream.truncate(size)
                raise OSError("the disk is full")


def _as_trace(response: Response) -> dict[str, Any]:
    trace = response_to_dict(response)
    for name, found in (("contexts", response.contexts), ("candidates", response.candidates)):
        if is_undecided(found):
            trace[name] = _bare(found)
    if has_undecided_steps(response):
        for step, written in zip(response.steps or (), trace["steps"], strict=True):
            if step.contexts and is_undecided(step.contexts):
                written["contexts"] = _bare(step.contexts)
        if is_from_steps(response):
            del trace["contexts"]
    return trace


def _bare(found: list[Passage]) -> list[Any]:
    """Leave them as the bare strings that they were, for the case to decide at replay."""
    return [p.text if p.score is None else [p.text, p.score] for p in found]
