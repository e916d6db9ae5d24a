"""Keeping a run's responses as they arrive, so that a run which is cut short can be resumed."""

import time
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path

from pytest_rageval.engine.project import Project
from pytest_rageval.engine.respond import respond
from pytest_rageval.files.jsondata import fingerprint
from pytest_rageval.model import Case, Response, Result, Run, went_wrong
from pytest_rageval.progress import Progress
from pytest_rageval.store.responses import Kept, KeptResponses
from pytest_rageval.store.system_state import SystemState, changes, system_state
from pytest_rageval.systems.base import System
from pytest_rageval.systems.calling import Reply
from pytest_rageval.text.counting import listed, plural

_HOW_TO_RESUME = "the system's responses are kept; add --rag-resume to reuse them"
_TRIES_FOR_VERSIONS = 3


class ResponseLog:
    def __init__(self, project: Project, progress: Progress, warnings: list[str]) -> None:
        """`warnings` is the run's list, to which anything worth saying is added."""
        self._project, self._progress, self._warnings = project, progress, warnings
        self._store = _store_of(project)
        self._started = time.time()
        self._kept_any = False
        # For --rag-resume: each file that was looked for, with its response if that can be reused.
        self._reusable: dict[Path, Kept | None] = {}
        # What has changed since each earlier state of the system.
        self._changes: dict[str, list[str]] = {}

    def respond(self, system: System, cases: Sequence[Case], *, answers: bool) -> list[Result]:
        config, resume = self._project.config, self._project.options.resume
        ask = partial(respond, system, cases, self._progress, answers=answers)
        if system.recorded or not config.settings.keep_runs:
            if resume and not system.recorded and "keep_runs" in config.raw:
                self._say("--rag-resume reused nothing, since `keep_runs: 0` keeps no response")
            return ask(repeats=config.settings.repeats)
        _ = self._state  # taken before the first answer, since files may be edited during the run
        if resume:
            self._find_reusable(system, cases, answers)
        try:
            return ask(
                repeats=config.settings.repeats,
                known=partial(self._reuse, answers) if resume else None,
                arrived=partial(self._keep, answers),
            )
        except KeyboardInterrupt:
            if self._kept_any:
                self._progress.note(_HOW_TO_RESUME)
            raise

    @cached_property
    def _state(self) -> tuple[str, SystemState]:
        state = system_state(self._project.config, self._project.options.system)
        return fingerprint(state, 8), state

    def _keep(self, answers: bool, case: Case, repeat: int, reply: Reply) -> None:
        path = self._store.path(case, repeat, answers=answers)
        try:
            if isinstance(reply, Response):
                self._store.keep_state(*self._state)
                self._store.keep(path, reply, self._state[0])
                self._kept_any = True
            else:  # An older response must not stand in for a case that now fails.
                path.unlink(missing_ok=True)
        except OSError as error:
            self._say(f"responses could not be kept for --rag-resume: {error.strerror}")

    def _reuse(self, answers: bool, case: Case, repeat: int) -> Response | None:
        kept = self._reusable.get(self._store.path(case, repeat, answers=answers))
        return kept.response if kept else None

    def _find_reusable(self, system: System, cases: Sequence[Case], answers: bool) -> None:
        """Look for the responses to these cases, and say how many will be reused."""
        is_first = not self._reusable
        # Tests may ask for one case at a time, so the first call decides for the whole run.
        wanted = {
            path: (case, repeat)
            for repeat in range(self._project.config.settings.repeats)
            for case in [*cases, *(self._project.selected if is_first else ())]
            if (path := self._store.path(case, repeat, answers=answers)) not in self._reusable
        }
        found = {path: kept for path in wanted if (kept := self._store.read(path))}
        why_not = {path: self._changed_since(kept.state) for path, kept in found.items()}
        usable = {path: kept for path, kept in found.items() if not why_not[path]}
        if any(kept.response.versions for kept in usable.values()):
            if is_first:
                usable |= self._ask_one(system, _to_try(wanted, usable, cases), answers)
            seen = [*usable.values(), *filter(None, self._reusable.values())]
            newest = max(seen, key=lambda kept: kept.at).response.versions
            why_not |= {path: _other_versions(kept, newest) for path, kept in usable.items()}
        usable = {
            path: kept
            for path, kept in usable.items()
            if not why_not[path] and kept.response.timings.get("total", 0) <= system.timeout
        }
        # A conversation that was cut short starts again.
        unfinished = {(c.conversation, n) for path, (c, n) in wanted.items() if path not in usable}
        for path, (case, repeat) in wanted.items():
            if case.conversation and (case.conversation, repeat) in unfinished:
                usable.pop(path, None)
        self._reusable |= {path: usable.get(path) for path in wanted}
        self._report(usable.values(), why_not.values())

    def _report(self, reused: Iterable[Kept], why_not: Iterable[list[str]]) -> None:
        # Under xdist, the newer ones are from this run's other workers.
        if times := [kept.at for kept in reused if kept.at < self._started]:
            since = f"{datetime.fromtimestamp(min(times), UTC):%Y-%m-%d %H:%M} UTC"
            self._say(f"--rag-resume reused {plural(len(times), 'response')}, kept since {since}")
        if changed := list(dict.fromkeys(name for names in why_not for name in names)):
            self._say(f"--rag-resume asked again, since the system changed: {listed(changed, 3)}")

    def _changed_since(self, name: str) -> list[str]:
        if name not in self._changes:
            then, now = self._store.state(name), self._state[1]
            self._changes[name] = changes(then, now) if then else ["its record is lost"]
        return self._changes[name]

    def _ask_one(
        self, system: System, to_try: Sequence[tuple[Case, int]], answers: bool
    ) -> dict[Path, Kept]:
        """Ask one case ahead of the others, to learn today's `versions`."""
        for case, repeat in to_try[:_TRIES_FOR_VERSIONS]:
            [result] = respond(system, [case], self._progress, answers=answers)
            if result.response:
                self._keep(answers, case, repeat, result.response)
                path = self._store.path(case, repeat, answers=answers)
                return {path: Kept(result.response, time.time(), self._state[0])}
        return {}

    def _say(self, text: str) -> None:
        if text not in self._warnings:
            self._warnings.append(text)


