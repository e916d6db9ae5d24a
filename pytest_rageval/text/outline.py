"""Walking an answer's lines, to find its statements and what each one stands under."""

import re
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Literal

from pytest_rageval.text import assertions, attribution, citations
from pytest_rageval.text.blocks import BOLD_TITLE, PARAGRAPH, split_blocks
from pytest_rageval.text.courtesy import is_courtesy, without_opener
from pytest_rageval.text.lines import Line, Sentence, split_lines, words_of
from pytest_rageval.text.spans import Span, without

_BOLD = re.compile(r"(\*\*|__)((?:(?!\1).)+)\1\s*[:：]?", re.DOTALL)
_BOLD_LABEL = re.compile(r"(\*\*|__)((?:(?!\1).)+?)(?:[:：]\s*\1|\1\s*(?:[:：]|[-–—]+\s|——))", re.S)
_PLAIN_LABEL = re.compile(r"()([^:：`\[]{1,200}?)(?::[*_]*\s|：(?!\d\d(?!\d|[^\x00-\x7f])))")
_TITLE_BYTES = 45
_SIGNS = {"yes": "✅✔✓☑", "no": "❌✖✗✘🚫"}
_NO_VALUE = ("", "-", "–", "—", "n/a")


@dataclass(frozen=True, slots=True)
class Statement:
    """Something that an answer asserts: a sentence, a list item, a table's row or code."""

    text: str
    # The headings, labels and lead-ins that it stands under, the outermost first.
    context: tuple[str, ...]
    # Where it stands in the answer as it was written.
    span: Span
    citations: tuple[str, ...] = ()
    kind: Literal["prose", "row", "code"] = "prose"
    # For a row: each header with its value.
    cells: tuple[tuple[str, str], ...] = ()


@dataclass(slots=True)
class Outline:
    statements: list[Statement] = field(default_factory=list)
    markers: list[Span] = field(default_factory=list)
    sources: list[Span] = field(default_factory=list)
    courtesies: list[Span] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)


@dataclass(slots=True)
class _Frame:
    """A heading, a label or a lead-in, for as long as lines stand under it."""

    text: str
    rank: float
    # What it becomes if nothing turns out to stand under it.
    alone: Statement | None = None
    # Where the first block under it starts.
    first_block: int | None = None


def read_outline(text: str) -> Outline:
    outline = _Reader(excusing=True).read(text)
    # An answer can't escape by being all sources, or all markers.
    if not outline.statements and outline.sources:
        return _Reader(excusing=False).read(text)
    return outline


