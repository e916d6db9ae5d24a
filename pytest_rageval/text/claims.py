"""Find an answer's claims: the statements that a source could support."""

import re
from dataclasses import replace

from pytest_rageval.text.answer import parse_answer
from pytest_rageval.text.assertions import has_verb, points_ahead
from pytest_rageval.text.attribution import is_about_sources
from pytest_rageval.text.courtesy import is_referral
from pytest_rageval.text.outline import Statement
from pytest_rageval.text.patterns import pattern
from pytest_rageval.text.refusal import without_refusal

_YES = pattern(r"(?:yes|yeah|yep|correct|true|是的?|对的?|可以的?|有的?|能|会|需要|允许)\W*", re.I)
_NO = pattern(r"(?:no|nope|false|否|不[是对行能会用]?的?|不可以|不需要|不允许|没有)\W*", re.I)


def claims_in(answer: str) -> list[Statement]:
    """Return the answer's statements without repeats, leaving out those that only decline.

    A fragment such as "15 days" or "No." is a claim too, which is read together with the question.
    """
    claims: dict[str, Statement] = {}
    declined = False
    for statement in parse_answer(answer).statements:
        text = without_refusal(statement.text) if statement.kind == "prose" else statement.text
        # Advice to ask elsewhere is part of the refusal before it.
        declined = not text.strip() or is_about_sources(text) or (declined and is_referral(text))
        if not declined:
            claim = replace(statement, text=text.strip())
            claims.setdefault(f"{claim.context}{claim.text}", claim)
    return list(claims.values())


def without_bare_replies(claims: list[Statement]) -> list[Statement]:
    """In "No. Parking is for visitors.", the sentence says what the "No." means."""
    return [claim for claim in claims if claim.context or yes_or_no(claim.text) is None] or claims


def yes_or_no(claim: str) -> bool | None:
    return True if _YES.fullmatch(claim) else False if _NO.fullmatch(claim) else None


def split_claims(answer: str) -> list[str]:
    return [quoted(claim) for claim in claims_in(answer)]


def quoted(claim: Statement) -> str:
    """Return a claim as reports show it: after its label, unless it is a whole sentence."""
    is_whole = claim.kind != "prose" or claim.text.endswith((".", "。")) or has_verb(claim.text)
    if is_whole or not claim.context or points_ahead(claim.context[-1]):
        return claim.text
    return f"{claim.context[-1]}: {claim.text}"
