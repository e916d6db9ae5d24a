"""Making a project from the arguments of a Python call, and a config for what they leave out."""

import os
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from pytest_rageval.config.checking import Source
from pytest_rageval.config.judges import judge_kind
from pytest_rageval.config.load import Config, check_config, check_judge_section, load_config
from pytest_rageval.config.resolving import resolve_gates
from pytest_rageval.config.schema import DEFAULT_NAME, Settings
from pytest_rageval.config.systems import SystemConfig
from pytest_rageval.datasets.case_settings import apply_config
from pytest_rageval.datasets.load import CaseSet, cases_from_values
from pytest_rageval.engine.project import Options, Project, project_of
from pytest_rageval.errors import InputError, NoResponse, Problem, suggest
from pytest_rageval.files.paths import is_among, missing
from pytest_rageval.files.secrets import hide_in_error
from pytest_rageval.files.yamldata import load_yaml
from pytest_rageval.gate.baseline import Baseline
from pytest_rageval.metrics.agreement import JUDGE_AGREEMENT
from pytest_rageval.metrics.base import Metric
from pytest_rageval.model import Case, Place, Response
from pytest_rageval.systems.base import System
from pytest_rageval.systems.coerce import parse_response, response_fields
from pytest_rageval.systems.python import python_system
from pytest_rageval.text.normalize import printable

CaseLike = Case | Mapping[str, Any] | str
JudgeLike = str | Mapping[str, Any] | None
PathLike = str | os.PathLike[str]

# The name under which a system that was given as a mapping joins the config's own.
_GIVEN = "(given)"
_FILE = re.compile(r"\S+\.(jsonl?|ndjson|[ct]sv|xlsx|parquet|ya?ml)")
_GIVE_A_SYSTEM = "Give a function of the query."


