"""A system that answers from recorded traces."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import TypeVar

from pytest_rageval.config.load import Config
from pytest_rageval.config.systems import SystemConfig
from pytest_rageval.datasets.responses import settle
from pytest_rageval.datasets.traces import Trace, load_traces
from pytest_rageval.errors import NoResponse, Problem
from pytest_rageval.files.memory import collector_paused
from pytest_rageval.model import Case, Place, Response, extras_of
from pytest_rageval.systems.base import System
from pytest_rageval.systems.trace_matching import (
    differences,
    is_by_its_user,
    is_exactly,
    other_question,
    time_of,
    traces_of_turn,
)
from pytest_rageval.text.counting import listed, plural
from pytest_rageval.text.normalize import squash

Q = TypeVar("Q", Case, Trace)

# A local time that names no zone is read as UTC, and so may seem up to 14 hours ahead.
_CLOCK_SLACK = timedelta(days=1)
_RECORD_AGAIN = "Record it again."


def replay_system(config: Config, settings: SystemConfig, cases: list[Case]) -> System:
    """Load the traces. Pass every case, not a subset, so that none is given another's trace."""
    loaded = load_traces(config, settings.replay or [])
    replay = Replay(loaded.traces, cases, settings.max_age)
    return System(replay.ask, recorded=True, warnings=(*loaded.warnings, *replay.warnings()))


