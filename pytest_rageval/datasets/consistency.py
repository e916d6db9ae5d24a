"""Find contradictions and repeats among cases that were read without a problem."""

from collections import Counter
from collections.abc import Iterator

from pytest_rageval.datasets.names import normalized
from pytest_rageval.errors import Problem
from pytest_rageval.files.jsondata import fingerprint
from pytest_rageval.model import Case, asked
from pytest_rageval.text.normalize import one_line, squash

# Not the expected answer: for a case that should be refused, that is often the refusal itself.
_ONLY_OF_ANSWERS = ("expected_evidence_ids", "expected_quotes", "required_facts", "expected_fields")


def contradictions(case: Case) -> Iterator[Problem]:
    """Report expectations that no response could meet together. Wording is checked elsewhere."""
    fix = "Remove one of the two."
    for field in _ONLY_OF_ANSWERS:
        if case.should_refuse and getattr(case, field):
            message = f"the case should be refused, yet it has {field}"
            yield Problem(case.place, "should_refuse", message, fix)
    for forbidden in case.forbidden_evidence_ids:
        for wanted in case.expected_evidence_ids:
            if forbidden in (wanted, wanted.partition("#")[0]):
                message = f"{forbidden!r} is forbidden, yet {wanted!r} is expected"
                yield Problem(case.place, "forbidden_evidence_ids", message, fix)
    for tool in set(case.required_tools).intersection(case.forbidden_tools):
        yield Problem(case.place, "forbidden_tools", f"{tool!r} is forbidden, yet required", fix)


def repeated_questions(cases: list[Case]) -> Iterator[Problem]:
    """Report a question asked twice with the same filters, history and inputs. It counts double."""
    first: dict[str, Case] = {}
    for case in cases:
        question = squash(case.query).rstrip("?.!")
        key = fingerprint(asked(case, question))
        # Conversations may open alike.
        if (
            question
            and not case.conversation
            and (other := first.setdefault(key, case)) is not case
        ):
            message = f"{one_line(case.query, 60)!r} repeats the question at {other.place}"
            if _expectation(other) != _expectation(case):
                message += ", but expects something else"
            yield Problem(case.place, "query", message, "Keep one of them.")


def _expectation(case: Case) -> tuple[object, ...]:
    return squash(case.expected_answer or ""), case.should_refuse, case.expected_evidence_ids


def lookalike_tags(cases: list[Case]) -> Iterator[Problem]:
    """Report a tag such as `p0` among cases tagged `P0`, since their gate leaves it out."""
    counts = Counter(tag for case in cases for tag in case.tags)
    usual: dict[str, str] = {}
    odd = {}
    for tag, _ in counts.most_common():
        # Signs inside a tag tell it from others, as in v1.10 and v11.0.
        key = normalized(tag) if not any(map(str.isdigit, tag)) else squash(tag).strip(".,;")
        if key and not tag.endswith(("+", "#")) and usual.setdefault(key, tag) != tag:
            odd[tag] = usual[key]
    for case in cases if odd else ():
        for tag in odd.keys() & case.tags:
            message = f"{tag!r} is another tag than {odd.pop(tag)!r}"
            yield Problem(case.place, "tags", message, "Spell them alike, if they are one.")
