"""Writing the reports that were asked for."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from pytest_rageval.config.load import load_config
from pytest_rageval.errors import InputError, usage_error
from pytest_rageval.files.atomic import write_atomically
from pytest_rageval.files.memory import collector_paused
from pytest_rageval.files.paths import is_among, shown
from pytest_rageval.gate.result import Outcome
from pytest_rageval.model import Place

# Each is a module of this package with `render(outcomes) -> str | bytes`, imported on use.
FORMATS = {
    "json": "json_report",
    "markdown": "markdown",
    "html": "html",
    "csv": "csv_report",
}
_NEVER_A_REPORT = (".py", ".yaml", ".yml", ".jsonl", ".xlsx")
_JSON_REPORT_OPENING = b'{"version":1,"status":'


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


def clear_reports(paths: Mapping[str, Path], configs: Sequence[Path]) -> None:
    """Delete the last run's reports, so that a run which ends early leaves none to be misread.

    Refuses a path that is one of the project's own files, as in `--rag-csv cases.csv`.
    """
    existing = {name: path for name, path in paths.items() if path.is_file()}
    known = [_inputs(config) for config in configs] if existing else []
    inputs = [*configs, *(path for paths in known for path in paths or ())]
    for name, path in existing.items():
        if path.suffix in _NEVER_A_REPORT or is_among(path, inputs):
            message = f"the {name} report would overwrite this file"
            raise usage_error(message, f"Name another, such as report.{name}.", Place(shown(path)))
    for path in existing.values():
        with suppress(OSError):
            # A config that can't be read may name any file, so only what is surely ours goes.
            if None not in known or path.read_bytes().startswith(_JSON_REPORT_OPENING):
                path.resolve().unlink()


def _inputs(path: Path) -> list[Path] | None:
    try:
        config = load_config(path)
    except InputError:
        return None
    settings = config.settings
    return [
        settings.baseline,
        *config.cases,
        *config.replays,
        *config.corpus,
        *(settings.labels or ()),
    ]
