"""What the plugin costs an unrelated pytest run, and the example's smoke subset.

python benchmarks/startup.py [ROUNDS]

Other installed plugins are left out of every pytest run. They would add the same time to both
sides of each ratio, and so flatter it.
"""

import shutil
import sys
from importlib.metadata import entry_points
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import Command, compare, run_once, verdict

from pytest_rageval.config.local_judge import LocalJudgeConfig

ROOT = Path(__file__).resolve().parents[1]
PYTEST = [sys.executable, "-m", "pytest", "-q"]


def others_off() -> list[str]:
    """Blocks by name, so that pytest still finds our plugin the way it does once installed."""
    return [
        f"-pno:{plugin.name}"
        for plugin in entry_points(group="pytest11")
        if plugin.name != "rageval"
    ]


def main(rounds: int = 41) -> None:
    with TemporaryDirectory() as scratch:
        empty, example = Path(scratch, "empty"), Path(scratch, "example")
        empty.mkdir()
        (empty / "test_empty.py").write_text("def test_empty(): pass\n")
        shutil.copytree(ROOT / "ground_truth", example / "ground_truth")
        shutil.copy(ROOT / "thresholds.yaml", example)

        pytest = [*PYTEST, *others_off()]
        smoke = [*pytest, "--rag-gate", "--rag-smoke", "thresholds.yaml"]
        quick = {
            "one empty test, without the plugin": Command([*pytest, "-pno:rageval"], empty),
            "one empty test, with the plugin": Command(pytest, empty),
            "the smoke subset, cached": Command(smoke, example),
        }
        for command in quick.values():
            run_once(command)
        without, installed, cached = compare(quick, rounds).values()

        judge = LocalJudgeConfig(kind="local")
        load = "import sentence_transformers as s\n" + "\n".join(
            f"s.CrossEncoder({model!r}, local_files_only=True)"
            for model in (judge.model, judge.english_model)
        )
        slow = {
            "import ragas": Command([sys.executable, "-c", "import ragas"], empty),
            "import sentence-transformers and load the models": Command(
                [sys.executable, "-c", load], empty
            ),
            "the smoke subset, cold": Command(
                smoke, example, prepare=lambda: shutil.rmtree(example / ".rageval")
            ),
        }
        ragas, loading, cold = compare(slow, max(1, rounds // 8)).values()
    verdict("unrelated run, times without the plugin", installed.wall / without.wall, 1.03)
    verdict("cached smoke, times one empty test", cached.wall / without.wall, 2.5)
    verdict("cached smoke, times importing ragas", cached.wall / ragas.wall, 1)
    verdict("cold smoke, times loading the models", cold.wall / loading.wall, 2)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
