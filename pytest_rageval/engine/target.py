"""Working out what the target branch asks of a pull request, and where the two differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pytest_rageval.config.judges import JUDGE_CONFIGS, judge_kind
from pytest_rageval.config.load import Config
from pytest_rageval.config.systems import SystemConfig
from pytest_rageval.gate.base import Gate
from pytest_rageval.gate.baseline import Baseline
from pytest_rageval.gate.standard import Commands, Standard
from pytest_rageval.gate.target import JudgeChange, TargetGate
from pytest_rageval.model import Case
from pytest_rageval.text.counting import listed

# The settings of a judge that say how to reach it, and not how it scores.
_ADDRESS = {"url", "api_key", "timeout", "concurrency", "retries", "max_tokens", "serve", "device"}
# The settings under which a built-in metric scores the same response differently.
_SCORING = ("evidence", "citation_numbers", "prices", "corpus")


@dataclass(frozen=True)
class Target:
    """The target branch's gates, and the cases that must be asked for them alone."""

    gates: list[Gate] = field(default_factory=list)
    former: list[Case] = field(default_factory=list)
    # For each of those, the id that it has on the target branch.
    ids: dict[str, str] = field(default_factory=dict)

    def among(self, gates: Sequence[Gate]) -> list[Gate]:
        """Those of the gates that are the target's."""
        return [gate for gate in gates if any(gate is own for own in self.gates)]


@dataclass(frozen=True)
class Branch:
    """One side of a pull request, with the judge and the system that this run's options choose."""

    config: Config
    cases: Sequence[Case]
    selected: Sequence[Case]
    judge: str | None
    system: str | None
    # False if some of the cases are today's files, for want of that branch's own.
    cases_in_git: bool = True

    @property
    def judge_section(self) -> dict[str, Any] | None:
        """The judge as it is written, since a section with an unset variable has no settings."""
        if self.judge not in self.config.judges:
            return None
        written = self.config.raw.get("judges", {}).get(self.judge, {"kind": "local"})
        return written if isinstance(written, dict) else None

    @property
    def system_settings(self) -> SystemConfig | None:
        section = self.config.systems.get(self.system) if self.system is not None else None
        return section.value if section else None

    @property
    def is_replayed(self) -> bool:
        # By the file's text, since a section with an unset variable has no settings.
        raw = self.config.raw
        written = raw.get("systems", {}).get(self.system) if self.system else raw.get("system")
        return isinstance(written, dict) and "replay" in written


def target_of(own: Branch, ref: Branch, baseline: Baseline, commands: Commands) -> Target:
    gates = [g for g in ref.config.gates if g.rules.has_rule and g.rules.judge in (None, ref.judge)]
    # A result has one score for each name, so it can be shared only if a name means the same.
    redefined = any(_scoring(own, name) != _scoring(ref, name) for name in _SCORING) or any(
        gate.metric.name in own.config.own_metrics
        and _definition(own, gate) != _definition(ref, gate)
        for gate in gates
    )
    today = {} if redefined else {case.id: case for case in own.selected}
    # Each of the target's ids in this run. Those that aren't selected keep theirs.
    here = {
        case.id: case.id if case == today.get(case.id) else f"{case.id}@{baseline.name}"
        for case in ref.selected
    }
    cases = {here[case.id]: replace(case, id=here[case.id]) for case in ref.selected}
    entries = {here.get(case_id, case_id): entry for case_id, entry in baseline.entries.items()}
    known = {here.get(case.id, case.id) for case in ref.cases}
    if ref.cases_in_git:
        # Scores for cases that the target no longer has are not this pull request's to answer for.
        entries = {case_id: entry for case_id, entry in entries.items() if case_id in known}
    standard = Standard(replace(baseline, entries=entries), known_ids=known, commands=commands)
    ids = {new: old for old, new in here.items() if new != old}
    held = [_held(gate, own, ref, cases, standard) for gate in gates]
    return Target(held, [cases[case_id] for case_id in ids], ids)


def with_target_limits(own: Branch, ref: Branch) -> Config:
    """Today's config, but with the target's `repeats` and `max_age` where those ask more."""
    config = own.config
    repeats = max(config.settings.repeats, ref.config.settings.repeats)
    config = replace(config, settings=config.settings.model_copy(update={"repeats": repeats}))
    ours, theirs = own.system_settings, ref.system_settings
    if own.system is not None and ours and ours.replay and theirs and theirs.max_age:
        stricter = ours.model_copy(
            update={"max_age": min(theirs.max_age, ours.max_age or theirs.max_age)}
        )
        section = replace(config.systems[own.system], value=stricter)
        config = replace(config, systems=config.systems | {own.system: section})
    return config


