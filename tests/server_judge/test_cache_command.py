"""`rageval cache`."""

import shutil
import time

import pytest
from support.judged import write_project

DAY = 86400


@pytest.fixture
def filled(project, server):
    write_project(project, server.config(), count=3)
    assert project.gate().status == 0


def test_an_export_feeds_a_machine_that_has_no_judge(project, server, filled):
    assert project.cli("cache", "export", "nightly.jsonl").status == 0
    server.stop()
    shutil.rmtree(project.path / "cache")
    assert project.gate().status == 75

    imported = project.cli("cache", "import", "nightly.jsonl")

    assert "Imported 10 entries" in imported.output
    assert project.gate().report["judge"]["cache_hits"] == 3
    assert "Imported 0 entries" in project.cli("cache", "import", "nightly.jsonl").output
    assert "127.0.0.1" not in (project.path / "nightly.jsonl").read_text()


def test_an_import_brings_the_judges_new_model(project, server, filled):
    shutil.copytree(project.path / "cache", project.path / "laptop")
    server.root = "real/model-b"
    project.gate()
    project.cli("cache", "export", "nightly.jsonl")
    server.stop()
    shutil.rmtree(project.path / "cache")
    (project.path / "laptop").rename(project.path / "cache")

    project.cli("cache", "import", "nightly.jsonl")

    judge = project.gate().report["judge"]
    assert (judge["model"], judge["cache_hits"]) == ("real/model-b", 3)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-20], "nightly.jsonl:11: is damaged"),
        (lambda text: "".join(text.splitlines(True)[:-1]), "holds 9 of its 10 entries"),
        (lambda text: text.replace('"version":1', '"version":2'), "format version 2"),
        (lambda text: "", "is not an exported cache"),
    ],
)
def test_a_damaged_export_imports_nothing(project, filled, damage, message):
    project.cli("cache", "export", "nightly.jsonl")
    project.write("nightly.jsonl", damage((project.path / "nightly.jsonl").read_text()))
    shutil.rmtree(project.path / "cache")

    outcome = project.cli("cache", "import", "nightly.jsonl")

    assert outcome.status == 4 and message in outcome.output
    assert "is empty" in project.cli("cache", "show").output


def test_show_counts_by_model(project, server, filled):
    server.root = "real/[bold]b"
    write_project(project, server.config())
    project.gate()

    rows = [line.split()[:3] for line in project.cli("cache", "show").output.splitlines()]

    assert ["real/model-a", "3", "6"] in rows and ["real/[bold]b", "1", "2"] in rows


def test_prune_keeps_what_a_recent_run_used(project, server, filled, monkeypatch):
    later = time.time() + 40 * DAY
    monkeypatch.setattr(time, "time", lambda: later)
    write_project(project, server.config(), count=1)
    project.gate()

    assert "Removed 0 entries" in project.cli("cache", "prune", "--days", 60).output
    assert "Removed 8 entries" in project.cli("cache", "prune").output

    server.stop()
    assert project.gate().status == 0
    assert "kept 0" in project.cli("cache", "prune", "--days", 0).output
