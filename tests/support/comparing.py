"""Projects of several replayed systems, and `rageval compare` with its JSON read."""

import json

from support.scenario import cases

RECALL = {"metric": "recall@5"}


def variants(project, recorded, *gates, count=40, tags=None, rows=None, **settings):
    """`recorded` maps each system's name to its traces."""
    project.cases(rows or cases(count, tags))
    for index, traces in enumerate(recorded.values()):
        project.jsonl(f"traces-{index}.jsonl", traces)
    systems = {name: {"replay": f"traces-{index}.jsonl"} for index, name in enumerate(recorded)}
    project.config(*(gates or [RECALL]), **{"system": None, "systems": systems, **settings})


def compare(project, *args):
    report = project.path / "compared.json"
    report.unlink(missing_ok=True)
    outcome = project.cli("compare", f"--json={report}", *args)
    outcome.report = json.loads(report.read_bytes()) if report.exists() else None
    return outcome


def values(outcome, metric="recall@5"):
    return {name: row["value"] for name, row in outcome.report["metrics"][metric].items()}


def difference(outcome, variant, metric="recall@5"):
    return outcome.report["metrics"][metric][variant]["difference"]
