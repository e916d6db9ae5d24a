"""The parsers for the fields of a case. Each takes a row's value, and raises BadValue."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pytest_rageval.datasets.known_layouts import without_labels
from pytest_rageval.datasets.values import (
    BadValue,
    as_flag,
    as_id,
    as_mapping,
    as_number,
    as_text,
    described,
    is_blank,
    is_nothing,
    literal,
    printed_list,
    printed_value,
)
from pytest_rageval.text.normalize import fold

_SEPARATORS = re.compile(r"[,;|，；、]")
# DeepEval joins a list with a bare bar. One in prose or in a Markdown table has space around it.
_DEEPEVAL_BAR = re.compile(r"(?<=[^\s|:\\-])\|(?=[^\s|:-])")
_REVIEWS = {"accepted", "draft", "rejected"}
_ROLES = {"human": "user", "ai": "assistant", "bot": "assistant", "agent": "assistant"}
# The key of a turn that holds the chat message after its question.
REPLY = "the reply"
_AS_HISTORY = "Put what comes before the first question in the conversation's `history`."
AS_LIST = 'If it is several, write a JSON list: ["first", "second"].'


@dataclass(slots=True)
class Cell:
    """What a parser may need to know about the column that its value came from."""

    in_table: bool = False
    bar_joined: bool = False
    # The column's name says that its strings are passages, not ids.
    holds_text: bool = False
    # The column has the field's own name, so no other tool wrote it.
    is_own: bool = True
    # (message, fix) about the value just parsed. The caller adds the place.
    warnings: list[tuple[str, str]] = field(default_factory=list)
    # One copy of each string. Logs repeat the same passages thousands of times.
    strings: dict[str, str] = field(default_factory=dict)


Parser = Callable[[Any, Cell], Any]


def text(value: Any, cell: Cell) -> str | None:
    if type(value) is not str:
        value = as_text(value)
    # pandas' astype(str) leaves "nan" where there was no value.
    return None if cell.in_table and value == "nan" else value.strip() or None


def identifier(value: Any, cell: Cell) -> str:
    return value if type(value) is str and is_clean_id(value) else as_id(value)


def is_clean_id(value: str) -> bool:
    """Whether `as_id` would return it as it is. Much faster than asking `as_id`."""
    return value.strip() == value and (value[:1] > "9" or ("." not in value and "," not in value))


def _list_or_text(value: Any) -> list[Any] | str:
    """Return a list, also one that is printed in a string. Any other string comes back as it is."""
    if type(value) is list:
        return value
    if is_blank(value):
        return []
    if isinstance(value, str):
        return value if (found := printed_list(value)) is None else found
    if isinstance(value, set | frozenset):
        # Otherwise a case's pairing key would follow the hash seed.
        return sorted(value, key=str)
    is_many = isinstance(value, Iterable) and not isinstance(value, Mapping | bytes)
    return list(value) if is_many else [value]


def _is_placeholder(value: str) -> bool:
    """Whether the text says N/A or the like, where a list of ids, passages or tags belongs."""
    # NA is also a region.
    return is_nothing(value) and value.strip() != "NA"


def items(value: Any, cell: Cell) -> list[Any]:
    """Read a list of passages or quotes. A lone text is split only where DeepEval joined it."""
    if not isinstance(found := _list_or_text(value), str):
        return found
    if _is_placeholder(found):
        return []
    if (cell.in_table or cell.bar_joined) and len(parts := _DEEPEVAL_BAR.split(found)) > 1:
        if cell.bar_joined and not re.search(r"^\s*\|", found, re.MULTILINE):
            fix = "To keep a | inside a passage, write the cell as a JSON list."
            cell.warnings.append(("split at |, as DeepEval joins a list", fix))
            return parts
        cell.warnings.append(("read as one passage, though it holds a |", AS_LIST))
    return [found]


def quotes(value: Any, cell: Cell) -> list[str]:
    found = [quote for item in items(value, cell) if (quote := text(_text_of(item), cell))]
    return [part for quote in found for part in without_labels(quote, is_own_column=cell.is_own)]


def _text_of(item: Any) -> Any:
    if isinstance(item, Mapping):
        return item.get("text") or item.get("page_content") or item
    return item


def phrases(value: Any, cell: Cell) -> list[str]:
    """Read a list of short texts. They may hold commas, so a lone one is never split."""
    if isinstance(found := _list_or_text(value), str):
        # Fewer placeholders than elsewhere, since "None" and "无" are answers too.
        if cell.in_table and found.strip().lower() in ("-", "—", "n/a", "#n/a", "null"):
            return []
        if re.search(r"[;|；、\n]|\D[,，]", found.strip(" \n;；,，")):
            cell.warnings.append((f"{described(found)} is read as one item", AS_LIST))
        found = [found]
    return [phrase for item in found if (phrase := text(item, cell))]


def answers(value: Any, cell: Cell) -> list[str]:
    """Read the expected answer, then any others that came in a list with it."""
    held = printed_value(value) if cell.in_table else value
    if isinstance(held, Mapping) and isinstance(held.get("text"), list):
        value = held["text"]  # SQuAD
    elif (
        isinstance(held, list) and held and isinstance(held[0], list | Mapping) and not cell.is_own
    ):
        value = held if _are_answers(held) else value
    if isinstance(value, str) and not cell.holds_text:
        # An answer such as [1, 2] or ["unclosed is text, not a list of answers.
        with suppress(BadValue):
            found = printed_list(value)
            if found is not None and all(type(item) is str for item in found):
                value = found
    listed = value if isinstance(value, list) else [value]
    if len(listed) == 1 and isinstance(listed[0], list):  # One answer, in each of its wordings.
        listed = listed[0]
    elif value is listed and all(isinstance(item, Mapping) for item in listed):
        listed = list(dict.fromkeys(text(_text_of(item), cell) for item in listed))
    return [answer for item in listed if (answer := text(item, cell))]


def _are_answers(listed: list[Any]) -> bool:
    """Whether a printed list holds answers' wordings, rather than being one answer in JSON."""
    if isinstance(listed[0], Mapping):
        return "text" in listed[0]
    return len(listed) == 1 and all(isinstance(wording, str) for wording in listed[0])


