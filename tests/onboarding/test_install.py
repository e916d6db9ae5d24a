"""A team's first ten minutes, from each kind of installation, in empty environments."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from openpyxl import Workbook
from support.judge_server import JudgeServer
from support.rag_service import RagService
from support.workflows import ROOT, run_script, run_step, step_named

pytestmark = pytest.mark.install

HANDBOOK = {
    "年假": "正式员工每年有十五天带薪年假。",
    "报销": "报销单须在三十天内提交。",
    "病假": "连续三天以上的病假需要医院证明。",
    "出差": "出差住宿每晚上限为五百元。",
}
SHEET = [
    ["员工手册测试集"],
    [],
    ["编号", "问题", "标准答案", "证据ID", "是否拒答", "标签"],
    [1, "年假有几天？", "十五天", "年假", "否", "P0"],
    [2, "报销多久内要交？", "三十天", "报销", "否"],
    [3, "什么时候请病假要证明？", "三天以上", "病假", "否"],
    [4, "出差住酒店最多多少钱？", "五百元", "出差", "否"],
    [5, "公司有健身房吗？", None, None, "是"],
]
_NOT_INHERITED = ("PYTHON", "PYTEST_", "GITHUB_", "CI", "VIRTUAL_ENV", "PIP_CONSTRAINT")


class Machine:
    """An empty environment, and an empty folder to work in."""

    def __init__(self, folder):
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        self.folder = folder / "项目"
        self.folder.mkdir()
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
        self.environment["PATH"] = f"{folder / 'venv' / 'bin'}{os.pathsep}{os.environ['PATH']}"
        # pip reads this as "don't compile", which is most of an installation's time.
        self.environment["PIP_COMPILE"] = "0"

    def run(self, command, status=0):
        done = run_script(command, self.folder, self.environment)
        assert done.status == status, f"{command}\n{done.output}"
        return done.output

    def run_the_demo(self):
        self.run("mkdir demo && cd demo && rageval init --demo")
        self.run("cd demo && pytest --rag-gate thresholds.yaml --rag-no-judge")


@pytest.fixture
def machine(tmp_path):
    yield Machine(tmp_path)
    shutil.rmtree(tmp_path / "venv")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a git repository of its own, so that uncommitted changes are tested."""
    folder = tmp_path_factory.mktemp("repository")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = "-c user.name=test -c user.email=test@example.invalid"
    done = run_script(f"git init && git add . && git {identity} commit -m All", folder, None)
    assert done.status == 0, done.output
    return folder


def from_init_to_red_and_green(machine):
    def answer(request):
        found = [topic for topic in index if topic in request.body["query"]]
        return {
            "answer": index[found[0]] if found else "抱歉，我无法回答这个问题。",
            "sources": [{"id": f"{topic}#0", "text": index[topic]} for topic in found],
        }

    book, index = Workbook(), dict(HANDBOOK)
    for row in SHEET:
        book.active.append(row)
    book.save(machine.folder / "测试 用例.xlsx")
    gate = "pytest --rag-gate thresholds.yaml"
    with RagService(answer) as service:
        output = machine.run(f"rageval init --cases '测试 用例.xlsx' --http {service.url}/ask")
        assert "there is no baseline" in machine.run(gate, 75)
        commands = re.findall(r"^  ((?:rageval|pytest) .*?) +#", output, re.M)
        assert commands[-1] == gate
        for command in commands:
            machine.run(command)
        del index["年假"]
        red = machine.run(gate, 1)
        assert re.search(r"recall@5 +failed +1\.000 +0\.750", red)
        assert "年假有几天？" in red
        index.update(HANDBOOK)
        assert re.search(r"hit@5\[P0\] +passed", machine.run(gate))

    installed = machine.run("python -m pip list --format=freeze").lower()
    assert "pytest-rageval==" in installed.replace("_", "-")
    assert not re.search("^(torch|ragas|sentence.transformers)==", installed, re.M)
    return step_named(machine.folder / ".github/workflows/rag-gate.yml", "Install pytest-rageval")


def test_from_a_wheel(machine, repository, tmp_path):
    # By way of the sdist, so that this has to be complete as well.
    subprocess.run([sys.executable, "-m", "build", "-o", tmp_path, repository], check=True)
    [wheel] = tmp_path.glob("*.whl")
    machine.run(f"pip install {shlex.quote(str(wheel))}")
    assert from_init_to_red_and_green(machine)["env"]["RAGEVAL_SOURCE"] == ""
    machine.run_the_demo()
    assert "[local]" in machine.run("cd demo && rageval doctor", 1)


def test_from_a_git_url(machine, repository):
    machine.run(f"pip install git+{repository.as_uri()}")
    install = from_init_to_red_and_green(machine)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=repository, text=True)
    assert install["env"]["RAGEVAL_SOURCE"].endswith(f"/{repository.name}@{commit.strip()}")
    machine.run("pip uninstall --yes pytest-rageval")
    done = run_step(install, machine.folder, machine.environment)
    assert done.status == 0, done.output
    machine.run_the_demo()


def test_the_demo_from_an_editable_install_is_the_checkouts(machine, repository, tmp_path):
    checkout = Path(shutil.copytree(repository, tmp_path / "checkout"))
    machine.run(f"pip install --editable {shlex.quote(str(checkout))}")
    (checkout / "ground_truth" / "added.txt").write_text("Since the installation.")
    machine.run_the_demo()
    assert (machine.folder / "demo" / "ground_truth" / "added.txt").exists()


def test_the_ragas_extra_judges_on_a_fresh_install_by_the_action(machine, repository):
    step = step_named(ROOT / "action.yml", "Install pytest-rageval")
    runner = {"GITHUB_ACTION_PATH": str(repository), "EXTRAS": "ragas"}
    done = run_step(step, machine.folder, machine.environment, **runner)
    assert done.status == 0, done.output
    machine.run("python -c 'import ragas.metrics.collections'")
    with JudgeServer() as server:
        machine.environment["JUDGE_URL"] = server.url
        machine.run("rageval init --judge vllm --judge-model judge")
        output = machine.run("pytest --rag-gate thresholds.yaml --rag-update-baseline")
    assert re.search(r"faithfulness +passed +1\.000", output)
