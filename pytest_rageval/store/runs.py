"""Kept runs: every response and score, so that a run can be read, replayed and rescored later."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_rageval.config.load import Config
from pytest_rageval.config.schema import DEFAULT_NAME
from pytest_rageval.errors import InputError, usage_error
from pytest_rageval.files.decode import read_lines
from pytest_rageval.files.jsondata import fingerprint
from pytest_rageval.files.memory import collector_paused
from pytest_rageval.files.paths import shown
from pytest_rageval.gate.result import SHARD_RULE, Outcome
from pytest_rageval.model import JudgeRecord, Place, Run
from pytest_rageval.store.rows import result_from_row, result_to_row
from pytest_rageval.store.versioned import read_versioned, write_versioned
from pytest_rageval.text.counting import listed

RUN_VERSION = 1
_REPAIR = "Use another run, or run the gate again."
_RUN_FIELDS = ("id", "started_at", "commit", "system", "smoke", "tags", "shard", "judge")


def state_folder(config: Config) -> Path:
    """`.rageval` beside the config, which keeps itself out of git."""
    folder = config.root / ".rageval"
    if not (folder / ".gitignore").exists():
        folder.mkdir(exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
    return folder


def runs_folder(config: Config) -> Path:
    folder = config.root / ".rageval" / "runs"
    return folder if config.path.name == DEFAULT_NAME else folder / config.path.stem


def kept_runs(config: Config) -> list[Path]:
    """Oldest first."""
    return sorted(runs_folder(config).glob("????????T??????*.jsonl"))


def keep_run(outcome: Outcome) -> None:
    """Store the run, and drop the oldest beyond `keep_runs`."""
    config = outcome.config
    if not config.settings.keep_runs:
        return
    state_folder(config)
    path = runs_folder(config) / f"{outcome.run.id}.jsonl"
    rows = map(result_to_row, outcome.run.results)
    write_versioned(path, "run", RUN_VERSION, run_header(outcome), rows)
    for old in kept_runs(config)[: -config.settings.keep_runs]:
        old.unlink(missing_ok=True)


def run_header(outcome: Outcome) -> dict[str, Any]:
    """The run without its results, and enough of its verdict that a trend needs no other line."""
    run = outcome.run
    return {
        **{name: getattr(run, name) for name in _RUN_FIELDS},
        "status": outcome.status,
        "complete": not outcome.incomplete,
        "gates": [
            {
                "id": g.gate.id,
                "metric": g.gate.metric.name,
                "version": g.gate.metric.version,
                "status": g.status,
                "value": g.value,
            }
            for g in outcome.gates
        ],
        "ok": [result.case.id for result in run.results if result.diagnosis == "ok"],
        **(_for_merging(outcome) if run.shard else {}),
    }


def _for_merging(outcome: Outcome) -> dict[str, Any]:
    unmeasured = {
        result.gate.id: [result.status, finding.message]
        for result in outcome.gates
        for finding in result.findings
        if finding.rule != SHARD_RULE
    }
    return {"config": fingerprint(outcome.config.raw), "unmeasured": unmeasured}


@collector_paused()
def run_from(header: dict[str, Any], rows: list[dict[str, Any]] | Iterator[dict[str, Any]]) -> Run:
    run = Run(list(map(result_from_row, rows)), **{name: header[name] for name in _RUN_FIELDS})
    run.judge = JudgeRecord(**header["judge"]) if header["judge"] else None
    run.shard = (run.shard[0], run.shard[1]) if run.shard else None
    return run


def read_run(path: Path) -> Run:
    rows = _rows(path)
    try:
        return run_from(next(rows), rows)
    except (KeyError, TypeError, ValueError, AttributeError, StopIteration):
        raise usage_error("the run is damaged", _REPAIR, Place(shown(path))) from None


def kept_headers(config: Config) -> Iterator[dict[str, Any]]:
    """The first line of each kept run that can be read, newest first."""
    for path in reversed(kept_runs(config)):
        with suppress(InputError, StopIteration):
            header = next(_rows(path))
            if header.keys() >= {*_RUN_FIELDS, "status", "complete", "gates", "ok"}:
                yield header


def find_run(config: Config, name: str) -> Path:
    """A run by its file, its id or the start of it, `last`, or `previous` for the one before."""
    if Path(name).is_file():
        return Path(name)
    kept = kept_runs(config)
    back = {"last": 1, "latest": 1, "previous": 2}.get(name)
    if back and len(kept) >= back:
        return kept[-back]
    matches = [path for path in kept if path.stem.startswith(name) or path.stem.endswith(name)]
    if len(matches) == 1:
        return matches[0]
    names = listed([path.stem for path in reversed(matches or kept)])
    fix = f"Use last, previous, a file or one of: {names}." if kept else "Run pytest --rag-gate."
    raise usage_error(f"{'several kept runs match' if matches else 'no kept run is'} {name!r}", fix)


def _rows(path: Path) -> Iterator[dict[str, Any]]:
    lines = read_versioned(read_lines(path), shown(path), "run", RUN_VERSION, _REPAIR)
    return (row for row, _ in lines)
