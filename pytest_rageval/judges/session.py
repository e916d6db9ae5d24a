"""Put questions to a judge, and keep its verdicts in the cache."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import TypeAdapter

from pytest_rageval.config.judges import ServerJudgeConfig
from pytest_rageval.config.local_judge import LocalJudgeConfig
from pytest_rageval.errors import JudgeError, JudgeUnreachable, usage_error
from pytest_rageval.files.jsondata import fingerprint
from pytest_rageval.files.section import Section
from pytest_rageval.judges.base import Deliver, Identity, Judge, add_note, question_key
from pytest_rageval.judges.cache import Cache
from pytest_rageval.judges.temperature import recall_sampling
from pytest_rageval.metrics.citation_question import CitationQuestion
from pytest_rageval.model import JudgeRecord, Question, Verdict
from pytest_rageval.progress import Progress
from pytest_rageval.text.counting import listed, plural

if TYPE_CHECKING:
    from pytest_rageval.judges.server.calls import Call

K = TypeVar("K")
T = TypeVar("T")

USE_EMBEDDINGS = ("answer_relevancy", "answer_similarity", "answer_correctness")
_IDENTITY, _VERDICT = TypeAdapter(Identity), TypeAdapter(Verdict)


class JudgeSession:
    """A judge that is asked only what the cache doesn't hold. Creating one contacts nothing.

    With no `cache_dir`, nothing is kept from one `ask` to the next.
    """

    def __init__(
        self, name: str, settings: Section, cache_dir: Path | None, progress: Progress
    ) -> None:
        assert isinstance(settings, LocalJudgeConfig | ServerJudgeConfig)
        self.record = JudgeRecord(name, settings.kind)
        self._progress = progress
        self._note = partial(add_note, self.record)
        self._cache = Cache(cache_dir, self._note)
        self._judge = _create(settings, self.record, progress, self._cache)
        self._identity: Identity | None = None
        # Why the judge can't be asked, if it can't.
        self._failure: JudgeError | None = None
        # Why its servers were given up while it judged, as for a wrong key or a spent quota.
        self.given_up: JudgeUnreachable | None = None

    def cannot_score(self, metric: str) -> str | None:
        return self._judge.cannot_score(metric)

    def open(self) -> Identity:
        """Find out which model is judging. Raises JudgeError if that can't be known."""
        if self._identity is None:
            if self._failure is not None:
                raise self._failure
            self._identity = identity = self._identify()
            self.record.model = identity.model
            if self.record.kind == "local":
                self.record.method = identity.settings["method"]
            self.record.identity = fingerprint([identity.model, identity.settings], size=6)
            recall_sampling(identity, self.record, self._cache)
        return self._identity

    def ask(self, questions: Sequence[Question]) -> list[Verdict | JudgeError]:
        """Return an outcome for each question, in order."""
        citing = [question for question in questions if isinstance(question, CitationQuestion)]
        if not citing:
            return self._ask(questions)
        from pytest_rageval.judges.citations import judge_citations

        others = iter(self._ask([q for q in questions if not isinstance(q, CitationQuestion)]))
        ask = partial(self._ask, about="citations")
        judged = iter(judge_citations(citing, ask, embedded=self.record.kind == "local"))
        return [next(judged if isinstance(q, CitationQuestion) else others) for q in questions]

    def _ask(self, questions: Sequence[Question], about: str = "") -> list[Verdict | JudgeError]:
        identity = self.open()
        judges = {metric: _judge_key(identity, metric) for metric in {q.metric for q in questions}}
        keys = [f"verdict:{question_key(q, judges[q.metric])}" for q in questions]
        by_key = dict(zip(keys, questions, strict=True))
        outcomes, missing = self._sort_out({k: self._cache.get(k, _read_verdict) for k in by_key})
        if missing:
            new = [by_key[key] for key in missing]
            label = f"judging {about or listed(sorted({each.metric for each in new}), most=2)}"
            self._progress.announce(
                f"{label} with {identity.model}: {len(new):,} new, {len(outcomes):,} cached, "
                f"about {plural(self._judge.calls_needed(new), 'call')}"
            )

            def keep(index: int, outcome: Verdict | JudgeError) -> None:
                if isinstance(outcome, Verdict):
                    self._cache.put(missing[index], identity.model, outcome)
                deliver(index, outcome)

            with self._collecting(outcomes, missing, label) as deliver:
                self._judge.judge(new, keep)
        return [outcomes[key] for key in keys]

    def complete(self, calls: Sequence["Call[T]"], label: str) -> list[T | JudgeError]:
        """Make one schema-constrained chat call for each item, concurrently, on a server judge.

        Each outcome is what the call's `read` made of the reply, or that call's error. Replies are
        validated, retried once, cached as they arrive and shared between equal calls, just as
        verdicts are. It doesn't need Ragas. `label` names the work in the progress line.
        """
        from pytest_rageval.judges.server.calls import call_key
        from pytest_rageval.judges.server.judge import ServerJudge

        if not isinstance(self._judge, ServerJudge):
            raise usage_error(
                f"the judge {self.record.name!r} can't write text",
                "Use a judge of kind vllm or openai.",
            )
        identity = self.open()
        cached = [self._cache.get(call_key(identity, call), call.read) for call in calls]
        outcomes, missing = self._sort_out(dict(enumerate(cached)))
        if missing:
            self._progress.note(f"{label}: {plural(len(missing), 'call')} to {identity.model}")
            with self._collecting(outcomes, missing, label) as deliver:
                self._judge.complete([calls[index] for index in missing], deliver)
        return [outcomes[index] for index in range(len(calls))]

    def close(self) -> None:
        self._cache.close()

    def _sort_out(self, cached: dict[K, T | None]) -> tuple[dict[K, T | JudgeError], list[K]]:
        """Return the outcomes that are known already, and the keys that are left to ask for."""
        missing = [key for key, hit in cached.items() if hit is None]
        self.record.cache_hits += len(cached) - len(missing)
        if self._failure is None:
            return {key: hit for key, hit in cached.items() if hit is not None}, missing
        error = JudgeError(f"not in the cache, and {self._failure}")
        return {key: error if hit is None else hit for key, hit in cached.items()}, []

    @contextmanager
    def _collecting(
        self, outcomes: dict[K, T | JudgeError], missing: list[K], label: str
    ) -> Iterator[Deliver[T]]:
        """Time the judge's work, and show its progress as it delivers the missing outcomes."""
        known, start = len(outcomes), time.perf_counter()

        def deliver(index: int, outcome: T | JudgeError) -> None:
            outcomes[missing[index]] = outcome
            if isinstance(outcome, JudgeUnreachable):
                self.given_up = outcome
            self._progress.step(label, len(outcomes) - known, len(missing))

        try:
            yield deliver
        finally:
            self.record.seconds += time.perf_counter() - start

    def _identify(self) -> Identity:
        key = f"identity:{fingerprint([self.record.name, self._judge.configured()])}"
        last = self._cache.get(key, _IDENTITY.validate_python)
        try:
            identity = self._judge.identify(last)
        except JudgeError as error:
            self._failure = error
            self.record.verified = False
            if last is None or not isinstance(error, JudgeUnreachable):
                raise
            self._note(
                f"The judge was not verified: its last identity, {last.model}, stands in, "
                f"and only cached verdicts are used. Cause: {error}"
            )
            return last
        if last is not None:
            # A library that isn't installed here can't give its version, and will judge nothing:
            # the version that filled the cache stands in.
            absent = [name for name, version in identity.build.items() if version is None]
            inherited = {name: last.build.get(name) for name in absent}
            identity = replace(identity, build=identity.build | inherited)
            # A new method comes with an upgrade, which the run has its own message for.
            same_method = identity.settings.get("method") == last.settings.get("method")
            if identity.model != last.model and same_method:
                self._note(
                    f"The judge is now {identity.model}; last time it was {last.model}. "
                    "Verdicts and baseline scores don't carry over from one to the other."
                )
        if last is None or fingerprint(identity) != fingerprint(last):
            self._cache.put(key, identity.model, asdict(identity))
        return identity


def _create(
    settings: LocalJudgeConfig | ServerJudgeConfig,
    record: JudgeRecord,
    progress: Progress,
    cache: Cache,
) -> Judge:
    if isinstance(settings, LocalJudgeConfig):
        from pytest_rageval.judges.local import LocalJudge

        return LocalJudge(settings, record, progress)
    from pytest_rageval.judges.server.judge import ServerJudge

    return ServerJudge(settings, record, cache)


def _judge_key(identity: Identity, metric: str) -> str:
    # Whether the embedding model is on this disk must not decide a hit for the other metrics.
    build = {
        k: v for k, v in identity.build.items() if k != "embeddings" or metric in USE_EMBEDDINGS
    }
    return fingerprint([identity.model, identity.settings, build])


def _read_verdict(data: Any) -> Verdict:
    verdict = _VERDICT.validate_python(data)
    if verdict.value is not None and not 0 <= verdict.value <= 1:
        raise ValueError("not a score")
    return verdict
