"""Build the system under test from a `system:` section."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pytest_rageval.config.checking import Key
from pytest_rageval.config.load import Config
from pytest_rageval.config.reference import ReferenceConfig
from pytest_rageval.config.systems import SystemConfig
from pytest_rageval.files.importing import import_callable
from pytest_rageval.files.memory import collector_paused
from pytest_rageval.files.secrets import secrets_hidden
from pytest_rageval.model import Case
from pytest_rageval.progress import Progress
from pytest_rageval.systems.base import System
from pytest_rageval.systems.python import python_system


@secrets_hidden()
def open_system(
    config: Config,
    cases: list[Case],
    progress: Progress,
    name: str | None = None,
    settings: SystemConfig | None = None,
) -> System | None:
    """Open the named or default system, or one with other `settings`. None if there is none."""
    name = config.system if name is None else name
    settings = settings or config.system_settings(name)
    if settings is None:
        return None
    # Each adapter is imported only for its own kind, since httpx and numpy are slow to load.
    if settings.replay is not None:
        from pytest_rageval.systems.replay import replay_system

        system = replay_system(config, settings, cases)
    elif settings.http:
        from pytest_rageval.systems.http import http_system

        system = http_system(settings, config.users)
    elif settings.reference:
        system = _reference(config, settings.reference, progress)
    else:
        system = _python(config, settings, ("systems", name) if name else ("system",))
    concurrency = settings.concurrency or system.concurrency
    return replace(system, timeout=settings.timeout, concurrency=concurrency)


def _python(config: Config, settings: SystemConfig, key: Key) -> System:
    def load(field: str) -> Callable[..., Any]:
        place = config.source.place((*key, field))
        return import_callable(getattr(settings, field), config.root, place, f"system.{field}")

    return python_system(load("python"), load("retrieve") if settings.retrieve else None)


def _reference(config: Config, settings: ReferenceConfig, progress: Progress) -> System:
    with collector_paused():
        from pytest_rageval.datasets.corpus import load_corpus
        from pytest_rageval.systems.reference.pipeline import Pipeline

    pipeline = Pipeline(settings, config.cache, progress, load_corpus(config, settings.corpus))
    system = python_system(pipeline.ask, pipeline.retrieve)
    return replace(system, warnings=pipeline.warnings)
