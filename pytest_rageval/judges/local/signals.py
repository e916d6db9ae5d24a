"""What is measured about a claim, for the fitted weights to combine."""

import math
from collections.abc import Container, Sequence
from itertools import pairwise
from typing import NamedTuple

from pytest_rageval.judges.local.edits import denies, displaced, edits, one_change
from pytest_rageval.judges.local.entailment import Reading
from pytest_rageval.judges.local.evidence import Evidence, Sources, Term, terms
from pytest_rageval.judges.local.weights import WEIGHTS
from pytest_rageval.text.words import Word, content

# Past this, the model's certainty says nothing more.
_SUREST = 0.002


class Signals(NamedTuple):
    values: dict[str, float]
    # The likeliest reason, should the claim turn out unsupported.
    doubt: str


def chance(name: str, values: dict[str, float]) -> float:
    """What the named set of weights makes of the signals."""
    values = values | {"bias": 1.0}
    return logistic(sum(weight * values[signal] for signal, weight in WEIGHTS[name].items()))


def logistic(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2


def sentence_signals(
    claim: list[Word], question: list[Word], sources: Sources, evidence: Evidence, reading: Reading
) -> Signals:
    asked = set(terms(question))
    near = asked | {term for sentence in evidence.sentences for term in sentence.terms}
    stems = content(claim)
    new = [w for w in claim if w.kind != "function" and w.stem not in sources.counts]
    new = [word for word in new if word.stem not in asked]
    new_number = next((word.text for word in new if word.kind == "number"), "")
    new_name = next((word.text for word in new if word.kind == "name"), "")
    sentences = [sentence.words for sentence in sources.sentences]
    other_number = displaced(claim, sentences, "number")
    other_name = displaced(claim, sentences, "name")
    changes = edits(claim, evidence.words)
    changed_once = any(one_change(claim, sentence.words) for sentence in evidence.sentences)
    values = _model_signals(reading) | {
        "words_found": 1 - len(new) / max(len(stems), 1),
        "words_near": _share(stems, near),
        "pairs_found": _share(list(pairwise(stems)) or stems, sources.counts),
        "new_words": math.log1p(len({word.stem for word in new})),
        "copied": changes.copied,
        "new_number": bool(new_number),
        "new_name": bool(new_name),
        "other_number": bool(other_number),
        "other_name": bool(other_name),
        "negation": changes.negation,
        "swapped": bool(changes.swapped),
        # A synonym is one change too, so it counts as far as the model has doubts.
        "one_change": changed_once * (1 - reading.entailed),
        "new_denial": denies(claim) and not denies(evidence.closest.words),
    }
    if other := other_number or other_name:
        doubt = f'the passage has something else in the place of "{other}"'
    elif changes.negation:
        doubt = "the passage says the opposite"
    elif absent := new_number or new_name:
        doubt = f'no passage has "{absent}"'
    elif changes.swapped:
        doubt = f'the passage has something else in the place of "{changes.swapped}"'
    else:
        doubt = _model_doubt(reading)
    return Signals(values, doubt)


def fragment_signals(
    claim: list[Word], question: list[Word], evidence: Evidence, reading: Reading
) -> Signals:
    near = {term for sentence in evidence.sentences for term in sentence.terms}
    asked = content(question)
    stems = [stem for stem in content(claim) if stem not in asked] or content(claim)
    absent = [word.text for word in claim if word.kind == "number" and word.stem not in near]
    values = _model_signals(reading) | {
        "words_near": _share(stems, near),
        "question_near": _share(asked, evidence.closest.terms),
        "new_number": bool(absent),
    }
    return Signals(values, f'no passage has "{absent[0]}"' if absent else _model_doubt(reading))


def _model_signals(reading: Reading) -> dict[str, float]:
    return {"entailed": _logit(reading.entailed), "contradicted": _logit(reading.contradicted)}


def _model_doubt(reading: Reading) -> str:
    return "the passage contradicts it" if reading.contradicted > 0.5 else "no passage says this"


def _share(wanted: Sequence[Term], found: Container[Term]) -> float:
    return sum(term in found for term in wanted) / len(wanted) if wanted else 1.0


def _logit(chance: float) -> float:
    chance = min(max(chance, _SUREST), 1 - _SUREST)
    return math.log(chance / (1 - chance))