def run_finished(project: Project, status: str, run: Run) -> list[str]:
    """Discard the responses of a run that has ended in order, unless errors kept it from passing.

    Returns what to tell the user.
    """
    if not project.config.settings.keep_runs:
        return []
    store, options = _store_of(project), project.options
    has_errors = status != "passed" and any(map(went_wrong, run.results + run.former))
    to_be_resumed = status == "error" or has_errors
    if not to_be_resumed:
        # A quick run in between, such as a commit hook's, leaves the rest of a long one alone.
        ids = [*(case.id for case in project.selected), *project.target.ids.values()]
        is_subset = options.smoke or options.tags or options.shard
        store.discard(ids if is_subset else None, answers_too=not options.retrieval_only)
    store.tidy()
    return [_HOW_TO_RESUME] if has_errors and store.folder.is_dir() else []


def _store_of(project: Project) -> KeptResponses:
    return KeptResponses(project.config, project.options.system or project.config.system or "")


def _to_try(
    wanted: dict[Path, tuple[Case, int]], kept: Collection[Path], needed_now: Sequence[Case]
) -> list[tuple[Case, int]]:
    """The cases to learn `versions` from. One that must be asked anyway costs nothing more."""
    # From the end: a kill leaves the last cases unasked, while those before them may fail again.
    paths = [path for path in reversed(wanted) if path not in kept] or list(wanted)
    ids = {case.id for case in needed_now}
    return sorted((wanted[path] for path in paths), key=lambda each: each[0].id not in ids)


def _other_versions(kept: Kept, newest: dict[str, str]) -> list[str]:
    versions = kept.response.versions
    return [f"the version of {name}" for name, v in versions.items() if newest.get(name, v) != v]
