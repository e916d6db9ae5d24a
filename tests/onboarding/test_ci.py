"""The scripts of the Action, the workflows and the recipes, run on real git repositories."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml
from support import scenario
from support.workflows import (
    ROOT,
    documented,
    lint,
    run_script,
    run_step,
    step_named,
    steps_of,
    this_environment,
)

ACTION = ROOT / "action.yml"
WORKFLOWS = sorted((ROOT / ".github" / "workflows").glob("*.yml"))
RECIPES = [".github/workflows/rag.yml", ".github/workflows/rag-shards.yml"]
# A valid branch name, which a shell would expand if it were ever taken for code.
TARGET_BRANCH = "release/$HOME&1"


@pytest.fixture
def pull_request(project):
    """A branch that loses evidence, and has rewritten the baseline to approve of that."""
    project.git("init", f"--initial-branch={TARGET_BRANCH}")
    gates = {"metric": "recall@5", "max_drop": 0.05}, {"metric": "answer_match"}
    scenario.build(project, *gates, system={"replay": "${TRACES:-traces.jsonl}"})
    assert project.cli("init").status == 0
    project.git("add", ".")
    project.git("commit", "-m", "Add the gate")
    project.git("switch", "-c", "change")
    project.traces(scenario.traces(10, missed=range(3)))
    scenario.accept(project)
    project.git("commit", "-am", "Lose evidence")

    def check_out(*options):
        project.git("clone", *options, project.path.as_uri(), "checkout")
        return project.path / "checkout"

    return check_out


def test_the_action_holds_a_pull_request_to_the_target_until_it_is_labelled(pull_request, tmp_path):
    checkout, outputs = pull_request("--depth=1"), tmp_path / "outputs"
    runner = {
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_OUTPUT": str(outputs),
        "TARGET_BRANCH": TARGET_BRANCH,
    }
    assert run_step(step_named(ACTION, "Fetch the target branch"), checkout, **runner).status == 0
    run_step(step_named(ACTION, "Locate the cache"), checkout, CACHE="./a/../cache", **runner)
    assert outputs.read_text() == f"cache={checkout / 'cache'}\n"

    step = step_named(ACTION, "Run the gate")
    command = yaml.safe_load(ACTION.read_text())["inputs"]["command"]["default"]
    red = run_step(step, checkout, RAG_COMMAND=command, RAG_ACCEPT="false", **runner)
    assert red.status == 1, red.output
    reports = Path(outputs.read_text().rpartition("reports=")[2].strip())
    assert {path.suffix for path in reports.iterdir()} == {".json", ".md", ".html"}
    assert json.loads((reports / "report.json").read_bytes())["gates"][0]["baseline"] == 1
    green = run_step(step, checkout, RAG_COMMAND=f"{command}\n", RAG_ACCEPT="true", **runner)
    assert green.status == 0, green.output
    assert run_step(step, checkout, RAG_COMMAND="true", RAG_ACCEPT="false", **runner).status == 75


def test_the_workflow_from_init(pull_request):
    checkout = pull_request()
    workflow = checkout / ".github/workflows/rag-gate.yml"

    def gate(**event):
        usual = {
            "TARGET_BRANCH": TARGET_BRANCH,
            "RAG_ACCEPT": "false",
            "FROM_FORK": "false",
            "TRACES": "",
        }
        status = run_step(step_named(workflow, "Run the gate"), checkout, **usual | event).status
        return status, json.loads((checkout / ".rageval/reports/report.json").read_bytes())

    assert gate()[0] == 1
    assert gate(TARGET_BRANCH="")[0] == 0
    status, report = gate(RAG_ACCEPT="true", FROM_FORK="true")
    assert (status, report["complete"]) == (0, False)
    unfilled = run_step(step_named(workflow, "Install pytest-rageval"), checkout, RAGEVAL_SOURCE="")
    assert unfilled.status == 1
    assert "fill it in" in unfilled.output


def test_the_gitlab_recipe(pull_request):
    checkout = pull_request("--depth=1")
    script = "\n".join(yaml.safe_load(documented(".gitlab-ci.yml"))["rag-gate"]["script"])
    runner = this_environment() | {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": TARGET_BRANCH}
    for labels, status in (("bug,no-rag-accept", 1), ("bug,rag-accept", 0)):
        done = run_script(script, checkout, runner | {"CI_MERGE_REQUEST_LABELS": labels})
        assert done.status == status, done.output
    assert "recall@5" in (checkout / "junit.xml").read_text()


def test_the_shards_recipe(pull_request, tmp_path):
    checkout, recipe = pull_request(), tmp_path / "recipe.yml"
    recipe.write_text(documented(RECIPES[1]))
    for shard in ("1", "2"):
        done = run_step(step_named(recipe, "Run one shard"), checkout, SHARD=shard, SHARDS="2")
        assert done.status == 0, done.output
    merge = step_named(recipe, "Give the verdict")
    for accept, status in (("false", 1), ("true", 0)):
        done = run_step(merge, checkout, TARGET_BRANCH=TARGET_BRANCH, RAG_ACCEPT=accept)
        assert done.status == status, done.output


@pytest.mark.skipif(not find_spec("pre_commit"), reason="pre-commit is not installed")
@pytest.mark.parametrize("hook_from", ["init", "our repository"])
def test_the_hook_stops_a_commit_that_breaks_the_smoke_subset(project, tmp_path, hook_from):
    project.git("init")
    scenario.build(project, {"metric": "recall@5", "max_drop": 0.05}, count=30)
    if hook_from == "init":
        project.cli("init")
    else:
        shutil.copy(ROOT / ".pre-commit-hooks.yaml", tmp_path)
        for command in (["init"], ["add", "."], ["commit", "-m", "Hooks"], ["tag", "v1"]):
            project.git("-C", str(tmp_path), *command)
        [repo] = yaml.safe_load(documented(".pre-commit-config.yaml"))["repos"]
        repos = [repo | {"repo": str(tmp_path), "rev": "v1"}]
        project.write(".pre-commit-config.yaml", yaml.safe_dump({"repos": repos}))
    store = {"PRE_COMMIT_HOME": str(project.path / ".git" / "store")}
    commit = "git add . && git -c user.name=test -c user.email=test@example.invalid commit -m Step"
    first = run_script(f"pre-commit install && {commit}", project.path, this_environment() | store)
    assert first.status == 0, first.output
    project.traces(scenario.traces(30, missed=range(30)))
    second = run_script(commit, project.path, this_environment() | store)
    assert second.status == 1
    assert "the smoke subset (10 of 30 cases)" in second.output


def test_our_workflows_pass_actionlint():
    lint(*WORKFLOWS)


def test_the_action_and_the_recipes_pass_actionlint(project):
    # actionlint doesn't read a composite action's steps, so they are put in a workflow.
    action = yaml.safe_load(ACTION.read_text())
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
    as_workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    files = [project.write("action.yml", yaml.safe_dump(as_workflow))]
    files += [project.write(name, documented(name)) for name in RECIPES]
    lint(*files, folder=project.path)


@pytest.mark.parametrize("path", [ACTION, *WORKFLOWS], ids=lambda path: path.name)
def test_no_expression_is_pasted_into_a_script(path):
    assert not [step for step in steps_of(path) if "${{" in step.get("run", "")]


def test_no_fork_can_start_the_gpu_job():
    nightly = yaml.safe_load((ROOT / ".github/workflows/nightly.yml").read_text())
    assert nightly[True].keys() == {"schedule", "workflow_dispatch"}  # YAML 1.1 reads `on` as true
    assert all("!github.event.repository.fork" in job["if"] for job in nightly["jobs"].values())