class _Reader:
    def __init__(self, excusing: bool) -> None:
        self._excusing = excusing
        self._found = Outline()
        self._frames: list[_Frame] = []

    def read(self, text: str) -> Outline:
        lines: list[Line] = []
        for block in split_blocks(text):
            found, markers = split_lines(block)
            lines += found
            self._found.markers += markers
        for line, following in zip_longest(lines, lines[1:]):
            self._line(line, following)
        self._close(0)
        self._found.statements.sort(key=lambda statement: statement.span)
        return self._found

    def _line(self, line: Line, following: Line | None) -> None:
        first = line.sentences[0]
        title_rank = _title_rank(line, following)
        leads = line.sentences[-1].text.endswith((":", "："))
        rank = title_rank or line.rank + (0.5 if line.continues and not leads else 0)
        # A lead-in reaches the next block, even one that is not indented under it.
        waiting = self._frames and self._frames[-1].first_block is None
        if title_rank or leads or not (waiting and self._frames[-1].rank == rank == PARAGRAPH):
            self._close(rank)
        for frame in self._frames:
            frame.first_block = frame.first_block or line.block.start
        if line.block.kind == "code":
            self._state(Statement(line.block.text, self._context(), first.span, kind="code"))
            self._found.lines.append(line.block.text)
        elif line.block.kind == "row" and not self._lists_sources(line):
            self._row(line)
        else:
            said = [self._sentence(line, s, rank, bool(title_rank)) for s in line.sentences]
            if any(said):
                self._found.lines.append(" ".join(filter(None, said)))

    def _sentence(self, line: Line, sentence: Sentence, rank: float, is_title: bool) -> str:
        """Files the sentence where it belongs, and gives its words unless it is a source."""
        text = sentence.text
        label, rest = ("", text) if is_title else _labelled(sentence, line)
        if self._excusing and citations.is_sources_title(label or text.rstrip(":： ")):
            self._frames.append(_Frame(label or text.rstrip(":： "), rank + 0.5 * bool(label)))
            self._source(sentence, rest if label else "")
            return ""
        if self._lists_sources(line) or (line.numbered and self._is_footnote(text)):
            self._source(sentence, text)
            return ""
        if is_courtesy(text):
            self._found.courtesies.append(sentence.span)
        elif is_title or (text.endswith((":", "：")) and sentence is line.sentences[-1]):
            self._open(sentence, text, rank, is_title)
        else:
            if label:
                self._close(rank + 0.5)
                self._open(sentence, label, rank + 0.5, is_label=True)
                self._frames[-1].first_block = line.block.start
            rest = _core(rest)
            if not is_courtesy(rest) and (rest[-1] not in "?？" or assertions.has_figure(rest)):
                self._state(self._statement(sentence, rest))
        return attribution.without_source_numbers(text)

    def _open(
        self,
        sentence: Sentence,
        text: str,
        rank: float,
        is_title: bool = False,
        is_label: bool = False,
    ) -> None:
        text = _core(text).rstrip(":： ")
        stated = assertions.stated_by(text)
        # In "2 seats: $10", the label and the value are one fact.
        if stated and not (is_label and not assertions.has_verb(text)):
            self._state(self._statement(sentence, stated))
            text = "" if is_title and assertions.has_verb(text) else text
        elif assertions.is_empty_title(text) or is_courtesy(text):
            text = ""
        could_stand = is_title and text and not stated and not assertions.points_ahead(text)
        self._frames.append(
            _Frame(text, rank, self._statement(sentence, text) if could_stand else None)
        )

    def _close(self, rank: float) -> None:
        while self._frames and self._frames[-1].rank >= rank:
            frame = self._frames.pop()
            if frame.alone and frame.first_block is None:
                self._state(frame.alone)

    def _row(self, line: Line) -> None:
        headers, values = (map(_cell, cells) for cells in (line.block.headers, line.block.cells))
        pairs = zip(headers, values, strict=False)
        cells = tuple(
            pair for pair in pairs if pair[1].lower() not in _NO_VALUE and not _aside(pair[0])
        )
        text = "; ".join(f"{header}: {value}" if header else value for header, value in cells)
        row = line.sentences[0]
        self._state(Statement(text, self._context(), row.span, row.citations, "row", cells))
        self._found.lines.append(text)

    def _lists_sources(self, line: Line) -> bool:
        frame = next((f for f in self._frames if citations.is_sources_title(f.text)), None)
        if frame is None or not self._excusing:
            return False
        text = line.sentences[0].text
        return (
            line.rank > PARAGRAPH
            or line.numbered
            or frame.first_block in (None, line.block.start)
            or citations.without_references(text) != text.strip()
        )

    def _is_footnote(self, text: str) -> bool:
        return (
            self._excusing and bool(self._found.statements) and not citations.says_something(text)
        )

    def _source(self, sentence: Sentence, entry: str) -> None:
        if citations.says_something(entry):
            said = citations.without_references(entry)
            self._state(Statement(said, (), sentence.span, sentence.citations))
        else:
            self._found.sources.append(sentence.span)

    def _statement(self, sentence: Sentence, text: str) -> Statement:
        return Statement(text, self._context(), sentence.span, sentence.citations)

    def _state(self, statement: Statement) -> None:
        if re.search(r"\w", statement.text):
            self._found.statements.append(statement)

    def _context(self) -> tuple[str, ...]:
        texts = (frame.text for frame in self._frames)
        return tuple(text for text in texts if text and not citations.is_sources_title(text))


def _title_rank(line: Line, following: Line | None) -> float:
    """0 unless the line is a heading, or is set as one: in bold, or short and over a list."""
    if line.block.kind != "paragraph" or len(line.sentences) > 1:
        return line.rank if line.block.kind == "heading" else 0
    sentence = line.sentences[0]
    if sentence.text.endswith((".", "。", "!", "！")):
        return 0
    if _BOLD.fullmatch(sentence.markdown.strip()):
        return BOLD_TITLE if line.rank == PARAGRAPH else line.rank
    over_list = following is not None and following.rank > line.rank + 0.25
    is_short = len(sentence.text.encode(errors="replace")) <= _TITLE_BYTES
    return line.rank if over_list and is_short and not re.search("[:：]", sentence.text) else 0


def _labelled(sentence: Sentence, line: Line) -> tuple[str, str]:
    """The label that opens the sentence, if any, and the rest."""
    markdown = sentence.markdown.strip()
    if found := _BOLD_LABEL.match(markdown) or _PLAIN_LABEL.match(markdown):
        label, rest = words_of(found[2]), words_of(markdown[found.end() :])
        is_short = len(_core(label).encode(errors="replace")) <= _TITLE_BYTES
        only_leads = (is_short or assertions.points_ahead(label)) and not assertions.stated_by(
            label
        )
        if rest and (found[1] or (only_leads and label.count("(") == label.count(")"))):
            return label, rest
    return "", sentence.text


def _core(text: str) -> str:
    """Without the words that only link a sentence to the last, or say where it comes from."""
    return without_opener(attribution.without_attribution(without_opener(text)))


def _cell(markdown: str) -> str:
    bare = without(markdown, citations.citation_spans(markdown))
    sign = next((word for word, signs in _SIGNS.items() if set(bare) & set(signs)), "")
    return words_of(bare) or sign


def _aside(header: str) -> bool:
    """A column that numbers the rows or names their sources."""
    return header.lower() in ("#", "no.", "step", "序号") or header.lower() in ("citation", "ref")