class Arguments:
    """A config, to which each `use_` method applies one argument. They raise InputError."""

    def __init__(
        self, caller: Place, config: PathLike | None, judge: JudgeLike, gated: Project | None
    ) -> None:
        """`gated` is the project of the `pytest --rag-gate` run that the call is made in."""
        self.caller = caller
        self.system: System | None = None
        self.gave_passages = False
        self._names_config = config is not None
        # These two are None while they are the config's own.
        self._cases: CaseSet | None = None
        self._baseline: Baseline | None = None
        self._may_update = True
        given = gated.options if gated else Options()
        self.options = Options(no_judge=given.no_judge, retrieval_only=given.retrieval_only)
        if gated and (config is None or Path(config).resolve() == gated.config.path.resolve()):
            self.config, judge = gated.config, judge or given.judge
            self.options = replace(self.options, system=given.system)
        elif config is not None:
            self.config = load_config(Path(config), partial=True)
        else:
            self.config = _nearest_config(caller)
        self._use_judge(judge)

    def use_cases(self, cases: Iterable[CaseLike | PathLike] | PathLike) -> None:
        rows = _rows(cases)
        if not (isinstance(cases, str) or (rows and all(map(_is_path, rows)))):
            self._cases = cases_from_values(rows)
            self._leave_the_configs_cases()
            return
        paths = [Path(row).absolute() for row in rows]
        if [path.resolve() for path in paths] == [path.resolve() for path in self.config.cases]:
            return
        if not (self._names_config or all(is_among(path, self.config.cases) for path in paths)):
            self._set(columns={}, rows={}, encoding={})
        self._set(cases=paths)
        self._leave_the_configs_cases()

    def use_one_case(self, case: object, response: object) -> tuple[Case, Response]:
        """Read a case and its response. The case is scored even if it is a draft."""
        case, response = (_rows(x)[0] if hasattr(x, "notna") else x for x in (case, response))
        # In a row that is given as both, `answer` and `contexts` are not also what was expected.
        is_both = (
            isinstance(case, Mapping)
            and isinstance(response, Mapping)
            and repr(case) == repr(response)
        )
        try:
            self._cases = cases_from_values([case], "case", role="both" if is_both else "cases")
        except InputError as error:
            raise InputError(*(replace(p, place=self.caller) for p in error.problems)) from None
        self._leave_the_configs_cases()
        checked, *later_turns = self._cases.cases
        if later_turns:
            fix = "Give one turn with its `history`, or play the conversation with `evaluate`."
            raise self.error("case", "has several `turns`, and there is one response", fix)
        checked.review = "accepted"
        apply_config([checked], self.config)
        if not (isinstance(case, Case) and case.place.file):
            checked.place = self.caller
        self.warn(str(replace(problem, place=Place())) for problem in self._cases.warnings)
        try:
            fields = response_fields(response, query=checked.query)
            given = parse_response(fields, checked)
            named = not fields.keys().isdisjoint({"contexts", "context_ids"})
            self.gave_passages = named or given.steps is not None
            return checked, given
        except NoResponse as error:
            raise self.error("response", hide_in_error(str(error)), "") from None

    def use_system(self, system: object) -> None:
        if isinstance(system, str):
            self.options = replace(self.options, system=system)
            return
        if isinstance(system, Mapping):
            section = dict(system)
            checked = self._source(system=section).check(SystemConfig, section, ("system",))
            checked.use()
            self.config = replace(self.config, systems=self.config.systems | {_GIVEN: checked})
            self.options = replace(self.options, system=_GIVEN)
        elif callable(system):
            self.system = python_system(system)
        else:
            raise self.error("system", "is not a function, a name or a mapping", _GIVE_A_SYSTEM)
        self._set(keep_runs=0)

    def use_gates(self, gates: Iterable[object]) -> None:
        """Each gate is a metric's name, or a mapping as in `gates:`."""
        listed = [gates] if isinstance(gates, str | Mapping) else list(gates)
        written = [dict(gate) if isinstance(gate, Mapping) else {"metric": gate} for gate in listed]
        config, problems, source = self.config, list[Problem](), self._source(gates=written)
        own, scoring = config.own_metrics, config.settings.scoring
        resolved = resolve_gates(written, own, scoring, config.judges, source, problems)
        if problems:
            raise InputError(*problems)
        self.config = replace(config, gates=resolved, raw=config.raw | {"gates": written})
        self._set(keep_runs=0)
        self.options = replace(self.options, held_to_target=False)
        # An update would prune the scores of the config's own gates from its baseline.
        self._may_update = False

    def use_baseline(self, baseline: PathLike | Baseline, *, must_exist: bool) -> None:
        if isinstance(baseline, Baseline):
            self._baseline, self._may_update = baseline, False
        elif isinstance(baseline, str) and baseline.startswith("git:"):
            self.options = replace(self.options, baseline=baseline)
        else:
            path = Path(baseline).absolute()
            if must_exist and not path.exists():
                raise InputError(replace(missing(path), fix="Record it with update_baseline=True."))
            # An update with other cases or gates would prune the config's own from its baseline.
            is_the_configs = path.resolve() == self.config.settings.baseline.resolve()
            self._may_update |= not (is_the_configs and self.config.path.exists())
            self._baseline = None
            self._set(baseline=path)

    def project(self, *, update: bool = False) -> Project:
        config = self.config
        if not (self._cases or config.cases):
            raise self.error("cases", "missing", "Give a list of cases, or a path.")
        if not (self.system or self.options.system or config.system is not None):
            raise self.error("system", "missing", _GIVE_A_SYSTEM)
        if not config.gates:
            raise self._nothing_to_measure("gates")
        if update and not self._may_update:
            fix = "Give `baseline` a path, other than that of the config's own baseline."
            raise self.error("update_baseline", "there is no file to write", fix)
        options = replace(self.options, update=update)
        project = project_of(config, options, cases=self._cases, baseline=self._baseline)
        how = f"evaluate(..., {'' if self._may_update else 'baseline=PATH, '}update_baseline=True)"
        commands = project.standard.commands._replace(update=how)
        return replace(project, standard=replace(project.standard, commands=commands))

    def metrics(self, names: Iterable[str], argument: str) -> dict[str, Metric]:
        """Each metric by the name that the caller wrote."""
        listed = [names] if isinstance(names, str) else list(names)
        try:
            metrics = {name: self.config.metric(str(name)) for name in listed}
        except InputError as error:
            raise self.error(argument, error.problems[0].message, error.problems[0].fix) from None
        if JUDGE_AGREEMENT in metrics.values():
            message = f"{JUDGE_AGREEMENT.name} measures the judge, not a response"
            raise self.error(argument, message, "Use it in a gate.")
        if not metrics:
            raise self._nothing_to_measure(argument)
        return metrics

    def error(self, argument: str, message: str, fix: str) -> InputError:
        return InputError(Problem(self.caller, argument, message, fix))

    def warn(self, messages: Iterable[str]) -> None:
        for message in messages:
            warnings.warn_explicit(printable(message), UserWarning, *self.caller)

    def _use_judge(self, judge: JudgeLike) -> None:
        judges = self.config.judges
        if judge is None and judges:
            return
        if judge in (None, "local") and "local" not in judges:
            judge = {"kind": "local"}
        if isinstance(judge, Mapping):
            checked = check_judge_section(dict(judge), self._source(judge=dict(judge)), ("judge",))
            if checked.problems:
                raise InputError(*checked.problems)
            judge = judge_kind(judge)
            self.config = replace(self.config, judges=judges | {judge: checked})
        elif not isinstance(judge, str) or judge not in judges:
            raise self.error(
                "judge", f"unknown judge {judge!r}", suggest(str(judge), {"local", *judges})
            )
        self.options = replace(self.options, judge=judge)

    def _leave_the_configs_cases(self) -> None:
        """The baseline and the kept runs are about the config's own cases."""
        self._baseline, self._may_update = Baseline(), False
        self._set(keep_runs=0)
        self.options = replace(self.options, held_to_target=False, other_cases=True)

    def _set(self, **settings: Any) -> None:
        self.config = replace(
            self.config, settings=self.config.settings.model_copy(update=settings)
        )

    def _source(self, **arguments: Any) -> Source:
        return Source.at(self.caller, arguments, Path.cwd())

    def _nothing_to_measure(self, argument: str) -> InputError:
        fix = 'Name a metric, such as "mrr@5".'
        return self.error(argument, "is empty, so nothing would be measured", fix)