def differences(own: Branch, ref: Branch) -> Iterator[str]:
    """Say what a pull request changes in the cases and in how they are scored."""
    today = {case.id: case for case in own.cases}
    old = [replace(case, own_refusals=own.config.settings.refusals) for case in ref.cases]
    removed = [case.id for case in old if case.id not in today]
    edited = [case.id for case in old if case.id in today and case != today[case.id]]
    for what, ids in (("cases removed", removed), ("cases edited", edited)):
        if ids:
            yield f"{what}: {listed(ids, len(ids))}"
    for name in ("evidence", "refusals", "repeats"):
        before, after = (getattr(side.config.settings, name) for side in (ref, own))
        if before != after:
            yield f"{name}: {before} → {after}"
    for name in ("citation_numbers", "prices", "corpus"):
        if _scoring(own, name) != _scoring(ref, name):
            yield f"`{name}` is changed"
    for name in ref.config.raw.get("metrics", {}):
        if _own_metric(own, name) != _own_metric(ref, name):
            yield f"the metric {name} is changed or removed"
    if ref.judge_section and (change := _judge_change(own, ref)):
        what = "address is" if change == "address" else "model or settings are"
        yield f"the judge's {what} changed"
    if _replays_instead(own, ref):
        yield "the system is replaced by recorded traces"
    ours, theirs = own.system_settings, ref.system_settings
    if ours and theirs and theirs.max_age and ours.max_age != theirs.max_age:
        yield f"max_age: {theirs.max_age} → {ours.max_age or 'none'}"


def _held(gate: Gate, own: Branch, ref: Branch, cases: dict[str, Case], standard: Standard) -> Gate:
    if gate.rules.judge:  # the pull request may call the same judge by another name
        gate = replace(gate, rules=gate.rules.model_copy(update={"judge": own.judge}))
    if not (ref.cases_in_git or gate.on_labels):
        # Without the old cases, only the baseline can show that one was edited or removed.
        gate = replace(gate, rules=gate.rules.model_copy(update={"max_unpaired": 0}))
    is_function = "python" in (_definition(ref, gate) or ())
    obstacle = ""
    if is_function and _definition(own, gate) != _definition(ref, gate):
        obstacle = f"the function of {gate.metric.name} is changed or removed in today's config"
    elif is_function:  # today's code, wherever the config has moved
        gate = replace(gate, metric=own.config.metric(gate.metric.name))
    elif gate.metric.judged and own.judge is None:
        obstacle = "it needs a judge, and today's config has none"
    elif gate.on_labels and not own.config.settings.labels:
        obstacle = "it needs `labels`, and today's config has none"
    elif gate.on_labels:
        return gate
    if _replays_instead(own, ref):
        obstacle = "it measured a running system, which today's config replaces by recorded traces"
    return TargetGate(
        gate.metric,
        gate.rules,
        gate.place,
        as_written=gate,
        cases=cases,
        standard=standard,
        obstacle=obstacle,
        judge_change=_judge_change(own, ref),
        scores_every_case=not is_function,
    )


def _judge_change(own: Branch, ref: Branch) -> JudgeChange:
    ours, theirs = own.judge_section or {}, ref.judge_section or {}
    if _how_it_scores(ours) != _how_it_scores(theirs):
        return "settings"
    return "address" if ours.get("url") != theirs.get("url") else ""


def _how_it_scores(section: dict[str, Any]) -> dict[str, Any]:
    """A judge's settings, less those that say how to reach it or that only repeat a default."""
    section = section | {"kind": judge_kind(section)}
    kind = JUDGE_CONFIGS.get(section["kind"])
    defaults = {name: each.default for name, each in kind.model_fields.items()} if kind else {}
    settings = {key: value for key, value in section.items() if key not in _ADDRESS}
    if isinstance(embeddings := settings.get("embeddings"), dict):
        settings["embeddings"] = embeddings.get("model") or {}
    return {key: v for key, v in settings.items() if v not in ({}, defaults.get(key, {}))}


def _scoring(branch: Branch, name: str) -> object:
    # The corpus bears on a score only where it says what a user may not be told.
    if name == "corpus" and not any(case.user_rights for case in branch.cases):
        return None
    return getattr(branch.config.settings, name)


def _definition(branch: Branch, gate: Gate) -> Any:
    """The entry in `metrics:` for the gate's metric. A built-in one has none."""
    return _own_metric(branch, gate.metric.name)


def _own_metric(branch: Branch, name: str) -> Any:
    entry = branch.config.raw.get("metrics", {}).get(name)
    return entry and {key: v for key, v in entry.items() if key not in ("timeout", "concurrency")}


def _replays_instead(own: Branch, ref: Branch) -> bool:
    return own.is_replayed and not ref.is_replayed