class Replay:
    """It may also be asked a case that it was not given, such as an earlier wording of one."""

    @collector_paused()
    def __init__(self, traces: list[Trace], cases: list[Case], max_age: timedelta | None) -> None:
        self._traces, self._cases, self._max_age = traces, cases, max_age
        self._now = datetime.now(UTC)
        _drop_other_users(traces, cases)
        self._files = {name: n for n, name in enumerate({t.place.file: 0 for t in traces})}
        self._case_files = {case.place.file for case in cases}
        self._by_id: dict[str, list[Trace]] = {}
        for trace in traces:
            if trace.id:
                self._by_id.setdefault(trace.id, []).append(trace)
        ids = {case.id for case in cases}
        # These are no case's own, by id or by row, so they compete with a case's own traces.
        self._unowned = _by_query(
            t for t in traces if t.id not in ids and t.place.file not in self._case_files
        )

    def ask(self, case: Case) -> Response:
        trace = self._newest(self._fitting(case), case)
        self._check_date(trace)
        if case.earlier_turns:
            self._check_not_superseded(trace, case)
        if trace.response is None:
            raise NoResponse(trace.error or f"the trace at {trace.place} has no answer or contexts")
        return settle(trace.response, case)

    def warnings(self) -> list[Problem]:
        """Warn of the cases for which the replayed trace may not be the newest."""
        if len(self._files) < 2 and not self._unowned and len(self._by_id) == len(self._traces):
            return []
        doubts, passed_over = [], []
        for case in self._cases:
            try:
                traces = self._fitting(case)
            except NoResponse:
                continue
            chosen = self._newest(traces, case)
            if other := self._in_doubt(case, chosen, traces):
                doubts.append((case, chosen, other))
            elif other := self._passed_over(case, chosen):
                passed_over.append((case, chosen, other))
        return [*_warn_of_doubts(doubts), *_warn_of_newer(passed_over)]

    def _passed_over(self, case: Case, chosen: Trace) -> Trace | None:
        """Find a newer trace with the case's id, which may be today's or another wording's."""
        for other in reversed(self._by_id.get(case.id, ())):
            if other is chosen:
                continue
            if other.recorded_at and time_of(other) != time_of(chosen):
                is_newer = time_of(other) > time_of(chosen)
            else:
                is_newer = self._positions[id(other)] > self._positions[id(chosen)]
            if is_newer and (other_question(other, case) or _said(other) != _said(chosen)):
                return other
        return None

    def _in_doubt(self, case: Case, chosen: Trace, traces: list[Trace]) -> Trace | None:
        """Find a trace that differs from the chosen one, where no date says which is newer."""

        def log_of(trace: Trace) -> object:
            """Traces that were written alike to one file are in the order of their recording."""
            return trace.place.file, trace.id == case.id, trace.recorded_at is None

        for other in traces:
            is_older = other is chosen or (other.recorded_at and time_of(other) < time_of(chosen))
            if not is_older and log_of(other) != log_of(chosen) and _said(other) != _said(chosen):
                return other
        return None

    def _fitting(self, case: Case) -> list[Trace]:
        """Return the traces that answer the case's question. Raises NoResponse if none does."""
        if case.conversation:
            query = squash(case.query)
            own = self._by_id.get(case.id) or self._in_its_row(case)
            alike, rivals = self._all_by_query.get(query, []), self._cases_by_query.get(query, [])
            return traces_of_turn(case, own, alike, rivals, self._sessions)
        with_id = self._by_id.get(case.id, [])
        own = with_id or self._in_its_row(case)
        fitting = [trace for trace in own if not other_question(trace, case)]
        if not fitting:
            fitting = self._with_question(self._all_by_query, case)
        elif self._unowned:
            fitting += [t for t in self._with_question(self._unowned, case) if t.id != case.id]
        if len(fitting) > 1:
            # Questions that differ only in spelling, or in having filters, may be cases apart.
            others = self._cases_by_query.get(squash(case.query), ())
            return [
                trace
                for trace in fitting
                if is_exactly(trace, case)
                or not any(
                    is_exactly(trace, c) for c in others if trace.id != case.id or c.id == case.id
                )
            ] or fitting
        if fitting:
            return fitting
        raise NoResponse(self._why_none(case, with_id))

    def _with_question(self, by_query: dict[str, list[Trace]], case: Case) -> list[Trace]:
        query, extras = squash(case.query), extras_of(case)
        if query not in by_query:
            return []
        alike = self._cases_by_query.get(query, ())
        rivals = {c.id for c in alike if extras_of(c) != extras or c.earlier_turns}
        # A trace that doesn't say how it was asked will do only where no other case could own it.
        return [
            trace
            for trace in by_query[query]
            if trace.id not in rivals
            and is_by_its_user(trace, case)
            and not differences(trace, case)
            and (not rivals or (trace.extras or {}).keys() == extras.keys())
        ]

    def _why_none(self, case: Case, with_id: list[Trace]) -> str:
        if with_id:
            trace = self._newest(with_id, case)
            other = other_question(trace, case)
            return f"the trace at {trace.place} has this id but {other}. {_RECORD_AGAIN}"
        if traces := self._all_by_query.get(squash(case.query)):
            return (
                f"the trace at {traces[-1].place} has this query, but not this case's filters, "
                "history, inputs and as_user. Record those in the trace, or the case's id."
            )
        lack = "this id or query" if case.query else "this id"
        return f"no trace has {lack}. Record one for this case."

    def _newest(self, traces: list[Trace], case: Case) -> Trace:
        """Go by `recorded_at`, then by the file, then by the closer match, then by the line."""
        if len(traces) == 1:
            return traces[0]
        return max(
            reversed(traces),
            key=lambda t: (
                time_of(t),
                self._files[t.place.file],
                t.id == case.id,
                # Under the case's id, the spelling of the query makes no trace closer.
                not t.query
                or is_exactly(replace(t, query=case.query) if t.id == case.id else t, case),
            ),
        )

    def _check_not_superseded(self, trace: Trace, turn: Case) -> None:
        """A system that has lost its session must not pass on the day when it still had it."""
        queries = squash(turn.earlier_turns[-1]["query"]), squash(turn.query)
        if len(self._cases_by_query.get(queries[1], ())) > 1:
            return
        before, again = (
            [t for t in self._all_by_query.get(query, ()) if is_by_its_user(t, turn)] or [trace]
            for query in queries
        )
        newest = max(again, key=time_of)
        if any(time_of(trace) < time_of(other) <= time_of(newest) for other in before):
            raise NoResponse(
                f"the newer trace at {newest.place} has this query, but is not in the session or "
                "the history of the turn before it. See that the system keeps the conversation."
            )

    def _check_date(self, trace: Trace) -> None:
        age = self._now - time_of(trace) if trace.recorded_at else None
        if age is not None and age < -_CLOCK_SLACK:
            # It would stand in for every trace recorded until then, and never grow old.
            problem = f"is dated {trace.recorded_at}, in the future. Correct it, or remove it."
        elif self._max_age is None:
            return
        elif age is None:
            problem = f"has no recorded_at, which max_age needs. {_RECORD_AGAIN}"
        elif age > self._max_age:
            problem = f"is from {trace.recorded_at}, past max_age. {_RECORD_AGAIN}"
        else:
            return
        raise NoResponse(f"the trace at {trace.place} {problem}")

    @cached_property
    def _sessions(self) -> dict[str | None, list[Trace]]:
        found: dict[str | None, list[Trace]] = defaultdict(list)
        for trace in sorted(self._traces, key=time_of):
            found[trace.session].append(trace)
        return found

    @cached_property
    def _positions(self) -> dict[int, int]:
        return {id(trace): position for position, trace in enumerate(self._traces)}

    def _in_its_row(self, case: Case) -> list[Trace]:
        """In a file that holds both, a row's response belongs to that row's case."""
        traces = self._by_place.get(case.place, [])
        if len(traces) < 2:
            return list(traces)
        # JSON may have all its rows on one line. They are then told apart by their order.
        position = self._row_numbers.get((case.place, case.id))
        return [] if position is None else traces[position : position + 1]

    @cached_property
    def _by_place(self) -> dict[Place, list[Trace]]:
        found: dict[Place, list[Trace]] = defaultdict(list)
        for trace in self._traces:
            if trace.place.file in self._case_files:
                found[trace.place].append(trace)
        return found

    @cached_property
    def _row_numbers(self) -> dict[tuple[Place, str], int]:
        """Each case's number on its line, where the line has as many cases as traces."""
        ids: dict[Place, list[str]] = defaultdict(list)
        for case in self._cases:
            ids[case.place].append(case.id)
        return {
            (place, name): number
            for place, names in ids.items()
            if len(names) == len(self._by_place.get(place, ()))
            for number, name in enumerate(names)
        }

    @cached_property
    def _all_by_query(self) -> dict[str, list[Trace]]:
        return _by_query(self._traces)

    @cached_property
    def _cases_by_query(self) -> dict[str, list[Case]]:
        return _by_query(self._cases)


