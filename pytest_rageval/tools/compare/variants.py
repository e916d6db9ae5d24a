"""Make the variants to compare: each named system, with every combination of `--grid` values."""

import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

from pytest_rageval.config.checking import Key, Source
from pytest_rageval.config.load import UNNAMED, Config
from pytest_rageval.config.systems import SystemConfig
from pytest_rageval.errors import InputError, Problem, suggest, usage_error
from pytest_rageval.files.importing import import_callable
from pytest_rageval.files.secrets import secrets_hidden
from pytest_rageval.files.yamldata import plain_value
from pytest_rageval.model import EXTRAS, Case, Place
from pytest_rageval.progress import Progress
from pytest_rageval.systems.base import System
from pytest_rageval.systems.python import python_system
from pytest_rageval.systems.registry import open_system, with_search_tools

# The system under `system:` goes by this name, unless one of `systems` has it.
DEFAULT = "default"
MOST_VARIANTS = 200
_GRID = Place("--grid")

# Each setting's values, as they were typed.
Grid = dict[str, list[str]]


@dataclass(frozen=True)
class Variant:
    label: str
    # The name of the configured system that it is made from.
    system: str
    settings: SystemConfig
    # For a Python system: the callables with the grid's keyword arguments bound.
    bound: list[Callable[..., Any]] = field(default_factory=list)

    def open(self, config: Config, cases: list[Case], progress: Progress) -> System:
        system = open_system(config, cases, progress, self.system, self.settings)
        assert system is not None
        if not self.bound:
            return system
        tuned = with_search_tools(python_system(*self.bound), self.settings.search_tools)
        return replace(system, ask=tuned.ask, retrieve=tuned.retrieve)


def variants_of(config: Config, names: Sequence[str], grid_options: Sequence[str]) -> list[Variant]:
    """Make the variants, and check all their settings before anything runs."""
    grid = _parse_grid(grid_options)
    systems = _systems(config, names, everything=not grid)
    count = len(systems) * math.prod(map(len, grid.values()))
    if count < 2:
        fix = "Name two or more of the config's `systems`, or give --grid SETTING=A,B."
        raise usage_error("there is nothing to compare with", fix)
    if count > MOST_VARIANTS:
        fix = f"Compare at most {MOST_VARIANTS}: vary fewer settings at once."
        raise usage_error(f"that makes {count:,} variants", fix)
    variants, problems = [], []
    for (label, system), values in product(systems.items(), product(*grid.values())):
        chosen = dict(zip(grid, values, strict=True))
        words = [label] if len(systems) > 1 else []
        words += [f"{name}={text}" for name, text in chosen.items() if len(grid[name]) > 1]
        try:
            variants.append(_variant(config, " ".join(words), system, chosen))
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*dict.fromkeys(problems))
    return variants


def _parse_grid(options: Sequence[str]) -> Grid:
    grid: Grid = {}
    for option in options:
        name, _, listing = map(str.strip, option.partition("="))
        values = [value.strip() for value in listing.split(",")]
        if not all(name.split(".")) or not all(values):
            raise usage_error(f"can't read {option!r}", "Write it like top_k=3,5.", _GRID)
        if name in grid or len(set(values)) < len(values):
            fix = "Give each setting once, and each of its values once."
            raise InputError(Problem(_GRID, name, "is repeated", fix))
        grid[name] = values
    return grid


def _systems(config: Config, names: Sequence[str], *, everything: bool) -> dict[str, str]:
    """Map each system's label to its name. If no system is named, the default comes first."""
    if config.system is None:
        fix = "Add `system:` or `systems:`. The `rag_system` fixture exists only under pytest."
        raise InputError(config.source.problem(("system",), "missing", fix))
    unnamed = "(system)" if DEFAULT in config.systems else DEFAULT
    known = {unnamed if name == UNNAMED else name: name for name in config.systems}
    place = config.source.place(("systems",))
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            *(Problem(place, "", f"unknown system {n!r}", suggest(n, known)) for n in unknown)
        )
    if len(set(names)) < len(names):
        raise usage_error("a system is named twice", "Name each once.")
    if not names:
        names = sorted(known, key=lambda label: known[label] != config.system)
        names = names if everything else names[:1]
    return {label: known[label] for label in names}


