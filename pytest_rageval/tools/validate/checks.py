"""Check a project's config, cases and traces, without a model and without asking the system."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pytest_rageval.config.http import HttpConfig
from pytest_rageval.config.load import Config, read_config
from pytest_rageval.config.systems import SystemConfig
from pytest_rageval.datasets.columns import placed
from pytest_rageval.datasets.consistency import contradictions, repeated_questions
from pytest_rageval.datasets.corpus import load_corpus
from pytest_rageval.datasets.datafile import DataFile
from pytest_rageval.datasets.labels import load_labels
from pytest_rageval.datasets.load import load_cases
from pytest_rageval.datasets.traces import load_traces
from pytest_rageval.engine.labels import labels_to_judge
from pytest_rageval.engine.respond import result_of
from pytest_rageval.engine.score import score_or_question
from pytest_rageval.errors import InputError, NoResponse, Problem, suggest
from pytest_rageval.metrics.evidence import scored_by_quotes
from pytest_rageval.model import EXTRAS, Case, Response, Score
from pytest_rageval.reports.describe import cases_needed
from pytest_rageval.store.baselines import read_baseline
from pytest_rageval.systems.replay import Replay
from pytest_rageval.text.counting import listed
from pytest_rageval.text.normalize import one_line
from pytest_rageval.text.phrases import mentions


@dataclass(slots=True)
class Validation:
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    # Each file with its role, "cases" or "replay".
    files: list[tuple[str, DataFile]] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    # Each gate's id, and how many cases it applies to.
    gates: dict[str, int] = field(default_factory=dict)
    # How many documents the evidence was looked for in; None when the corpus is not known.
    documents: int | None = None

    @contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems += [new for new in error.problems if new not in self.problems]

    def add(self, case: Case, problem: Problem) -> None:
        """Record a problem with a case. For a draft, which doesn't gate yet, it is a warning."""
        (self.problems if case.review == "accepted" else self.warnings).append(problem)


def check_project(path: Path, system_name: str | None) -> Validation:
    config, problems = read_config(path)
    findings = Validation(problems)
    if config is None:
        return findings
    system = None
    with findings.collecting():
        system = _system(config, system_name, findings)
    with findings.collecting():
        read_baseline(config.settings.baseline)
    with findings.collecting():
        loaded = load_cases(config)
        findings.files += [("cases", file) for file in loaded.files]
        findings.warnings += loaded.warnings
        findings.cases = loaded.cases
    gating = [case for case in findings.cases if case.review == "accepted"]
    if findings.cases:
        _check_cases(findings)
        _check_gates(config, gating, findings)
    with findings.collecting():
        _check_corpus(config, system_name, findings)
    if system and system.replay:
        with findings.collecting():
            _check_traces(config, system, gating, findings)
    if system and system.http:
        _check_request(system.http, gating, findings)
    findings.problems = [placed(problem, config.source) for problem in findings.problems]
    return findings


def _system(config: Config, name: str | None, findings: Validation) -> SystemConfig | None:
    checked = config.systems.get((config.system or "") if name is None else name)
    if checked and checked.unset and not checked.problems:
        # Where files are checked, as in a pre-commit hook, the system's secrets are often absent.
        findings.warnings += checked.unset
        return None
    return config.system_settings(name)


def _check_cases(findings: Validation) -> None:
    cases = [case for case in findings.cases if case.review != "rejected"]
    warned = {(warning.place, warning.field) for warning in findings.warnings}
    findings.warnings += [p for p in repeated_questions(cases) if (p.place, p.field) not in warned]
    for case in cases:
        for problem in (*contradictions(case), *_forbids_its_answer(case)):
            findings.add(case, problem)


def _forbids_its_answer(case: Case) -> Iterator[Problem]:
    wanted = [case.expected_answer or "", *case.accepted_answers, *case.required_facts]
    for forbidden in case.must_not_contain:
        if text := next((text for text in wanted if mentions(text, forbidden)), None):
            message = f"{forbidden!r} is forbidden, yet {one_line(text, 60)!r} is expected"
            yield Problem(case.place, "must_not_contain", message, "Remove one of the two.")


