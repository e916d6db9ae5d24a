"""Turn a statement into whole sentences for the model to check, using its headings and labels."""

import re
from collections.abc import Container
from dataclasses import replace

from pytest_rageval.judges.local import short_answers
from pytest_rageval.judges.local.evidence import PassageIndex
from pytest_rageval.text import assertions
from pytest_rageval.text.claims import yes_or_no
from pytest_rageval.text.outline import Statement
from pytest_rageval.text.words import content, is_chinese, split_to_fit, token_count, words

CLAIM_TOKENS = 120
_FRAGMENT_TOKENS = 14
_LABELS = 2
_CHAIN = re.compile(r"(?:; (?:and |then )?|, (?:and )?then )(?![^(]*\))")
_CLAUSE_WORDS = 3
_CONDITION = re.compile(r"\b(?:if|when|unless)$|\b(?:only|except)\b|仅|除外", re.IGNORECASE)
_STOP = re.compile(r"[.!?。！？][\"'”’)）]*$")
# The subject is left to the label: "It costs $10", "Includes 5 seats".
_NO_SUBJECT = re.compile(
    r"(?:it|its|they|their|he|she|his|her)\b|[它他她其该]|每[年月天周日]|可以?享|享有",
    re.IGNORECASE,
)


def of_statement(statement: Statement, known: Container[object]) -> list[str]:
    """Return the sentences that all have to be supported for the statement to be.

    `known` holds the stems of the passages' words.
    """
    if statement.kind == "row":
        return list(map(_as_sentence, _by_cell(statement, known)))
    lead = _lead(statement, known)
    parts = split_to_fit(short_answers.after_yes_or_no(statement.text), CLAIM_TOKENS)
    return [_as_sentence(f"{lead}: {part}" if lead else part) for part in parts]


def clauses(statement: Statement, sources: PassageIndex) -> list[Statement]:
    """Split a sentence that chains several facts, so that it counts as a list of them would."""
    parts = _CHAIN.split(statement.text)
    is_chain = statement.kind == "prose" and all(
        len(part.split()) >= _CLAUSE_WORDS for part in parts
    )
    if not is_chain or sources.verbatim(statement.text) is not None:
        return [statement]
    return [replace(statement, text=part) for part in parts]


def stands_alone(statement: Statement) -> bool:
    """Whether a statement means the same under any heading or label."""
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
    """Return the lines of code, without shell prompts and comments that only label a step."""
    lines = [
        line.strip().removeprefix("$ ") for line in code.splitlines() if re.search(r"\w", line)
    ]
    is_comment = re.compile("(?:#|//) ").match
    return [line for line in lines if not is_comment(line) or assertions.states_fact(line)] or lines


def has_code(passage: str, line: str) -> bool:
    """Whether a passage has the line, however it is spaced. "-p 80" is not in "-p 8080"."""
    tokens = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", line)))
    return bool(re.search(rf"(?<!\w){tokens}(?!\w)", passage, re.ASCII))


def _as_sentence(text: str) -> str:
    """Add a capital and a full stop, so that the model reads a list item as it reads prose."""
    text = text[0].upper() + text[1:].rstrip(",;，；")
    return text if _STOP.search(text) else text + ("。" if is_chinese(text) else ".")


def _lead(statement: Statement, known: Container[object]) -> str:
    text = statement.text
    leans = (
        not stands_alone(statement) or assertions.has_figure(text) or not assertions.has_verb(text)
    )
    kept: list[str] = []
    for depth, label in enumerate(reversed(statement.context)):
        leads_in = assertions.points_ahead(label) or assertions.is_unfinished(label)
        if not depth and (_is_fragment(text) or _is_finished_by(label, text)):
            kept.append(label)
        elif leads_in or len(kept) == _LABELS:
            continue
        # Any other label counts only if the passages have its words. If not, it is just the
        # writer's own heading.
        elif (not depth and _NO_SUBJECT.match(text)) or (
            leans and _names_something(label, text, known)
        ):
            kept.insert(0, label)
    return split_to_fit(", ".join(kept), CLAIM_TOKENS // 2)[-1]


def _by_cell(row: Statement, known: Container[object]) -> list[str]:
    """Return a sentence for each cell, with its header and the cells that name its subject."""
    (header, subject), *rest = row.cells
    about = [label for label in row.context[-1:] if _names_something(label, row.text, known)]
    about.append(f"{header} {subject}" if not rest or subject.isdecimal() else subject)
    facts = []
    for name, value in rest:
        facts.append(f"{', '.join([*about, name] if name else about)}: {value}")
        # "Yearly" narrows the price after it down.
        is_kind = len(words(value)) <= 2 and yes_or_no(value) is None
        if len(facts) == 1 and is_kind and not assertions.has_figure(value):
            about.append(value)
    return [
        part for fact in facts or [", ".join(about)] for part in split_to_fit(fact, CLAIM_TOKENS)
    ]


def _names_something(label: str, text: str, known: Container[object]) -> bool:
    """Whether the passages have all the label's words. Before a bare value, one word is enough."""
    stems = set(content(words(label))) - set(content(words(text)))
    found = [stem in known for stem in stems]
    is_value = label.isascii() and assertions.has_figure(text) and _is_fragment(text)
    return any(found) and (all(found) or is_value)


def _is_finished_by(lead_in: str, text: str) -> bool:
    """Whether the text completes the lead-in, as "Share your password" does "You must not:".

    A lead-in with a denial or a condition changes the meaning of every item.
    """
    if _CONDITION.search(lead_in) or any(word.kind == "negation" for word in words(lead_in)):
        return True
    return assertions.is_unfinished(lead_in) and (
        text[0].islower() or not assertions.has_verb(text)
    )


def _is_fragment(text: str) -> bool:
    if text.endswith((".", "。", "!", "！")):
        return short_answers.is_fragment(text)
    return token_count(text) <= _FRAGMENT_TOKENS and not assertions.has_verb(text)