def _nearest_config(caller: Place) -> Config:
    """Read our thresholds.yaml in the current folder or above it, or make a config of defaults."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (path := folder / DEFAULT_NAME).is_file() and _is_ours(path):
            return load_config(path, partial=True)
        if (folder / ".git").exists():
            break
    config, _ = check_config({}, here / DEFAULT_NAME, Source.at(caller, {}, here), partial=True)
    assert config is not None
    return config


def _is_ours(path: Path) -> bool:
    """Other programs have files of this name too."""
    keys = load_yaml(path)[0]
    return isinstance(keys, dict) and not keys.keys().isdisjoint(
        Settings.model_fields.keys() - {"version"}
    )


def _rows(cases: Any) -> list[Any]:
    """List the cases in a table, a mapping of columns or another collection, or the only one."""
    if hasattr(cases, "notna"):  # a pandas frame, or one row of it
        cases = cases.astype(object).where(cases.notna(), None)
        cases = cases.to_dict("records") if hasattr(cases, "columns") else cases.to_dict()
    if isinstance(cases, Mapping) and cases and all(isinstance(c, list) for c in cases.values()):
        return [dict(zip(cases, row, strict=True)) for row in zip_longest(*cases.values())]
    is_one = isinstance(cases, Mapping | str | os.PathLike) or not isinstance(cases, Iterable)
    return [cases] if is_one else list(cases)


def _is_path(item: object) -> bool:
    """In a list, a string is a query unless it names a file of cases."""
    return isinstance(item, os.PathLike) or (isinstance(item, str) and bool(_FILE.fullmatch(item)))