def _variant(config: Config, label: str, system: str, chosen: dict[str, str]) -> Variant:
    key: Key = ("systems", system) if system else ("system",)
    settings = config.systems[system].use()
    if not chosen:
        return Variant(label, system, settings)
    raw = deepcopy(config.raw["systems"][system] if system else config.raw["system"])
    keywords = {}
    for name, text in chosen.items():
        if settings.python and name not in SystemConfig.model_fields:
            keywords[name] = plain_value(text)
        else:
            _set(raw, _locate(name, raw, settings), plain_value(text))
    # The section was valid as written, so any problem now is reported as one of --grid.
    source = Source.at(_GRID, raw, config.root)
    settings = source.check(SystemConfig, raw, ()).use()
    bound = _bind(config, key, settings, keywords) if keywords else []
    return Variant(label, system, settings, bound)


def _locate(name: str, raw: dict[str, Any], settings: SystemConfig) -> tuple[str, ...]:
    """Find a setting's whole path in the system's section, given only the end of that path."""
    path, kind = tuple(name.split(".")), settings.kind
    written = [found for found in _paths(raw) if found[-len(path) :] == path]
    inner = getattr(type(getattr(settings, kind)), "model_fields", {})
    if path in written:
        return path
    if (kind, *path) in written:
        return (kind, *path)
    if len(written) > 1:
        fix = f"Write one of: {', '.join('.'.join(found) for found in written)}."
        raise InputError(Problem(_GRID, name, "could mean several settings", fix))
    if written:
        return written[0]
    if path[0] in inner:
        return (kind, *path)
    if path[0] in SystemConfig.model_fields:
        return path
    fix = suggest(name, {*inner, *(found[-1] for found in _paths(raw))})
    if kind == "http":
        fix = f"Say where the request takes it, as in body.{name} or params.{name}."
    raise InputError(Problem(_GRID, name, f"is not a setting of this {kind} system", fix))


def _paths(section: dict[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for name, value in section.items():
        if isinstance(value, dict):
            yield from _paths(value, (*above, name))
        else:
            yield (*above, name)


def _set(section: dict[str, Any], path: tuple[str, ...], value: Any) -> None:
    for name in path[:-1]:
        section = section.setdefault(name, {})
        if not isinstance(section, dict):
            message = f"{name!r} has no settings inside it"
            raise InputError(Problem(_GRID, ".".join(path), message, "Shorten the path."))
    section[path[-1]] = value


@secrets_hidden()
def _bind(
    config: Config, key: Key, settings: SystemConfig, keywords: dict[str, Any]
) -> list[Callable[..., Any]]:
    ask, *retrieve = (
        import_callable(target, config.root, config.source.place((*key, name)), f"system.{name}")
        for name in ("python", "retrieve")
        if (target := getattr(settings, name))
    )
    for name in keywords:
        if name in EXTRAS:
            raise InputError(Problem(_GRID, name, "comes from each case", "Vary another setting."))
        if not _takes(ask, {name: None}):
            fix = f"Give it one, as in (query, {name}=...)."
            raise InputError(Problem(_GRID, name, f"{settings.python} has no such argument", fix))
    # A `retrieve` that can't be given the settings would answer alike for every variant.
    usable = [ask, *(function for function in retrieve if _takes(function, keywords))]
    return [partial(function, **keywords) for function in usable]


def _takes(function: Callable[..., Any], keywords: dict[str, Any]) -> bool:
    try:
        inspect.signature(function).bind_partial("", **keywords)
    except TypeError:
        return False
    except ValueError:  # no signature to read; the call will tell
        return True
    return True
