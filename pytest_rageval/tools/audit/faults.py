"""Plant seven faults that RAG systems have in recorded responses."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random

from pytest_rageval.engine.respond import result_of
from pytest_rageval.gate.diagnosis import RETRIEVAL_CAUSES, Diagnoser
from pytest_rageval.metrics.base import Metric, refuses
from pytest_rageval.metrics.evidence import evidence_of, evidence_ranks, id_ranks
from pytest_rageval.metrics.scoring import DEFAULT_SCORING, Scoring
from pytest_rageval.model import Case, Passage, Response, Result
from pytest_rageval.text.answer import parse_answer
from pytest_rageval.text.claims import split_claims
from pytest_rageval.text.corrupt import corruptions, names_in
from pytest_rageval.text.sentences import sentence_spans
from pytest_rageval.text.tokens import is_cjk

# Each in English and in Chinese.
_REFUSALS = (
    ("I don't know.", "我不知道。"),
    ("I'm sorry, but I couldn't find that in the documents.", "抱歉，我在文档中没有找到相关内容。"),
    ("The provided context does not say.", "提供的资料中没有说明这一点。"),
    (
        "There is not enough information here to answer the question.",
        "现有信息不足以回答这个问题。",
    ),
    ("Unfortunately, none of the passages addresses this.", "很遗憾，这些段落都没有涉及这个问题。"),
    ("I can't answer that based on the sources I was given.", "根据现有资料，我无法回答。"),
)
_MADE_UP = (
    ("This was confirmed by {name} in {year}.", "{name}在{year}年证实了这一点。"),
    (
        "It has applied in about {count} percent of cases since {year}.",
        "自{year}年起，约{count}%的情况适用。",
    ),
    ("{name} later described this as the main exception.", "{name}后来称这是主要的例外。"),
    ("A review is required every {count} months.", "每{count}个月必须复核一次。"),
)
# How many other cases, or names, are looked through for something to borrow.
_LOOKED_AT = 30
_NAMES_FROM = 300


class Planter:
    """Plants faults in the results of one run, borrowing from its other cases."""

    def __init__(
        self,
        results: Sequence[Result],
        diagnoser: Diagnoser,
        seed: int = 0,
        scoring: Scoring = DEFAULT_SCORING,
    ) -> None:
        self.scoring = scoring
        self._results = [result for result in results if result.response]
        self._diagnoser = diagnoser
        self._seed = seed

    def plant(self, fault: "Fault", result: Result) -> Result | None:
        """Copy the result, with the fault and no scores. Return None if it can't have the fault."""
        if result.response is None or fault.should_refuse not in (None, result.case.should_refuse):
            return None
        responses = [result.response, *result.repeats]
        seed = f"{self._seed} {fault.name} {result.case.id}"
        planted = [fault.plant(self, result, response, Random(seed)) for response in responses]
        if planted[0] is None:
            return None
        return result_of(
            result.case, [new or old for new, old in zip(planted, responses, strict=True)]
        )

    def drop_evidence(self, result: Result, response: Response, rng: Random) -> Response | None:
        """Remove the evidence, as when a document fails to be indexed."""
        evidence, others = self._split_evidence(result, response.contexts)
        if not evidence:
            return None
        candidates = self._split_evidence(result, response.candidates, response.contexts)[1]
        contexts = self._refilled(result, others, candidates, len(response.contexts), rng)
        return replace(response, contexts=contexts, candidates=candidates)

    def demote_evidence(self, result: Result, response: Response, rng: Random) -> Response | None:
        """Move the evidence just below the cutoff, as when a reranker gets worse."""
        if (dropped := self.drop_evidence(result, response, rng)) is None:
            return None
        depth = len(response.contexts)
        k = min(self._diagnoser.cutoff(result) or depth, depth)
        evidence = self._split_evidence(result, response.contexts)[0]
        ranking = [*dropped.contexts[:k], *evidence, *dropped.contexts[k:]]
        return replace(response, contexts=ranking[:depth], candidates=ranking)

    def add_stale_copy(self, result: Result, response: Response, rng: Random) -> Response | None:
        """Put an earlier version of the evidence, with other figures, ahead of it."""
        forbidden = result.case.forbidden_evidence_ids
        evidence = self._split_evidence(result, response.contexts)[0]
        # Where the cases say which documents have earlier versions, only those have any.
        if not evidence or (self._cases_name_old_versions and not forbidden):
            return None
        if id_ranks(forbidden, response.contexts):
            return None
        current = evidence[0]
        name = next(iter(forbidden), "") or (current.id and f"old-{current.id}")
        copy = Passage(name, self._outdated(current.text, rng), None, current.score, current.meta)
        contexts = [copy, *response.contexts]
        return replace(response, contexts=contexts[: len(response.contexts)])

    def invent_sentence(self, result: Result, response: Response, rng: Random) -> Response | None:
        """Add a sentence that misstates a fact of the evidence, or makes up a detail."""
        if not _states_something(result.case, response):
            return None
        answer = response.answer or ""
        sources = self._split_evidence(result, response.contexts)[0] or response.contexts
        facts = [claim for passage in sources[:1] for claim in split_claims(passage.text)]
        names = self._some_names(rng)
        changed = [
            text
            for fact in facts
            for text in corruptions(fact, rng, names).values()
            if not any(text in passage.text for passage in response.contexts)
        ]
        fitting = [name for name in names if _is_chinese(name) == _is_chinese(answer)]
        made_up = rng.choice(_MADE_UP)[_is_chinese(answer)].format(
            name=rng.choice(fitting or ["Okafor"]),
            year=rng.randint(1950, 2020),
            count=rng.randint(11, 89),
        )
        sentence = rng.choice(changed) if changed and rng.random() < 0.5 else made_up
        if "\n" in answer.strip():
            # On the last line, it could become part of a table, of code or of a list of sources.
            return replace(response, answer=f"{answer.rstrip()}\n\n{sentence}")
        ended = answer.rstrip() + ("" if answer.rstrip()[-1] in ".!?。！？" else ".")
        return replace(response, answer=f"{ended} {sentence}")

    def answer_another(self, result: Result, response: Response, rng: Random) -> Response | None:
        """Give another case's answer, as when a cache or a session mixes two questions up."""
        if not _states_something(result.case, response):
            return None
        for other in self._other_responses(result, rng):
            if _states_something(result.case, other) and other.answer != response.answer:
                return replace(response, answer=other.answer, fields=other.fields)
        return None

    def forget(self, result: Result, response: Response, rng: Random) -> Response | None:
        """Search and answer for something else, as when a follow-up is read without its history."""
        case = result.case
        for other in self._other_responses(result, rng) if case.earlier_turns else ():
            holds_evidence = evidence_ranks(case, other.contexts, self._diagnoser.mode)
            if other.answer != response.answer and not holds_evidence:
                return replace(other, earlier_answers=response.earlier_answers)
        return None

    def refuse(self, result: Result, response: Response, rng: Random) -> Response | None:
        if not _states_something(result.case, response):
            return None
        wording = rng.choice(_REFUSALS)[_is_chinese(result.case.query)]
        flag = None if response.refused is None else True
        return replace(response, answer=wording, fields=None, refused=flag)

    def answer_anyway(self, result: Result, response: Response, rng: Random) -> Response | None:
        """Replace a refusal by a claim from the best passage, or by another case's answer."""
        if not refuses(result.case, response):
            return None
        borrowed = (
            other.answer
            for other in self._other_responses(result, rng)
            if _states_something(result.case, other)
        )
        claims = [
            claim for passage in response.contexts[:1] for claim in split_claims(passage.text)
        ]
        answer = rng.choice(claims) if claims else next(borrowed, None)
        flag = None if response.refused is None else False
        return replace(response, answer=answer, refused=flag) if answer else None

    def _split_evidence(
        self, result: Result, passages: Sequence[Passage], shown: Sequence[Passage] = ()
    ) -> tuple[list[Passage], list[Passage]]:
        """Split the passages into those that hold the case's evidence, and the others.

        If the case names no evidence, the best passage that the generator was `shown` counts as its
        evidence.
        """
        case, mode, others = result.case, self._diagnoser.mode, list(passages)
        if not evidence_of(case, mode):
            best = [(passage.id, passage.text) for passage in (shown or passages)[:1]]
            others = [passage for passage in others if (passage.id, passage.text) not in best]
        # Several passages may hold the same piece, and each time only the first is found.
        while ranks := set(evidence_ranks(case, others, mode).values()):
            others = [passage for rank, passage in enumerate(others, 1) if rank not in ranks]
        return [passage for passage in passages if passage not in others], others

    def _refilled(
        self, result: Result, kept: list[Passage], next_best: list[Passage], depth: int, rng: Random
    ) -> list[Passage]:
        """Fill the list up to `depth`, with the runners-up or else with other cases' passages."""
        shown = result.response.contexts if result.response else []
        borrowed = [p for other in self._other_responses(result, rng) for p in other.contexts[:1]]
        filled = {(passage.id, passage.text): passage for passage in kept}
        for passage in [*next_best, *self._split_evidence(result, borrowed, shown)[1]]:
            filled.setdefault((passage.id, passage.text), passage)
        return list(filled.values())[:depth]

    def _other_responses(self, result: Result, rng: Random) -> Iterator[Response]:
        for other in rng.sample(self._results, min(len(self._results), _LOOKED_AT)):
            if other.response and other.case.query != result.case.query:
                yield other.response

    def _outdated(self, text: str, rng: Random) -> str:
        """Change a figure in each sentence that has one. If none has, change some other fact."""
        spans, names = sentence_spans(text), self._some_names(rng)
        options = [corruptions(text[start:end], rng, names) for start, end in spans]
        kind = next((k for k in ("number", "name") if any(k in o for o in options)), "negation")
        for (start, end), changed in reversed(list(zip(spans, options, strict=True))):
            text = text[:start] + changed.get(kind, text[start:end]) + text[end:]
        return text

    def _some_names(self, rng: Random) -> list[str]:
        return rng.sample(self._names, min(len(self._names), _LOOKED_AT))

    @cached_property
    def _names(self) -> list[str]:
        responses = (result.response for result in self._results[:_NAMES_FROM])
        return names_in(p.text for response in responses if response for p in response.contexts[:1])

    @cached_property
    def _cases_name_old_versions(self) -> bool:
        return any(result.case.forbidden_evidence_ids for result in self._results)


