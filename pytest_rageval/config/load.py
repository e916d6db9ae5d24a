"""Reading thresholds.yaml, with all of its problems at once."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_rageval.config.checking import Checked, Key, Source
from pytest_rageval.config.judges import JUDGE_CONFIGS, judge_kind
from pytest_rageval.config.reference import ReferenceConfig
from pytest_rageval.config.resolving import resolve_gates, resolve_metrics
from pytest_rageval.config.schema import CONFIG_VERSION, Settings
from pytest_rageval.config.systems import SystemConfig
from pytest_rageval.config.users import UserConfig
from pytest_rageval.errors import InputError, Problem, suggest, usage_error
from pytest_rageval.files.paths import shown
from pytest_rageval.files.secrets import remember_env_file
from pytest_rageval.files.yamldata import load_yaml
from pytest_rageval.gate.base import Gate
from pytest_rageval.metrics.base import Metric
from pytest_rageval.metrics.registry import find_metric, nearest_metric
from pytest_rageval.metrics.scoring import DEFAULT_SCORING
from pytest_rageval.model import Place

_CHECKED_APART = ("system", "systems", "judges", "users", "metrics", "gates")
# The name of the system under `system:`.
UNNAMED = ""


@dataclass(frozen=True)
class Config:
    """A checked thresholds.yaml."""

    path: Path
    source: Source
    # The file's content, with variables not yet filled in.
    raw: dict[str, Any]
    settings: Settings
    gates: list[Gate]
    own_metrics: dict[str, Metric | None]
    judges: dict[str, Checked[Any]]
    systems: dict[str, Checked[SystemConfig]]
    users: dict[str, Checked[UserConfig]]
    # The corpora that `load_corpus` has read, by their paths.
    corpora: dict[tuple[Path, ...], Any] = field(default_factory=dict, repr=False)

    @property
    def root(self) -> Path:
        return self.path.parent

    @property
    def cases(self) -> list[Path]:
        return self.settings.cases

    @property
    def cache(self) -> Path:
        return self.settings.cache

    @property
    def judge(self) -> str | None:
        """The default judge: the one named, or else the only one."""
        return self.settings.judge or (next(iter(self.judges)) if len(self.judges) == 1 else None)

    @property
    def system(self) -> str | None:
        """The default system's name; None when it comes from the `rag_system` fixture."""
        named = self.raw.get("system")
        return named if isinstance(named, str) else next(iter(self.systems), None)

    @property
    def case_gates(self) -> list[Gate]:
        """The gates that measure the system on cases, rather than the judge on labels."""
        return [gate for gate in self.gates if not gate.on_labels]

    @property
    def corpus(self) -> list[Path]:
        """The default system's documents, if they are known."""
        return self.corpus_of(None)[0]

    def corpus_of(self, system: str | None) -> tuple[list[Path], ReferenceConfig | None]:
        """A system's documents if they are known, and its settings if we do the chunking."""
        section = self.system_section(system)
        reference = section.value.reference if section and section.value else None
        if reference and not self.settings.corpus:
            return reference.corpus, reference
        return self.settings.corpus or [], None

    @property
    def inputs(self) -> list[Path]:
        """Every file, folder and glob that the config reads, itself included."""
        settings = self.settings
        systems = [section.value for section in self.systems.values() if section.value]
        named = [*settings.cases, *(settings.labels or ()), *(settings.corpus or ())]
        return [self.path, settings.baseline, *named, *(p for s in systems for p in s.inputs)]

    @property
    def replays(self) -> list[Path]:
        """The traces of all the systems. A file of cases that is among them holds responses too."""
        systems = [system.value for system in self.systems.values() if system.value]
        return [path for system in systems for path in system.replay or ()]

    def judge_settings(self, name: str | None = None) -> Any:
        name = name or self.judge
        if name is None:
            fix = "Add `judge: local` for the embedded judge, or name one of `judges`."
            raise InputError(self.source.problem(("judge",), "no judge is chosen", fix))
        if name not in self.judges:
            place = self.source.place(("judges",))
            raise usage_error(f"unknown judge {name!r}", suggest(name, self.judges), place)
        return self.judges[name].use()

    def system_settings(self, name: str | None = None) -> SystemConfig | None:
        """The settings of a system that is about to be asked. Its variables must be set."""
        section = self.system_section(name)
        return section.use() if section else None

    def system_section(self, name: str | None = None) -> Checked[SystemConfig] | None:
        name = self.system if name is None else name
        if name is not None and name not in self.systems:
            fix = suggest(name, filter(None, self.systems))
            raise usage_error(f"unknown system {name!r}", fix, self.source.place(("systems",)))
        return None if name is None else self.systems[name]

    def rights_of(self, user: str) -> dict[str, Any] | None:
        """A user's rights. They are known even where the variable with their token is not set."""
        section = _mapping(self.raw, "users")[user]
        written = {"rights": section.get("rights") if isinstance(section, dict) else None}
        return self.source.check(UserConfig, written, ("users", user)).use().rights

    def metric(self, name: str) -> Metric:
        metric = self.own_metrics.get(name) or find_metric(name, self.settings.scoring)
        if metric is None:
            raise usage_error(f"unknown metric {name!r}", nearest_metric(name, self.own_metrics))
        return metric


def load_config(path: Path, *, partial: bool = False) -> Config:
    """Read a config, or raise one InputError with all that is wrong in it."""
    config, problems = read_config(path, partial=partial)
    if config is None or problems:
        raise InputError(*problems)
    return config


