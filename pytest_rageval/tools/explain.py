"""`rageval explain`: print all that a kept run knows of one case."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pytest_rageval.config.load import Config, load_config
from pytest_rageval.datasets.case_settings import apply_config
from pytest_rageval.errors import InputError, suggest, usage_error
from pytest_rageval.gate.diagnosis import CAUSES
from pytest_rageval.model import Result, Run
from pytest_rageval.reports import describe
from pytest_rageval.reports.case_view import CaseView, CaseViewer, ClaimRow
from pytest_rageval.reports.tables import table
from pytest_rageval.store.baselines import read_baseline
from pytest_rageval.store.runs import find_run, kept_runs, read_run
from pytest_rageval.text.counting import listed
from pytest_rageval.text.normalize import one_line
from pytest_rageval.tools import say

_LABEL_WIDTH = 17


def explain(config_path: Path, case_id: str, run_name: str | None) -> None:
    config = load_config(config_path)
    run, result = _find(config, case_id, run_name)
    baseline = read_baseline(config.settings.baseline)
    with suppress(InputError):  # A user may have left the config since.
        apply_config([result.case], config)
    identity = run.judge.identity if run.judge else ""
    metrics = describe.known_metrics(config, result.scores)
    view = CaseViewer(metrics, config.settings.scoring, baseline, identity)(result)
    compared = baseline.name if baseline else "there is none"
    about = [
        ("from", describe.run_line(run)),
        ("judge", describe.judge_name(run.judge) if run.judge else ""),
        ("baseline", compared + (", which lacks it" if baseline and not view.baseline else "")),
    ]
    case = [("query", result.case.query), ("tags", ", ".join(result.case.tags)), *view.expected]
    case += [("evidence", f"{piece} ({where})") for piece, where in view.evidence]
    prompt = result.response.prompt if result.response else None
    sections = {
        "Case": _labelled(case),
        "Response": _labelled(_response(result, view)),
        "Scores": _scores(view),
        "Steps": _steps(result, view),
        "Passages": _passages(view),
        "Claims with no passage": [line for claim in view.claims for line in _claim(claim)],
        "Prompt": prompt.split("\n") if prompt else [],
    }
    meaning = f" ({CAUSES[result.diagnosis]})" if result.diagnosis in CAUSES else ""
    lines = [f"{one_line(result.case.id)}: {result.diagnosis}{meaning}"]
    lines += [f"  {line}" for line in _labelled(about)]
    for title, section in sections.items():
        if body := [f"  {line}" for line in section]:
            lines += ["", title, *body]
    say(*(line.rstrip() for line in lines))


def _find(config: Config, case_id: str, run_name: str | None) -> tuple[Run, Result]:
    """Find the case in the named run, or else in the newest run that has it."""
    if run_name is None and not config.settings.keep_runs and not kept_runs(config):
        place = config.source.place(("keep_runs",))
        raise usage_error("no run is kept", "Raise `keep_runs`, and run the gate again.", place)
    first = find_run(config, run_name or "last")
    seen: set[str] = set()
    for path in [first] if run_name else reversed(kept_runs(config)):
        run = read_run(path)
        for result in run.results + run.former:
            if result.case.id == case_id:
                return run, result
            seen.add(result.case.id)
    where = f"the run {first.stem} has no" if run_name else "no kept run has the"
    if f"{case_id}/1" in seen:
        raise usage_error(f"{case_id!r} is a conversation", f"Name a turn, such as {case_id}/1.")
    nearest = suggest(case_id, seen)
    fix = nearest if nearest.endswith("?") else f"The ids are {listed(sorted(seen))}."
    raise usage_error(f"{where} case {case_id!r}", fix)


def _labelled(pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    for label, text in pairs:
        for count, line in enumerate(text.splitlines()):
            yield f"{'' if count else label + ':':<{_LABEL_WIDTH}}{line}"


def _response(result: Result, view: CaseView) -> Iterator[tuple[str, str]]:
    yield "error", result.error or ""
    yield "refusal" if result.refused else "answer", view.answer or "(none)"
    if entry := view.baseline:
        before, now = entry.get("answer"), result.response and result.response.answer
        if before is not None:
            yield "baseline answer", "the same" if before == now else before or "(empty)"
        retrieved = [p.id for p in result.response.contexts] if result.response else []
        none = "not known" if result.response and result.response.contexts_unknown else "nothing"
        yield "retrieved", ", ".join(passage.name for passage in view.passages) or none
        if any(entry["retrieved"]) or not entry["retrieved"]:
            same = entry["retrieved"] == retrieved
            yield "baseline had", "the same" if same else ", ".join(entry["retrieved"]) or "nothing"
        versions = result.response.versions if result.response else {}
        changed = {n: v for n, v in entry.get("versions", {}).items() if versions.get(n, v) != v}
        yield "changed", "; ".join(f"{n} {old} → {versions[n]}" for n, old in changed.items())
    for marker, _, cited in view.citations:
        names = [f"{view.passages[index].name} (rank {index + 1})" for index in cited]
        yield "cites", f"{one_line(marker)}: {listed(names) or 'no retrieved passage'}"
    yield from view.details


def _scores(view: CaseView) -> Iterator[str]:
    if not view.scores:
        return
    rows = [(row.metric, row.before, row.now, row.moved) for row in view.scores]
    heading, *lines = table([("metric", "baseline", "now", ""), *rows])
    yield heading
    for line, row in zip(lines, view.scores, strict=True):
        yield line
        yield from (f"    {note}" for note in row.note.splitlines())


def _steps(result: Result, view: CaseView) -> Iterator[str]:
    if result.response and result.response.steps == []:
        yield "No tool was called."
    kept = {(passage.name, passage.text) for passage in view.passages}
    for count, (step, found) in enumerate(view.steps, 1):
        yield f"{count}. {one_line(step.tool or 'a tool')}  {' '.join(step.query.split())}"
        if step.contexts == []:
            yield "   found nothing"
        for passage in found:
            lost = [] if (passage.name, passage.text) in kept else ["not passed on"]
            marks = "".join(f"  [{mark}]" for mark in passage.marks + lost)
            yield f"   found {one_line(passage.name)}{marks}"


def _passages(view: CaseView) -> Iterator[str]:
    before = view.baseline["retrieved"] if view.baseline else []
    for rank, passage in enumerate(view.passages, 1):
        about = [] if passage.score is None else [f"score {passage.score:.3g}"]
        if any(before) and passage.name not in before:
            about.append("new")
        elif any(before) and before.index(passage.name) + 1 != rank:
            about.append(f"was at rank {before.index(passage.name) + 1}")
        marks = "".join(f"  [{mark}]" for mark in passage.marks)
        yield f"{rank}. {one_line(passage.name)}{marks}  {', '.join(about)}"
        yield from (f"   | {line}" for line in passage.text.splitlines())
        yield from (f"   {line}" for claim in passage.claims for line in _claim(claim))


def _claim(claim: ClaimRow) -> Iterator[str]:
    verdict = claim.verdict if claim.supported else claim.verdict.upper()
    yield f"{verdict} ({claim.metric}): {' '.join(claim.text.split())}"
    if claim.reason:
        yield f"  because: {' '.join(claim.reason.split())}"
