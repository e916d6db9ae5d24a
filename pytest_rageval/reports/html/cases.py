"""The data for the page's list of cases, cut down to size if the run is large."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, is_dataclass
from typing import Any

from pytest_rageval.engine.outcome import Outcome
from pytest_rageval.files.jsondata import dumps
from pytest_rageval.gate.diagnosis import CAUSES
from pytest_rageval.model import SYNTHETIC, Result
from pytest_rageval.reports import describe
from pytest_rageval.reports.case_view import CaseViewer
from pytest_rageval.reports.failing_cases import failing_cases
from pytest_rageval.text.counting import plural

# The most characters of one text in a case that is cut.
_LONGEST_TEXT = 500
# A few huge cases shouldn't keep the smaller ones out, but trying every one would be slow.
_MISFITS_PASSED_OVER = 20

Row = dict[str, Any]


@dataclass(frozen=True)
class CaseList:
    # One JSON object in pieces, since joining them would take several times their memory.
    pieces: Iterator[str]
    size: int
    # What was cut and how to see it; empty when every case is there in full.
    cut: str


def case_list(outcome: Outcome, most_bytes: int) -> CaseList:
    """List the cases, with those that the gates point at first."""
    run, viewer = outcome.run, CaseViewer.of(outcome)
    failing = {case.result.case.id: rank for rank, case in enumerate(failing_cases(outcome))}
    results = sorted(
        run.results + run.former,
        key=lambda r: (failing.get(r.case.id, len(failing)), r.diagnosis == "ok"),
    )
    page = _Page(viewer, most_bytes)
    if not page.add(results, _in_full):
        changed = [r for r in results if r.case.id in failing or _has_moved(viewer, r)]
        first = {r.case.id: r for r in changed + [r for r in results if r.diagnosis != "ok"]}
        rest = [r for r in results if r.case.id not in first]
        page = _Page(viewer, most_bytes)
        page.add([*first.values(), *rest], _as_a_line, leaving=most_bytes // 2)
        for group in (first.values(), rest):
            listed = [result for result in group if result.case.id in page.rows]
            page.add(listed, _without_passages)
            page.add(listed, _in_full)

    config = outcome.config
    options = f"--run {run.id}{describe.config_option(config.source.shown)}"
    about = {
        "causes": CAUSES,
        "synthetic": SYNTHETIC,
        "explain": options if config.settings.keep_runs else None,
    }
    counts = Counter(page.levels.get(result.case.id) for result in results)
    cut = _what_was_cut(counts, about["explain"])
    return CaseList(page.pieces(results, about), most_bytes - page.room, cut)


class _Page:
    """The cases that are on the page so far, each as JSON."""

    def __init__(self, viewer: CaseViewer, room: int) -> None:
        self.rows: dict[str, bytes] = {}
        self.levels: dict[str, Callable[..., Row]] = {}
        self._viewer, self.room = viewer, room
        # The same passages come back for many cases, so each text is stored once.
        self._texts: dict[str, int] = {}

    def add(self, results: Sequence[Result], level: Callable[..., Row], leaving: int = 0) -> bool:
        """Give the cases this level of detail while there is room. Returns whether all fit."""
        misfits = 0
        for result in results:
            row, new_texts = level(self._viewer, result), dict[str, int]()
            for passage in row.get("passages", ()):
                if (text := passage[1]) in self._texts:
                    passage[1] = self._texts[text]
                elif text is not None:
                    passage[1] = new_texts.setdefault(text, len(self._texts) + len(new_texts))
            encoded, case_id = _embedded(row), result.case.id
            size = len(encoded) + len(_embedded(list(new_texts))) - len(self.rows.get(case_id, b""))
            if size <= self.room - leaving:
                self.room -= size
                self._texts |= new_texts
                self.rows[case_id], self.levels[case_id] = encoded, level
            elif (misfits := misfits + 1) > _MISFITS_PASSED_OVER:
                break
        return not misfits

    def pieces(self, results: Sequence[Result], about: Row) -> Iterator[str]:
        rows = (self.rows[r.case.id] for r in results if r.case.id in self.rows)
        yield _embedded(about).decode().removesuffix("}")
        for name, items in (("cases", rows), ("texts", map(_embedded, self._texts))):
            yield f',"{name}":['
            yield from (("," if index else "") + item.decode() for index, item in enumerate(items))
            yield "]"
        yield "}"


def _embedded(data: object) -> bytes:
    # Inside a script element, only "<" can start anything. Copying the bytes also frees the spare
    # room that orjson allocates, which is several times their size.
    return bytes(memoryview(dumps(data).replace(b"<", b"\\u003c")))


def _has_moved(viewer: CaseViewer, result: Result) -> bool:
    return any(row.moved for row in viewer.scores(result))


def _heading(viewer: CaseViewer, result: Result) -> Row:
    case = result.case
    row = {"id": case.id, "tags": case.tags, "cause": result.diagnosis}
    return row | ({"former": True} if case.id in viewer.former else {})


def _in_full(viewer: CaseViewer, result: Result) -> Row:
    case, response, view = result.case, result.response, viewer(result)
    entry = view.baseline
    steps = [
        [s.tool, s.query, s.contexts is not None, [[p.name, p.marks] for p in found]]
        for s, found in view.steps
    ]
    rare = {"steps": steps, "citations": view.citations}
    return (
        _heading(viewer, result)
        | {key: rows for key, rows in rare.items() if rows}
        | {
            "query": case.query,
            "place": str(case.place),
            "error": result.error,
            "answer": view.answer,
            "refused": result.refused,
            "prompt": response and response.prompt,
            "expected": view.expected,
            "evidence": view.evidence,
            "details": view.details,
            # Rows, since keys would be most of the file at 10,000 cases.
            "scores": [[s.metric, s.before, s.now, s.moved, s.note] for s in view.scores],
            "passages": [
                [p.name, p.text, p.score, p.marks, p.quoted, p.claims] for p in view.passages
            ],
            "claims": view.claims,
            "baseline": entry
            and {key: entry.get(key) for key in ("answer", "refused", "retrieved")},
        }
    )


def _without_passages(viewer: CaseViewer, result: Result) -> Row:
    row = _in_full(viewer, result)
    row["prompt"] = None
    if len(row["answer"]) > _LONGEST_TEXT:
        row.pop("citations", None)
    for passage in row["passages"]:
        passage[1], passage[4] = None, []
    return _cut(viewer, result, row, "texts")


def _as_a_line(viewer: CaseViewer, result: Result) -> Row:
    scores = [[s.metric, s.before, s.now, s.moved] for s in viewer.scores(result)]
    row = {"query": result.case.query, "error": result.error, "scores": scores}
    return _cut(viewer, result, row, "response")


def _cut(viewer: CaseViewer, result: Result, row: Row, what: str) -> Row:
    """Shorten the long texts, and add what is missing and the id as a shell needs it."""
    cut = {"cut": [what, shlex.quote(result.case.id)]}
    return {name: _shortened(value) for name, value in row.items()} | _heading(viewer, result) | cut


def _shortened(value: Any) -> Any:
    if isinstance(value, str):
        return value if len(value) <= _LONGEST_TEXT else f"{value[:_LONGEST_TEXT]}… [cut]"
    if isinstance(value, list | tuple):
        return [_shortened(item) for item in value]
    if is_dataclass(value):
        value = {name: getattr(value, name) for name in value.__dataclass_fields__}
    if isinstance(value, dict):
        return {name: _shortened(item) for name, item in value.items()}
    return value


def _what_was_cut(counts: Counter[Any], explain: object) -> str:
    if counts[_in_full] == counts.total():
        return ""
    levels = {
        _in_full: "in full",
        _without_passages: "without the passages' text and the prompt",
        _as_a_line: "with only the query and the scores",
        None: "not at all",
    }
    shown = [
        f"{plural(counts[level], 'case')} {how}" for level, how in levels.items() if counts[level]
    ]
    how_to_see = (
        f"To see any case in full, run: rageval explain CASE {explain}"
        if explain
        else "To see any case in full, raise `keep_runs`, run again and use `rageval explain`."
    )
    return (
        f"This run is too large for one page, which shows {', '.join(shown)}. Failing and changed "
        f"cases keep their detail first, and a search finds only what is shown. {how_to_see}"
    )
