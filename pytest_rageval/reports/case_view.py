"""Gather all that a run knows of one case, beside the baseline, for the reports to show."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from pytest_rageval.engine.outcome import Outcome
from pytest_rageval.files.jsondata import dumps
from pytest_rageval.gate.baseline import (
    Baseline,
    Entry,
    is_stale,
    keys_of_any_version,
    slot_of,
    split_slot,
)
from pytest_rageval.metrics.base import Metric, as_played
from pytest_rageval.metrics.citations import citations_of
from pytest_rageval.metrics.evidence import id_ranks, passage_name, scored_by_quotes
from pytest_rageval.metrics.filters import matches
from pytest_rageval.metrics.rights import outside_rights
from pytest_rageval.metrics.scoring import Scoring
from pytest_rageval.model import Case, Passage, Response, Result, Score, Step
from pytest_rageval.reports import describe
from pytest_rageval.reports.failing_cases import evidence_places, near_quote_lines
from pytest_rageval.reports.locate import Span, closest_passage, quote_spans
from pytest_rageval.text.counting import number

# Baseline values by metric and case id.
Paired = Mapping[tuple[str, str], float]
_SHOWN_AS_FIELDS = ("required_tools", "expected_tools", "forbidden_tools", "as_user", "user_rights")
# An answer with none of these cites nothing, and is spared the parsing.
_MAY_CITE = re.compile(r"[\[(<#【（［〔\ue200¹²³⁴-⁹]|://|www\.")


@dataclass(slots=True)
class ScoreRow:
    metric: str
    # The baseline's score, or "-" where none pairs.
    before: str
    now: str
    # "worse", "better", or empty.
    moved: str = ""
    note: str = ""


@dataclass(slots=True)
class ClaimRow:
    metric: str
    text: str
    supported: bool
    reason: str
    # Whether the judge named the passage; otherwise it is the one with most words in common.
    cited: bool
    verdict: str


@dataclass(slots=True)
class PassageRow:
    name: str
    text: str
    score: float | None
    # Any of "evidence", "forbidden", "outside the filters" and "outside the user's rights".
    marks: list[str]
    # Where it holds an expected quote.
    quoted: list[Span]
    claims: list[ClaimRow] = field(default_factory=list)


class CitationRow(NamedTuple):
    marker: str
    # Where it stands in the answer, if it does.
    span: Span | None
    # Indexes into the passages. Empty if it names nothing that was retrieved.
    passages: tuple[int, ...]


@dataclass(slots=True)
class CaseView:
    scores: list[ScoreRow]
    # What the case holds beside its query, and the response beside its answer, as (label, text).
    expected: list[tuple[str, str]]
    details: list[tuple[str, str]]
    # Each piece of evidence, and where it was found.
    evidence: list[tuple[str, str]]
    passages: list[PassageRow]
    # The claims that no passage bears on.
    claims: list[ClaimRow]
    answer: str
    baseline: Entry | None
    # An agent's steps, each with the passages that it found.
    steps: list[tuple[Step, list[PassageRow]]]
    citations: list[CitationRow]


@dataclass(frozen=True)
class CaseViewer:
    metrics: Mapping[str, Metric]
    scoring: Scoring
    baseline: Baseline | None
    judge_identity: str
    # The values that the gates compared with, which may be from a second baseline.
    paired: Paired = field(default_factory=dict)
    # The target branch's versions of cases, by id, each with its line of that branch's baseline.
    former: Mapping[str, Entry | None] = field(default_factory=dict)

    @classmethod
    def of(cls, outcome: Outcome) -> "CaseViewer":
        metrics = {result.gate.metric.name: result.gate.metric for result in outcome.gates}
        paired = {
            (result.gate.metric.name, pair.case_id): pair.before
            for result in outcome.gates
            for pair in (result.comparison.pairs if result.comparison else ())
        }
        identity = outcome.run.judge.identity if outcome.run.judge else ""
        at_ref = outcome.standard.at_ref or Baseline()
        former = {
            result.case.id: at_ref.entries.get(result.case.id.removesuffix(f"@{at_ref.name}"))
            for result in outcome.run.former
        }
        scoring = outcome.config.settings.scoring
        return cls(metrics, scoring, outcome.baseline, identity, paired, former)

    def __call__(self, result: Result) -> CaseView:
        case, response = result.case, result.response or Response()
        passages = list(self._passages(case, response.contexts))
        return CaseView(
            self.scores(result),
            list(_expected(as_played(case, response))),
            list(_details(result, response)),
            list(self._evidence(case, response)),
            passages,
            _place_claims(result, passages),
            describe.answer_text(response),
            self.entry(case),
            [(s, list(self._passages(case, s.contexts or []))) for s in response.steps or ()],
            self._citations(result, response),
        )

    def scores(self, result: Result) -> list[ScoreRow]:
        return [self._score_row(result, name, score) for name, score in result.scores.items()]

    def entry(self, case: Case) -> Entry | None:
        if case.id in self.former:
            return self.former[case.id]
        return self.baseline.entries.get(case.id) if self.baseline else None

    def before(self, case: Case, name: str, score: Score) -> tuple[Score | None, str]:
        """Return the baseline's score if it can be compared with this one, and a remark on it."""
        entry, metric = self.entry(case), self.metrics.get(name)
        stored = entry and metric and entry["scores"].get(slot_of(metric, self.judge_identity))
        if entry and stored and stored["key"] == score.key:
            stale = "the baseline's score is stale" if is_stale(entry, stored) else ""
            return Score(stored["value"], unanswered=stored.get("unanswered", False)), stale
        if (name, case.id) in self.paired:
            return Score(self.paired[name, case.id]), ""
        if stored and metric and {stored["key"], score.key} <= keys_of_any_version(metric, case):
            return None, "not paired: another version of pytest-rageval scored the baseline"
        if stored:
            return None, "not paired: the case or the metric was edited"
        if entry and metric and any(split_slot(slot)[0] == name for slot in entry["scores"]):
            return None, "not paired: the baseline's score is another judge's"
        return None, ""

    def _score_row(self, result: Result, name: str, score: Score) -> ScoreRow:
        before, remark = self.before(result.case, name, score)
        samples = f"repeats: {', '.join(map(number, score.samples))}" if score.samples else ""
        note = "; ".join(filter(None, [score.error, score.note, samples, remark]))
        was = describe.score_text(before) if before else "-"
        row = ScoreRow(name, was, describe.score_text(score), note=note)
        # One case's latency is noise. Only its percentile over the run can get worse.
        is_timing = name in self.metrics and self.metrics[name].percentile is not None
        if before and not score.error and not is_timing:
            gain: float = -1 if result.error else before.unanswered - score.unanswered
            if before.value is not None and score.value is not None and (result.error or not gain):
                gain = self.metrics[name].gain(before.value, score.value)
            row.moved = describe.direction(gain)
        return row

    def _citations(self, result: Result, response: Response) -> list[CitationRow]:
        is_scored = any(map(describe.is_of_citations, result.scores))
        if not (is_scored or response.citations or _MAY_CITE.search(response.answer or "")):
            return []
        # With no passages at hand, nothing says that a citation is wrong.
        cited = [] if response.contexts_unknown else citations_of(response, self.scoring)
        return [CitationRow(each.marker, each.span, each.passages) for each in cited]

    def _evidence(self, case: Case, response: Response) -> Iterator[tuple[str, str]]:
        mode = self.scoring.evidence
        for piece, where, rank in evidence_places(case, response, mode):
            near = near_quote_lines(case, piece, response, mode) if rank == inf else []
            yield piece, "; ".join([where, *(text for _, text in near)])

    def _passages(self, case: Case, passages: list[Passage]) -> Iterator[PassageRow]:
        by_quotes = scored_by_quotes(case, self.scoring.evidence)
        spans = quote_spans(case.expected_quotes, passages)
        for passage, quoted in zip(passages, spans, strict=True):
            has_id = id_ranks(case.expected_evidence_ids, [passage])
            found = {
                "evidence": quoted if by_quotes else has_id,
                "forbidden": id_ranks(case.forbidden_evidence_ids, [passage]),
                "outside the filters": not matches(passage.meta, case.filters),
                "outside the user's rights": outside_rights(case, passage),
            }
            marks = [mark for mark, applies in found.items() if applies]
            name = passage_name(passage)
            yield PassageRow(name, passage.text, passage.score, marks, quoted)