def _drop_other_users(traces: list[Trace], cases: list[Case]) -> None:
    """Logs say who asked. That matters only for the questions that a case asks as some user."""
    asked = {key for case in cases if case.as_user for key in (case.id, squash(case.query)) if key}
    for trace in traces:
        if (
            trace.extras
            and "as_user" in trace.extras
            and asked.isdisjoint((trace.id, squash(trace.query)))
        ):
            trace.extras = {k: v for k, v in trace.extras.items() if k != "as_user"} or None


def _warn_of_doubts(doubts: list[tuple[Case, Trace, Trace]]) -> Iterator[Problem]:
    for case, chosen, other in doubts[:1]:
        also = f" (also for {plural(len(doubts) - 1, 'more case')})" if doubts[1:] else ""
        message = (
            f"this trace is replayed for {case.id}, but the one at {other.place} differs, "
            f"and no date says which is newer{also}"
        )
        fix = "Give each trace its recorded_at, or replay only the newest run."
        yield Problem(chosen.place, "", message, fix)


def _warn_of_newer(found: list[tuple[Case, Trace, Trace]]) -> Iterator[Problem]:
    for case, chosen, other in found[:1]:
        also = f" (also for {listed([each.id for each, *_ in found[1:]])})" if found[1:] else ""
        differs = other_question(other, case) or "leaves out its filters, history or inputs"
        message = (
            f"this trace is replayed for {case.id}, though the one at {other.place} is newer: "
            f"it has this id but {differs}{also}"
        )
        fix = "Unless that one is for an earlier wording of the case, record the case again."
        yield Problem(chosen.place, "", message, fix)


def _by_query(items: Iterable[Q]) -> dict[str, list[Q]]:
    found: dict[str, list[Q]] = {}
    for item in items:
        if query := squash(item.query):
            found.setdefault(query, []).append(item)
    return found


def _said(trace: Trace) -> object:
    return replace(trace.response, recorded_at=None) if trace.response else trace.error
