"""Playing conversations: side by side, and each in order, against the system's own answers."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from uuid import uuid4

from pytest_rageval.datasets.conversations import as_earlier_turn
from pytest_rageval.files.jsondata import dumps
from pytest_rageval.model import Case, Response, Session, history_of
from pytest_rageval.progress import Progress
from pytest_rageval.systems.base import System
from pytest_rageval.systems.calling import Reply, ask_live, ask_recorded
from pytest_rageval.text.answer import parse_answer

Known = Callable[[Case, int], Response | None]
Arrived = Callable[[Case, int, Reply], None]


@dataclass
class _Play:
    """One playing of a conversation, up to the last turn that is wanted."""

    turns: list[Case]
    repeat: int
    session: Session = field(default_factory=lambda: Session(str(uuid4())))
    replies: list[Reply] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)

    @property
    def next_turn(self) -> Case | None:
        return self.turns[len(self.replies)] if len(self.replies) < len(self.turns) else None

    def to_ask(self) -> Case | None:
        turn = self.next_turn
        return turn and replace(turn, history=history_of(turn, self.answers), session=self.session)

    def take(self, reply: Reply) -> None:
        if isinstance(reply, str):
            failed = self.turns[len(self.replies)].id
            self.replies.append(reply)
            why = f"not asked, since the earlier turn {failed} got no response: {reply}"
            self.replies += [why] * (len(self.turns) - len(self.replies))
            return
        # One recorded response may serve several conversations.
        reply = copy(reply)
        reply.earlier_answers = self.answers.copy() or ()
        self.replies.append(reply)
        self.answers.append(_said(reply))
        if issued := getattr(reply, "original", reply).session:
            self.session = replace(self.session, issued=issued)


def play(
    system: System,
    turns: Sequence[Case],
    progress: Progress,
    repeats: int,
    known: Known | None,
    arrived: Arrived | None,
) -> list[list[Reply]]:
    """Return each turn's replies, one for each repeat. Earlier turns are played, given or not."""
    scripts = list(_scripts(turns))
    plays = [_Play(script, repeat) for repeat in range(repeats) for script in scripts]
    if known:
        for each in plays:
            _reuse(each, known)
    todo = [each for each in plays if each.next_turn]
    total = sum(len(each.turns) for each in todo)
    for done, (each, reply) in enumerate(_ask(system, todo), 1):
        position = len(each.replies)
        each.take(reply)
        if arrived:
            arrived(each.turns[position], each.repeat, each.replies[position])
        total -= len(each.replies) - position - 1
        progress.step("playing conversations", done, total)
    replies: dict[int, list[Reply]] = {id(turn): [] for turn in turns}
    for each in plays:
        for turn, reply in zip(each.turns, each.replies, strict=True):
            replies.get(id(turn), []).append(reply)
    return [replies[id(turn)] for turn in turns]


def _ask(system: System, plays: list[_Play]) -> Iterator[tuple[_Play, Reply]]:
    if system.recorded:
        while waiting := {n: turn for n, each in enumerate(plays) if (turn := each.next_turn)}:
            replies = ask_recorded(system.ask, list(waiting.values()))
            yield from ((plays[n], reply) for n, (_, reply) in zip(waiting, replies, strict=True))
        return
    firsts = [turn for each in plays if (turn := each.to_ask())]
    # Never `retrieve`: the next turn needs an answer, and must be the same in every kind of run.
    replies = ask_live(
        system.ask, firsts, system.timeout, system.concurrency, lambda n: plays[n].to_ask()
    )
    yield from ((plays[n], reply) for n, reply in replies)


def _scripts(turns: Sequence[Case]) -> Iterator[list[Case]]:
    """Group the turns that one playing can serve. A pull request may have two versions of one."""
    scripts: dict[str, list[tuple[list[Case], set[int]]]] = {}
    for turn in sorted(turns, key=lambda turn: -len(turn.earlier_turns)):
        position, own = len(turn.earlier_turns), scripts.setdefault(turn.conversation, [])
        for script, taken in own:
            if position not in taken and _opening(script[position]) == _opening(turn):
                script[position] = turn
                taken.add(position)
                break
        else:
            own.append(([*_earlier(turn), turn], {position}))
    for conversation in dict.fromkeys(turn.conversation for turn in turns):
        yield from (script for script, _ in scripts[conversation])


def _opening(turn: Case) -> object:
    return turn.history, [*turn.earlier_turns, as_earlier_turn(turn)]


def _earlier(turn: Case) -> Iterator[Case]:
    for position, asked in enumerate(turn.earlier_turns):
        yield Case(
            **asked,
            id=f"{turn.conversation}/{position + 1}",
            history=turn.history,
            conversation=turn.conversation,
            earlier_turns=turn.earlier_turns[:position] or (),
        )


def _reuse(each: _Play, known: Known) -> None:
    """Take the kept responses only if they are one whole playing: a session can't be rejoined."""
    kept = [response for turn in each.turns if (response := known(turn, each.repeat))]
    answers = list(map(_said, kept))
    if len(kept) == len(each.turns) and all(
        list(response.earlier_answers) == answers[:position]
        for position, response in enumerate(kept)
    ):
        each.replies = list(kept)


def _said(response: Response) -> str:
    """What a chat would keep of a response: its answer, without the reasoning."""
    if response.answer is not None or not response.fields:
        return parse_answer(response.answer or "").shown
    return response.fields if isinstance(response.fields, str) else dumps(response.fields).decode()