def _place_claims(result: Result, passages: list[PassageRow]) -> list[ClaimRow]:
    """Put each claim beside its passage, and return those that have none."""
    texts = [passage.text for passage in passages]
    rest: list[ClaimRow] = []
    for name, claims in describe.distinct_claims(result).items():
        # With repeats, the claims are the worst repeat's, whose passages may be other ones.
        own = len(set(result.scores[name].samples)) < 2
        for claim in claims:
            index = claim.passage if own and claim.passage in range(len(texts)) else None
            verdict, named = describe.verdict_on(name, claim.supported), index is not None
            row = ClaimRow(name, claim.text, claim.supported, claim.reason, named, verdict)
            # An answer's correctness is checked against the expected answer, not the passages.
            # A wrong citation that no passage makes good stands by itself.
            if index is None and not name.startswith(("answer_", "citation_")):
                index = closest_passage(claim.text, texts)
            (rest if index is None else passages[index].claims).append(row)
    return rest


def _expected(case: Case) -> Iterator[tuple[str, str]]:
    for turn in case.history:
        yield "history", f"{turn.get('role', '')}: {turn.get('content', '')}"
    yield from _non_empty(
        {
            "filters": case.filters,
            "inputs": case.inputs,
            "as user": case.as_user,
            "rights": case.user_rights,
            "expected": "a refusal" if case.should_refuse else case.expected_answer,
            "also accepted": case.accepted_answers,
            "required facts": case.required_facts,
            "must not say": case.must_not_contain,
            "expected fields": case.expected_fields,
            "rubric": case.rubric,
            "forbidden": case.forbidden_evidence_ids,
            "must use": list(case.required_tools),
            "must not use": list(case.forbidden_tools),
            "meta": {key: v for key, v in case.meta.items() if key not in _SHOWN_AS_FIELDS},
        }
    )


def _details(result: Result, response: Response) -> Iterator[tuple[str, str]]:
    yield from _non_empty(
        {
            "finish reason": response.finish_reason,
            "timings": [f"{stage} {seconds:.3f} s" for stage, seconds in response.timings.items()],
            "usage": describe.usage_parts(response),
            "not known": list(filter(None, (response.contexts_unknown, response.answer_unknown))),
            "versions": [f"{name} {version}" for name, version in response.versions.items()],
            "recorded at": response.recorded_at,
            "candidates": [passage_name(passage) for passage in response.candidates],
        }
    )
    for count, repeat in enumerate(result.repeats, 2):
        yield f"repeat {count}", describe.answer_text(repeat) or "(no answer)"


def _non_empty(values: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    for label, value in values.items():
        if value and isinstance(value, list):
            yield label, "; ".join(value)
        elif value:
            yield label, value if isinstance(value, str) else dumps(value).decode()
