"""Add quotes to cases that have only chunk ids, and carry their baseline scores over."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from pytest_rageval.config.load import Config
from pytest_rageval.datasets.editing.cases import update_cases
from pytest_rageval.datasets.options import ReadOptions
from pytest_rageval.engine.project import Options, Project, open_project
from pytest_rageval.engine.score import score_results
from pytest_rageval.errors import InputError
from pytest_rageval.gate.baseline import Baseline, Entry, split_slot
from pytest_rageval.gate.statistics import EPSILON
from pytest_rageval.metrics.base import Metric, pairing_key
from pytest_rageval.metrics.registry import find_metric
from pytest_rageval.model import Case, Passage, Response, Result
from pytest_rageval.progress import Progress
from pytest_rageval.store.baselines import change_baseline
from pytest_rageval.text.counting import number, plural
from pytest_rageval.text.normalize import squash
from pytest_rageval.tools.drafts import say_lines
from pytest_rageval.tools.drafts.passages import KnownPassages, find_passages
from pytest_rageval.tools.drafts.quoting import choose_quote


class _Unanchorable(Exception):
    """A case can't be given quotes. The message says why."""


@dataclass
class Anchor:
    case: Case
    quotes: list[str]
    # For each of the case's baseline scores: its new pairing key, or why it can't be carried over.
    carried: dict[str, str] = field(default_factory=dict)
    left: dict[str, str] = field(default_factory=dict)


@dataclass
class AnchorPlan:
    anchors: list[Anchor] = field(default_factory=list)
    # The reason for each case that can't be anchored, by its id.
    refused: dict[str, str] = field(default_factory=dict)
    # How many cases name whole documents, which no re-chunking changes.
    by_document: int = 0


def anchor(config_path: Path, system: str | None, *, dry_run: bool) -> None:
    project = open_project(config_path, Options(system=system))
    plan = _plan(project)
    if not dry_run:
        _apply(project, plan)
    say_lines(_summary(project, plan, done=not dry_run))


def _plan(project: Project) -> AnchorPlan:
    config, baseline, plan = project.config, project.standard.working, AnchorPlan()
    if config.settings.evidence == "ids":
        message, fix = "is `ids`, so quotes would not be used", "Remove it, and anchor again."
        raise InputError(config.source.problem(("evidence",), message, fix))
    cases = [c for c in project.cases if c.expected_evidence_ids and not c.expected_quotes]
    if not cases:
        return plan
    progress = Progress()
    known = find_passages(project, cases, progress)
    for done, case in enumerate(cases, 1):
        progress.step("anchoring", done, len(cases))
        entry = baseline.entries.get(case.id) if baseline else None
        if known.documents >= case.expected_evidence_ids.keys():
            plan.by_document += 1
            continue
        if case.conversation:
            plan.refused[case.id] = "a turn is not rewritten; give it expected_quotes by hand"
            continue
        try:
            anchor = Anchor(case, _quotes(case, known, entry))
        except _Unanchorable as why:
            plan.refused[case.id] = str(why)
            continue
        if entry:
            _carry(anchor, entry, known, config)
        plan.anchors.append(anchor)
    return plan


def _apply(project: Project, plan: AnchorPlan) -> None:
    """Write the quotes, then the baseline. If the second write fails, scores only stop pairing."""
    config, baseline = project.config, project.standard.working
    by_file: dict[str, list[Anchor]] = defaultdict(list)
    for anchor in plan.anchors:
        by_file[anchor.case.place.file].append(anchor)
    for anchors in by_file.values():
        updates = [(anchor.case, {"expected_quotes": anchor.quotes}) for anchor in anchors]
        try:
            update_cases(updates, ReadOptions.of(config))
        except InputError as error:
            plan.refused |= {anchor.case.id: str(error) for anchor in anchors}
    plan.anchors = [anchor for anchor in plan.anchors if anchor.case.id not in plan.refused]
    if baseline and any(anchor.carried for anchor in plan.anchors):
        change_baseline(config, lambda now: _with_new_keys(now, baseline, plan))


