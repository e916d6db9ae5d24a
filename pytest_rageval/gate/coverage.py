"""The rules about cases that can't be compared, since the baseline has no score that pairs."""

from collections.abc import Iterator

from pytest_rageval.gate.base import Finding, Gate, GateResult
from pytest_rageval.gate.baseline import slot_of, split_slot
from pytest_rageval.gate.pairing import Comparison
from pytest_rageval.gate.standard import Standard
from pytest_rageval.gate.statistics import EPSILON
from pytest_rageval.model import Run, went_wrong
from pytest_rageval.text.counting import listed, plural

UNPAIRED_SHARE = 0.1
UNRECORDED_RULE = "unrecorded"
# The findings that an update settles, and whose message gives the command.
ABOUT_RECORDING = ("baseline", UNRECORDED_RULE)


def unpaired(gate: Gate, paired: Comparison) -> Iterator[Finding]:
    limit = gate.rules.max_unpaired
    if limit is None:
        limit = UNPAIRED_SHARE if gate.rules.max_regressions is None else 0
    if paired.held and len(paired.unpaired) / paired.held > limit + EPSILON:
        why = "being edited, removed or untagged"
        if paired.refusals_changed:
            why = "since `refusals` has changed"
        message = (
            f"{len(paired.unpaired)} of the baseline's {plural(paired.held, 'case')} can't be "
            f"compared, {why} ({listed(paired.unpaired)}); max_unpaired is {limit:g}"
        )
        yield Finding("error", "max_unpaired", message, relative=True)


def nothing_to_compare(checked: GateResult, run: Run, standard: Standard) -> list[Finding]:
    paired, metric, rules = checked.comparison, checked.gate.metric, checked.gate.rules
    if paired and (paired.pairs or (paired.matched and not rules.limits_the_change)):
        return []
    if paired and checked.value is None:  # already an error: it is this run that has no scores
        return []
    why = "no case pairs with the baseline" if paired else f"the baseline has no {metric.name}"
    if not any(each and each.entries for each in (standard.working, standard.other)):
        why = "there is no baseline"
    elif not paired and metric.judged and run.judge and standard.working:
        slots = {slot for entry in standard.working.entries.values() for slot in entry["scores"]}
        if slot_of(metric, run.judge.identity) not in slots:
            judges = standard.working.judges
            others = {
                str(judges.get(identity, {}).get("model", identity))
                for name, identity in map(split_slot, slots)
                if name == metric.name
            }
            why += f" from this judge ({run.judge.model}, with these settings)"
            why += f", only from {listed(sorted(others))}" if others else ""
    message = f"{why} to compare with. Record one: {standard.commands.update}"
    if paired:
        message = f"{why}. Record a new one: {standard.commands.update}"
    return [Finding("error", "baseline", message, relative=True)]


def unrecorded(checked: GateResult, run: Run, standard: Standard) -> list[Finding]:
    """Report the cases that the baseline lacks, since no rule that compares can guard them."""
    if (paired := checked.comparison) is None:
        return []
    ids = {*paired.added, *paired.edited}
    is_most = len(ids) > checked.applicable / 2
    # An update never stores a case that went wrong. `max_errors` answers for those.
    if ids:
        ids -= {r.case.id for r in run.results if r.case.id in ids and went_wrong(r)}
    ids |= {case.id for case in standard.new_elsewhere if checked.gate.applies_to(case)}
    if not ids:
        return []
    message = (
        f"the baseline has no score to compare with for {plural(len(ids), 'case')} "
        f"({listed(sorted(ids))}). Record and commit it: {standard.commands.update}"
    )
    is_error = is_most or standard.is_pull_request
    return [Finding("error" if is_error else "skipped", UNRECORDED_RULE, message, relative=True)]
