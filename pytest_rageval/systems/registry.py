"""Build the system under test from a `system:` section."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from pytest_rageval.config.checking import Key
from pytest_rageval.config.load import Config
from pytest_rageval.config.reference import ReferenceConfig
from pytest_rageval.config.systems import SystemConfig
from pytest_rageval.datasets.tool_results import searching_with
from pytest_rageval.files.importing import import_callable
from pytest_rageval.files.memory import collector_paused
from pytest_rageval.files.secrets import secrets_hidden
from pytest_rageval.model import Case, Response
from pytest_rageval.progress import Progress
from pytest_rageval.systems.base import Ask, System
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

        with searching_with(settings.search_tools):
            system = replay_system(config, settings, cases)
    elif settings.http:
        from pytest_rageval.systems.http import http_system

        system = http_system(settings, config.users)
    elif settings.reference:
        system = _reference(config, settings.reference, progress)
    else:
        system = _python(config, settings, ("systems", name) if name else ("system",))
    concurrency = settings.concurrency or system.concurrency
    system = replace(system, timeout=settings.timeout, concurrency=concurrency)
    return with_search_tools(system, settings.search_tools)


def with_search_tools(system: System, tools: list[str] | None) -> System:
    """Have the system's responses read with these tools, and no others, as its searches."""
    if tools is None or system.recorded:
        return system

    async def awaited(pending: Awaitable[Response]) -> Response:
        with searching_with(tools):
            return await pending

    def told(ask: Ask) -> Ask:
        def asking(case: Case) -> Response | Awaitable[Response]:
            with searching_with(tools):
                response = ask(case)
            return awaited(response) if inspect.isawaitable(response) else response

        return asking

    retrieve = told(system.retrieve) if system.retrieve else None
    return replace(system, ask=told(system.ask), retrieve=retrieve)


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
