"""Writing the reports that were asked for."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from pytest_rageval.files.atomic import write_atomically
from pytest_rageval.files.memory import collector_paused
from pytest_rageval.gate.result import Outcome

# Each is a module of this package with `render(outcomes) -> str | bytes`, imported on use.
FORMATS = {
    "json": "json_report",
    "markdown": "markdown",
    "html": "html",
    "csv": "csv_report",
}


@collector_paused()
def write_reports(outcomes: list[Outcome], paths: Mapping[str, Path]) -> list[str]:
    """Write each format to its path. Returns what went wrong; one failure stops no other."""
    failures = []
    for name, path in paths.items():
        content = import_module(f"{__package__}.{FORMATS[name]}").render(outcomes)
        try:
            write_atomically(path, content)
        except OSError as error:
            failures.append(f"the {name} report could not be written to {path}: {error}")
    return failures