def identifiers(value: Any, cell: Cell) -> list[str]:
    if isinstance(found := _list_or_text(value), str):
        found = [] if _is_placeholder(found) else _split_ids(found.strip(), cell)
    return [name for item in found if (name := identifier(item, cell))]


def _split_ids(value: str, cell: Cell) -> list[str]:
    """Split ids that were typed into one string, where it is certain that they are several."""
    if "\n" in value:
        return [line.strip(" ,;，；") for line in value.splitlines()]
    bracketed = value.startswith("[") and value.endswith("]")
    parts = [part.strip() for part in _SEPARATORS.split(value[1:-1] if bracketed else value)]
    if re.fullmatch(r"[0-9],[0-9]+E\+[0-9]+", value):
        return [value]  # A rounded number with a decimal comma, which `as_id` refuses.
    if re.fullmatch(r"[0-9]{1,3}(,[0-9]{3})+|[0-9]+,0", value):
        raise BadValue(f"{value!r} could be one number or several ids", "Write a JSON list.")
    words = value.strip("[]").split()
    is_spaced = len(words) > 1 and all(any(map(str.isdigit, word)) for word in words)
    if bracketed:
        return words if is_spaced and len(parts) == 1 else parts
    if cell.in_table and not any(" " in part for part in parts):
        return parts
    if len(parts) > 1 or is_spaced:
        cell.warnings.append((f"{described(value)} is read as one id", AS_LIST))
    return [value]


