"""Choose the cases of a subset. A conversation is chosen whole, and counts as one."""

from collections.abc import Collection, Sequence
from zlib import crc32

from pytest_rageval.errors import InputError, Problem, suggest
from pytest_rageval.files.jsondata import fingerprint
from pytest_rageval.model import Case, Place, unit_of


def with_tags(cases: list[Case], tags: Sequence[str]) -> list[Case]:
    """Return the cases that have any of the tags, each of which some case must have."""
    known = {tag for case in cases for tag in case.tags}
    if unknown := [tag for tag in tags if tag not in known]:
        messages = {f"no case has the tag {tag!r}": suggest(tag, known) for tag in unknown}
        raise InputError(*(Problem(Place(), "", message, fix) for message, fix in messages.items()))
    return tagged(cases, tags)


def tagged(cases: Sequence[Case], tags: Sequence[str]) -> list[Case]:
    chosen = {unit_of(case) for case in cases if not set(tags).isdisjoint(case.tags)}
    return [case for case in cases if unit_of(case) in chosen]


def smoke_subset(cases: list[Case], size: int) -> list[Case]:
    """Choose cases tagged `smoke`, then `P0`, then some of each other tag, in file order.

    Each case falls in one group, by its own tags, and the groups are drawn from in rounds. A new
    case can only push later ones of its own group back, so it changes at most one of the subset.
    """
    tags: dict[str, list[str]] = {}
    for case in cases:
        tags.setdefault(unit_of(case), []).extend(case.tags)
    groups: dict[tuple[int, str], list[str]] = {}
    for unit in sorted(tags, key=fingerprint):
        groups.setdefault(_group(unit, tags[unit]), []).append(unit)
    in_order = sorted(
        (tier, position, fingerprint(tag), unit)
        for (tier, tag), members in groups.items()
        for position, unit in enumerate(members[:size])
    )
    chosen = {unit for *_, unit in in_order[:size]}
    return [case for case in cases if unit_of(case) in chosen]


def shard_of(case: Case, count: int) -> int:
    """Return a case's shard, counted from 1. It does not depend on the other cases."""
    return crc32(unit_of(case).encode(errors="replace")) % count + 1


def _group(unit: str, tags: Collection[str]) -> tuple[int, str]:
    for tier, tag in enumerate(("smoke", "P0")):
        if tag in tags:
            return tier, tag
    return 2, min(tags, key=lambda tag: fingerprint([unit, tag]), default="")