def _check_gates(config: Config, cases: list[Case], findings: Validation) -> None:
    tags = {tag for case in cases for tag in case.tags}
    for gate in config.gates:
        if gate.on_labels:
            with findings.collecting():
                labels = labels_to_judge(config, load_labels(config).rows)
                findings.gates[gate.id] = len(labels)
            continue
        count = sum(map(gate.applies_to, cases))
        findings.gates[gate.id] = count
        if gate.rules.tag and gate.rules.tag not in tags:
            message, fix = f"no case has the tag {gate.rules.tag!r}", suggest(gate.rules.tag, tags)
        elif not count:
            message = "it applies to no case"
            fix = f"It needs {cases_needed(gate.metric, gate.rules.tag)}."
        else:
            continue
        findings.problems.append(Problem(gate.place, gate.id, message, fix))


def _check_corpus(config: Config, system: str | None, findings: Validation) -> None:
    sources, reference = config.corpus_of(system)
    if not sources:
        return
    corpus = load_corpus(config, sources)
    findings.warnings += corpus.warnings
    findings.documents = len(corpus.documents)
    index = corpus.index(reference)
    for case in findings.cases:
        if case.review == "rejected":
            continue
        by_quotes = scored_by_quotes(case, config.settings.evidence)
        for name, present, is_scored in (
            ("expected_quotes", index.has_quote, by_quotes),
            ("expected_evidence_ids", index.has_id, not by_quotes),
            ("forbidden_evidence_ids", index.has_id, False),
        ):
            if absent := [piece for piece in getattr(case, name) if not present(piece)]:
                message = f"not in the corpus: {listed([repr(one_line(x, 60)) for x in absent], 3)}"
                problem = Problem(case.place, name, message, "Correct the case, or the corpus.")
                if is_scored:
                    findings.add(case, problem)
                else:
                    findings.warnings.append(problem)


def _check_traces(
    config: Config, system: SystemConfig, cases: list[Case], findings: Validation
) -> None:
    loaded = load_traces(config, system.replay or [])
    findings.files += [("replay", file) for file in loaded.files]
    findings.warnings += [new for new in loaded.warnings if new not in findings.warnings]
    replay = Replay(loaded.traces, cases, system.max_age)
    findings.warnings += replay.warnings()
    gaps: dict[str, list[Case]] = {}
    for case in cases:
        try:
            response = replay.ask(case)
        except NoResponse as error:
            # The gate decides, by its max_errors; and traces are often recorded after this check.
            findings.warnings.append(Problem(case.place, case.id, one_line(str(error), 300)))
            continue
        for gap in _gaps_that_matter(config, case, response):
            gaps.setdefault(gap, []).append(case)
    for gap, having in gaps.items():
        findings.warnings.append(Problem(having[0].place, listed([c.id for c in having], 3), gap))


def _gaps_that_matter(config: Config, case: Case, response: Response) -> set[str]:
    """Return the reasons why the trace lacks something that one of the case's gates reads."""
    if not (gaps := set(filter(None, (response.contexts_unknown, response.answer_unknown)))):
        return gaps
    result = result_of(case, [response])
    # Users' functions are left out, since this check imports none of their code.
    gates = (g for g in config.gates if not g.on_labels and g.metric.name not in config.own_metrics)
    scores = (score_or_question(gate.metric, result) for gate in gates if gate.covers(case))
    return gaps & {score.error for score in scores if isinstance(score, Score)}


def _check_request(http: HttpConfig, cases: list[Case], findings: Validation) -> None:
    """Warn if the request leaves out a case's filters, history or inputs."""
    endpoints = [http, *([http.retrieve] if http.retrieve else [])]
    # An endpoint with no template sends all that a case has.
    sent = {name for endpoint in endpoints for name in endpoint.placeholders() or EXTRAS}
    sent |= {name for endpoint in endpoints for name in endpoint.header_placeholders()}
    for name in EXTRAS:
        having = [case for case in cases if getattr(case, name)]
        if (
            name == "as_user"
        ):  # Their own headers may say who asks. If nothing does, the case fails.
            continue
        if having and name not in sent and not (name == "history" and "messages" in sent):
            message = f"the request doesn't send this, here or in {len(having) - 1} other cases"
            fix = f'Put "{{{{{name}}}}}" in the system\'s `body`.'
            findings.warnings.append(Problem(having[0].place, name, message, fix))