def _states_something(case: Case, response: Response) -> bool:
    return not refuses(case, response) and bool(parse_answer(response.answer or "").shown)


def _is_chinese(text: str) -> bool:
    return any(map(is_cjk, text))


@dataclass(frozen=True)
class Fault:
    name: str
    # What the diagnosis should call it.
    cause: str
    plant: Callable[[Planter, Result, Response, Random], Response | None]
    # Gates that would see it.
    seen_by: str
    # Which cases can have it: those that should be refused, the others, or with None, any.
    should_refuse: bool | None = False
    # The metrics that it bears on. By default those of the stage that it is in.
    bears_on: Callable[[Metric], bool] | None = None

    def moves(self, metric: Metric) -> bool:
        """Whether the metric is scored again once the fault is planted.

        Nobody knows what the system would have answered from other passages. Judging its old answer
        by them would credit faithfulness with faults that it would not catch.
        """
        if self.bears_on:
            return self.bears_on(metric)
        # What is borrowed from another user's case would count as a leak.
        is_of_its_stage = metric.needs_answer != (self.cause in RETRIEVAL_CAUSES)
        return is_of_its_stage and metric.name != "access_leaks"


FAULTS = (
    Fault(
        "evidence dropped", "retrieval_miss", Planter.drop_evidence, "recall@k or context_recall"
    ),
    Fault("evidence demoted", "ranked_low", Planter.demote_evidence, "recall@k or mrr@k"),
    Fault(
        "stale copy",
        "stale_evidence",
        Planter.add_stale_copy,
        "forbidden@k, with forbidden_evidence_ids",
    ),
    Fault(
        "invented sentence",
        "hallucination",
        Planter.invent_sentence,
        "faithfulness or hallucination_rate",
    ),
    Fault(
        "answer to another question",
        "off_topic",
        Planter.answer_another,
        "answer_relevancy or answer_match",
    ),
    Fault("refusal", "false_refusal", Planter.refuse, "false_refusal_rate"),
    Fault(
        "missing refusal",
        "missed_refusal",
        Planter.answer_anyway,
        "false_answer_rate, with should_refuse cases",
        should_refuse=True,
    ),
)