def _with_new_keys(now: Baseline, planned_on: Baseline, plan: AnchorPlan) -> Baseline:
    """Carry the scores over, except those of a case that an update has changed meanwhile."""
    for anchor in plan.anchors:
        entry = now.entries.get(anchor.case.id)
        if entry and entry == planned_on.entries.get(anchor.case.id):
            for slot, key in anchor.carried.items():
                entry["scores"][slot]["key"] = key
    return now


def _summary(project: Project, plan: AnchorPlan, *, done: bool) -> Iterator[str]:
    for anchor in plan.anchors if not done else ():
        yield from (f"{anchor.case.id}: {quote}" for quote in anchor.quotes)
    by_reason: dict[str, list[str]] = defaultdict(list)
    for case_id, why in plan.refused.items():
        by_reason[why].append(case_id)
    yield from (f"not anchored: {', '.join(ids)}: {why}" for why, ids in by_reason.items())
    for anchor in plan.anchors:
        if anchor.left:
            reasons = (f"{split_slot(slot)[0]} {why}" for slot, why in anchor.left.items())
            yield f"not carried: {anchor.case.id}: {'; '.join(reasons)}"
    if plan.by_document:
        yield f"Left alone, since whole documents are named: {plural(plan.by_document, 'case')}."
    carried = sum(len(anchor.carried) for anchor in plan.anchors)
    left = sum(len(anchor.left) for anchor in plan.anchors)
    cases = plural(len(plan.anchors), "case")
    scores = f"{carried:,} of their {plural(carried + left, 'baseline score')}"
    if done:
        yield f"Anchored {cases}" + (f", and carried {scores} over." if carried + left else ".")
    else:
        yield f"Would anchor {cases}" + (f", and carry {scores} over." if carried + left else ".")
    if left and done:
        yield f"Record the others before re-chunking: {project.standard.commands.update}"


def _quotes(case: Case, known: KnownPassages, entry: Entry | None) -> list[str]:
    """Choose a quote for every id, or raise: a case with quotes is scored by those alone."""
    if len(set(case.expected_evidence_ids.values())) > 1:
        raise _Unanchorable("its evidence has grades, which quotes can't hold")
    quotes = []
    for name in case.expected_evidence_ids:
        if name in known.documents:
            raise _Unanchorable(f"{name} is a whole document; name its chunk, as the other ids do")
        if name not in known.by_id:
            raise _Unanchorable(f"{name} is not a passage of `corpus`, and was not retrieved")
        quote = choose_quote(case, known.by_id[name].text, known.is_unique)
        if quote is None:
            raise _Unanchorable(f"the text of {name} is not in exactly one place in the corpus")
        if (
            entry
            and not quote.has_answer
            and known.as_in_baseline(entry, entry["response"]) is None
        ):
            raise _Unanchorable(
                f"passages have changed since the baseline, so {name} may no longer be the text "
                "that was labelled; check it, update the baseline and anchor again"
            )
        quotes.append(quote.text)
    if len(set(map(squash, quotes))) < len(quotes):
        raise _Unanchorable("two of its ids give the same quote")
    return quotes


def _carry(anchor: Anchor, entry: Entry, known: KnownPassages, config: Config) -> None:
    """Carry over each score that the baseline's own response also earns with the quotes."""
    anchored = replace(anchor.case, expected_quotes=anchor.quotes)
    for slot, stored in entry["scores"].items():
        name = split_slot(slot)[0]
        metric = config.own_metrics.get(name) or find_metric(name)
        if metric is None or stored["key"] != pairing_key(metric, anchor.case):
            continue  # it didn't pair before either
        if (key := pairing_key(metric, anchored)) in (None, stored["key"]):
            continue
        if name in config.own_metrics:
            anchor.left[slot] = "is your own function, which may read the quotes"
        elif (passages := known.as_in_baseline(entry, stored["response"])) is None:
            anchor.left[slot] = "was scored on passages whose text has changed or is unknown"
        elif (
            abs((value := _rescore(metric, anchored, passages)) - (stored["value"] or 0)) > EPSILON
        ):
            anchor.left[slot] = f"would go from {number(stored['value'])} to {number(value)}"
        else:
            anchor.carried[slot] = str(key)


def _rescore(metric: Metric, case: Case, passages: list[Passage]) -> float:
    result = Result(case, Response(contexts=passages))
    score_results([result], [metric])
    return result.scores[metric.name].value or 0.0