def evidence(value: Any, cell: Cell) -> dict[str, float]:
    """Read ids with their grades. A grade of 0 or less says that the passage is not relevant."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        value = found if isinstance(found := literal(value), list) else as_mapping(value)
    if not isinstance(value, dict):
        return dict.fromkeys(identifiers(value, cell), 1.0)
    grades = {identifier(name, cell): as_number(grade) for name, grade in value.items()}
    if "" in grades or None in grades.values():
        raise BadValue("each id needs a grade", 'Write {"id": 2}, or a plain list of ids.')
    return {name: grade for name, grade in grades.items() if grade and grade > 0}


def tags(value: Any, cell: Cell) -> list[str]:
    if isinstance(found := _list_or_text(value), str):
        joined = "" if _is_placeholder(found) else found.strip().strip("[]")
        found = _SEPARATORS.split(joined.replace("\n", ","))
    return list(dict.fromkeys(tag for item in found if (tag := text(item, cell))))


def mapping(value: Any, cell: Cell) -> dict[str, Any]:
    return value if type(value) is dict else as_mapping(value)


def history(value: Any, cell: Cell) -> list[dict[str, str]]:
    turns = []
    found = [] if is_nothing(value) else _list_or_text(value)
    listed: list[Any] = [found] if isinstance(found, str) else found
    for turn in listed:
        if isinstance(turn, list) and len(turn) == 2 and turn[0] in (*_ROLES, "user", "assistant"):
            turn = {"role": turn[0], "content": turn[1]}
        role = turn.get("role", turn.get("type")) if isinstance(turn, dict) else None
        if not isinstance(role, str) or "content" not in turn:
            fix = 'Write each turn as {"role": "user", "content": "..."}.'
            raise BadValue(f"a turn needs a role and a content, got {described(turn)}", fix)
        turns.append({"role": _ROLES.get(role, role), "content": as_text(turn["content"])})
    return turns


def tools(value: Any, cell: Cell) -> list[str] | tuple[()]:
    """Read the names of tools. DeepEval gives each as an object."""
    with suppress(BadValue):
        if not isinstance(found := _list_or_text(value), str):
            value = [item.get("name") if isinstance(item, Mapping) else item for item in found]
        return tags(value, cell) or ()
    cell.warnings.append((f"{described(value)} names no tools", AS_LIST))
    return ()


def turns(value: Any, cell: Cell) -> list[dict[str, Any]] | tuple[()]:
    """Return a row for each turn of a conversation, or none for a value of any other shape."""
    rows: list[dict[str, Any]] = []
    with suppress(BadValue):
        found = _list_or_text(value)
        for item in () if isinstance(found, str) else found:
            if isinstance(item, str):
                item = {"query": item}
            if not isinstance(item, Mapping):
                return ()
            row = {str(key): each for key, each in item.items()}
            role = row.pop("role", None) if "content" in row else None
            if role is None:
                rows.append(row)
            elif _ROLES.get(str(role), role) == "user":
                rows.append({"query": row.pop("content")} | row)
            elif rows and _ROLES.get(str(role), role) == "assistant":
                rows[-1] |= {REPLY: row.pop("content")} | row
            else:
                cell.warnings.append((f"a message of {role!r} is no turn", _AS_HISTORY))
        return rows or ()
    return ()


def review(value: Any, cell: Cell) -> str:
    state = "accepted" if is_nothing(value) else fold(as_text(value)).strip()
    if state not in _REVIEWS:
        fix = "If the column means something else, add `columns: {review: meta}` to the config."
        raise BadValue(f"expected accepted, draft or rejected, got {described(value)}", fix)
    return state


def _or_none(parser: Parser, fix: str) -> Parser:
    """For a name that files had for their own things: a value of another shape only warns."""

    def parse(value: Any, cell: Cell) -> Any:
        try:
            return parser(value, cell) or None
        except BadValue:
            cell.warnings.append((f"{described(value)} is not read", fix))
            return None

    return parse


def is_filled(value: Any) -> bool:
    return not is_blank(value) and value != [] and value != {}


CASE_PARSERS: dict[str, Parser] = {
    "id": identifier,
    "query": lambda value, cell: text(value, cell) or "",
    "expected_answer": answers,
    "accepted_answers": phrases,
    "expected_evidence_ids": evidence,
    "expected_quotes": quotes,
    "forbidden_evidence_ids": identifiers,
    "filters": mapping,
    "should_refuse": lambda value, cell: bool(as_flag(value)),
    "required_facts": phrases,
    "must_not_contain": phrases,
    "expected_fields": mapping,
    "rubric": text,
    "history": history,
    "inputs": mapping,
    "tags": tags,
    "meta": mapping,
    "review": review,
    "required_tools": tools,
    "forbidden_tools": tools,
    "as_user": _or_none(identifier, "Write the user's name."),
    "user_rights": _or_none(mapping, 'Write a mapping, such as {"group": ["staff"]}.'),
    "turns": turns,
}