def read_config(path: Path, *, partial: bool = False) -> tuple[Config | None, list[Problem]]:
    """Read the sound part of a config, so that the files it names can be checked as well."""
    if not path.is_file():
        fix = "Run `rageval init` to write one, or name the right file."
        raise usage_error("no such config file", fix, Place(shown(path)))
    raw, lines = load_yaml(path)
    path = path.absolute()
    return check_config(raw, path, Source(path.parent, shown(path), lines), partial=partial)


def check_config(
    raw: Any, path: Path, source: Source, *, partial: bool
) -> tuple[Config | None, list[Problem]]:
    """A `partial` config may lack `cases` and `gates`, which a Python call can give instead."""
    if not isinstance(raw, dict):
        fix = "Start with `cases:`, `system:` and `gates:`, or run `rageval init`."
        raise InputError(source.problem((), "this holds no settings", fix))
    # A key with nothing after it, as when its lines are commented out, is unset.
    raw = {key: value for key, value in raw.items() if value is not None}
    _check_version(raw, source)
    for folder in (source.root, Path()):
        remember_env_file(folder)

    absent = [key for key in ("cases", "gates") if partial and key not in raw]
    settings, problems = _check_top_level(raw | {key: ["-"] for key in absent}, source)
    if settings and absent:
        settings = settings.model_copy(update={key: [] for key in absent})
    judges = _check_judges(raw, settings.judge if settings else raw.get("judge"), source, problems)
    systems = _check_systems(raw, source, problems)
    users = {
        name: source.check(UserConfig, section or {}, ("users", name))
        for name, section in _mapping(raw, "users").items()
    }
    problems += [problem for user in users.values() for problem in user.problems]
    own = resolve_metrics(_mapping(raw, "metrics"), source, problems)
    written = raw["gates"] if isinstance(raw.get("gates"), list) else []
    scoring = settings.scoring if settings else DEFAULT_SCORING
    gates = resolve_gates(written, own, scoring, judges, source, problems)
    if settings and settings.judge and settings.judge not in judges:
        message = f"unknown judge {settings.judge!r}"
        problems.append(source.problem(("judge",), message, suggest(settings.judge, judges)))
    problems.sort(key=lambda problem: problem.place.line)
    if settings is None:
        return None, problems
    return Config(path, source, raw, settings, gates, own, judges, systems, users), problems


def _check_version(raw: dict[str, Any], source: Source) -> None:
    version = str(raw.get("version", CONFIG_VERSION)).removesuffix(".0")
    if version.isdecimal() and int(version) > CONFIG_VERSION:
        message = f"this is format version {version}, newer than this pytest-rageval can read"
        raise InputError(source.problem(("version",), message, "Upgrade pytest-rageval."))
    if version == str(CONFIG_VERSION):
        raw["version"] = CONFIG_VERSION


def _check_top_level(raw: dict[str, Any], source: Source) -> tuple[Settings | None, list[Problem]]:
    shapes = {
        key: _shape_of(value) if key in _CHECKED_APART else value for key, value in raw.items()
    }
    checked = source.check(Settings, shapes, ())
    problems = checked.problems + checked.unset
    if checked.value is None:
        known = {key: value for key, value in shapes.items() if key in Settings.model_fields}
        checked = source.check(Settings, known, ())
    return checked.value, problems


def _shape_of(section: Any) -> Any:
    if isinstance(section, dict):
        return dict.fromkeys(section)
    return [None] * len(section) if isinstance(section, list) else section


def _mapping(raw: dict[str, Any], key: str) -> dict[str, Any]:
    section = raw.get(key)
    return {str(k): v for k, v in section.items()} if isinstance(section, dict) else {}


def _check_judges(
    raw: dict[str, Any], default: Any, source: Source, problems: list[Problem]
) -> dict[str, Checked[Any]]:
    sections = _mapping(raw, "judges")
    if default == "local":
        sections.setdefault("local", {"kind": "local"})
    judges = {
        name: check_judge_section(each, source, ("judges", name)) for name, each in sections.items()
    }
    problems += [problem for judge in judges.values() for problem in judge.problems]
    return judges


def check_judge_section(section: Any, source: Source, key: Key) -> Checked[Any]:
    kind = judge_kind(section) if isinstance(section, dict) else ""
    if kind in JUDGE_CONFIGS:
        return source.check(JUDGE_CONFIGS[kind], section, key)
    message = f"unknown kind {kind!r}" if kind else "missing"
    return Checked(
        None, [source.problem((*key, "kind"), message, suggest(kind, JUDGE_CONFIGS))], []
    )


def _check_systems(
    raw: dict[str, Any], source: Source, problems: list[Problem]
) -> dict[str, Checked[SystemConfig]]:
    systems = {}
    default = raw.get("system")
    if default is not None and not isinstance(default, str):
        systems[UNNAMED] = source.check(SystemConfig, default, ("system",))
    for name, section in _mapping(raw, "systems").items():
        systems[name] = source.check(SystemConfig, section, ("systems", name))
    if isinstance(default, str) and default not in systems:
        fix = suggest(default, systems) if systems else f"Write `system: {{python: {default}}}`."
        systems[default] = Checked(
            None, [source.problem(("system",), f"{default!r} is not among `systems`", fix)], []
        )
    for system in systems.values():
        problems += system.problems
    return systems
