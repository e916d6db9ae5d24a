"""A statement in the words that the model is to check: made whole by what it stands under."""

import re
from collections.abc import Container
from dataclasses import replace

from pytest_rageval.judges.local import questions
from pytest_rageval.judges.local.evidence import Sources
from pytest_rageval.text import assertions
from pytest_rageval.text.outline import Statement
from pytest_rageval.text.words import content, is_chinese, pieces, size, words

CLAIM_TOKENS = 120
_FRAGMENT_TOKENS = 14
_LABELS = 2
_CHAIN = re.compile(r"(?:; (?:and |then )?|, (?:and )?then )(?![^(]*\))")
_CLAUSE_WORDS = 3
_STOP = re.compile(r"[.!?。！？][\"'”’)）]*$")
# The subject is left to the label: "It costs $10", "Includes 5 seats".
_NO_SUBJECT = re.compile(
    r"(?:it|its|they|their|he|she|his|her|this|these)\b|[它他她其该此这]", re.IGNORECASE
)


def hypotheses(statement: Statement, known: Container[object]) -> list[str]:
    """All of them have to hold. `known` has the stems of the passages' words."""
    if statement.kind == "row":
        return list(map(_as_sentence, _by_cell(statement, known)))
    lead = _lead(statement, known)
    parts = pieces(questions.after_yes_or_no(statement.text), CLAIM_TOKENS)
    return [_as_sentence(f"{lead}: {part}" if lead else part) for part in parts]


def clauses(statement: Statement, sources: Sources) -> list[Statement]:
    """A sentence that chains several facts counts as several, as it would if it were a list."""
    parts = _CHAIN.split(statement.text)
    is_chain = statement.kind == "prose" and all(
        len(part.split()) >= _CLAUSE_WORDS for part in parts
    )
    if not is_chain or sources.verbatim(statement.text) is not None:
        return [statement]
    return [replace(statement, text=part) for part in parts]


def stands_alone(statement: Statement) -> bool:
    """Whether it means the same under any heading or label."""
    if not statement.context:
        return True
    opening = (
        set(content(words(statement.text)[:2])) if statement.text[:4].lower() == "the " else ()
    )
    return not (
        _is_fragment(statement.text)
        or _NO_SUBJECT.match(statement.text)
        or _is_finished_by(statement.context[-1], statement.text)
        # "The plan costs $10", under "Basic plan".
        or set(content(words(statement.context[-1]))[1:]).intersection(opening)
    )


def code_lines(code: str) -> list[str]:
    """The lines that do something, without a shell's prompt."""
    lines = (line.strip().removeprefix("$ ") for line in code.splitlines())
    return [line for line in lines if re.search(r"\w", line) and not line.startswith(("# ", "// "))]


def has_code(passage: str, line: str) -> bool:
    """Whatever the spacing, but not as the start of a longer word: "-p 80" isn't in "-p 8080"."""
    tokens = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", line)))
    return bool(re.search(rf"(?<!\w){tokens}(?!\w)", passage, re.ASCII))


def _as_sentence(text: str) -> str:
    """So that the model reads a list item or a heading exactly as it reads the same in prose."""
    text = text[0].upper() + text[1:].rstrip(",;，；")
    return text if _STOP.search(text) else text + ("。" if is_chinese(text) else ".")


def _lead(statement: Statement, known: Container[object]) -> str:
    text = statement.text
    leans = (
        not stands_alone(statement) or assertions.has_figure(text) or not assertions.has_verb(text)
    )
    kept: list[str] = []
    for label in reversed(statement.context):
        innermost = label is statement.context[-1]
        if assertions.points_ahead(label) or assertions.is_unfinished(label):
            needed = innermost and (_is_fragment(text) or _is_finished_by(label, text))
        else:
            # A label in words that no passage has is the writer's own signpost.
            names_something = leans and _names_something(label, text, known)
            needed = names_something or (_is_fragment(text) and (innermost or not kept))
        if needed and len(kept) < _LABELS:
            kept.insert(0, label)
    return pieces(", ".join(kept), CLAIM_TOKENS // 2)[-1]


def _by_cell(row: Statement, known: Container[object]) -> list[str]:
    """Each value with its column and with the row's first cell, which says what it is about."""
    (header, subject), *rest = row.cells
    lead = [label for label in row.context[-1:] if _names_something(label, row.text, known)]
    if not rest or subject.isdecimal():
        subject = f"{header} {subject}"
    about = ", ".join([*lead, subject])
    facts = [f"{about}, {name}: {value}" if name else f"{about}: {value}" for name, value in rest]
    return [part for fact in facts or [about] for part in pieces(fact, CLAIM_TOKENS)]


def _names_something(label: str, text: str, known: Container[object]) -> bool:
    stems = set(content(words(label)))
    return not stems <= set(content(words(text))) and all(stem in known for stem in stems)


def _is_finished_by(lead_in: str, text: str) -> bool:
    """As "You must not:" is by "Share your password", or "These are not covered:" by a noun."""
    turns_it = any(word.kind == "negation" for word in words(lead_in))
    return (turns_it or assertions.is_unfinished(lead_in)) and (
        text[0].islower() or not assertions.has_verb(text)
    )


def _is_fragment(text: str) -> bool:
    if text.endswith((".", "。", "!", "！")):
        return questions.is_fragment(text)
    return size(text) <= _FRAGMENT_TOKENS and not assertions.has_verb(text)
