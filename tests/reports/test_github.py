import re

import pytest
from support.reported import HOSTILE, RECALL, accept, accept_hostile, case, missed, trace


@pytest.fixture
def on_github(project, monkeypatch):
    """A function that moves the later runs to GitHub Actions, and gives the summary's file."""

    def move(workspace=project.path):
        summary = project.write("summary.md", "An earlier step's text")
        for name in ("CI", "GITHUB_ACTIONS"):
            monkeypatch.setenv(name, "true")
        monkeypatch.setenv("GITHUB_WORKSPACE", str(workspace))
        monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
        return summary

    return move


def commands(output):
    """The lines that the runner would obey: it also takes the old form, anywhere in a line."""
    lines = re.split(r"[\r\n]", output)
    return [line for line in lines if line.lstrip().startswith("::") or "##[" in line]


@pytest.mark.parametrize("args", [[], ["-n2"]])
def test_the_summary_is_appended_and_the_case_annotated(project, on_github, args):
    accept(project)
    project.traces([trace(0), trace(1), missed(2), trace(3)])
    summary = on_github(project.path.parent)
    [command] = commands(project.gate(*args).output)

    file = f"{project.path.name}/cases.jsonl"
    assert command.startswith(f"::error file={file},line=3,title=c2%3A retrieval_miss::recall@2 ")
    assert "%0Aquery: When does office 2 open?%0A" in command
    text = summary.read_text(encoding="utf-8")
    assert text.startswith("An earlier step's text\n## ❌ RAG gate: failed")
    assert text.count("RAG gate") == 1


def test_elsewhere_nothing_is_written_or_printed(project, monkeypatch):
    accept(project)
    project.traces(map(missed, range(4)))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    assert commands(project.gate().output) == []
    assert not (project.path / "summary.md").exists()


def test_a_green_run_has_a_summary_and_no_annotation(project, on_github):
    accept(project, RECALL | {"max_drop": 0.5})
    project.traces([missed(0), *map(trace, range(1, 4))])
    summary = on_github()
    assert commands(project.gate().output) == []
    assert "RAG gate: passed" in summary.read_text(encoding="utf-8")


def test_annotations_stop_at_githubs_limit_and_say_so(project, on_github):
    accept(project, count=13)
    project.traces(map(missed, range(13)))
    on_github()
    *errors, notice = commands(project.gate().output)
    assert [error[:13] for error in errors] == ["::error file="] * 10
    assert "3 more failures got no annotation" in notice


def test_a_gate_that_names_no_case_is_marked_in_the_config(project, on_github):
    project.cases([case(0)])
    project.traces([trace(0)])
    lines = project.config(RECALL).read_text().splitlines()
    on_github()
    [command] = commands(project.gate().output)
    line = lines.index("- metric: recall@2") + 1
    assert command.startswith(f"::error file=thresholds.yaml,line={line},")
    assert "there is no baseline" in command


def test_a_file_outside_the_workspace_is_not_named(project, on_github):
    accept(project, count=1)
    project.traces([missed(0)])
    on_github(project.path / "elsewhere")
    [command] = commands(project.gate().output)
    assert command.startswith("::error title=c0")


def test_a_summary_that_cannot_be_written_is_a_warning(project, on_github, monkeypatch):
    accept(project)
    on_github()
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(project.path))
    outcome = project.gate()
    assert outcome.status == 0
    assert "job summary could not be written" in commands(outcome.output)[0]


def test_users_text_starts_no_command_and_drives_no_terminal(project, on_github):
    case_id = accept_hostile(project)
    project.write("test_own.py", "def test_each(rag_case): pass")
    on_github()
    gate = project.gate("-v").output
    printed = [project.cli("explain", case_id), project.cli("diff", "baseline", "last")]
    assert [outcome.status for outcome in printed] == [0, 0]
    project.traces([{"id": "c0", "error": HOSTILE}, {"id": "c1", "error": HOSTILE}])
    crashed = project.gate().output
    project.cases([case(0, should_refuse=HOSTILE), {HOSTILE: 1}])
    printed += [project.gate(), project.cli("explain", HOSTILE)]

    for output in (gate, crashed, *(outcome.output for outcome in printed)):
        assert "@octocat" in output
        assert "\x1b[2J" not in output
        assert "##[" not in output
        ours = r"::error file=cases\.jsonl,line=\d,title=[^:,]+::"
        assert all(re.match(ours, command) for command in commands(output))
    assert len(commands(gate)) == 1
