"""`rageval init --demo`: copy the example into the current folder."""

from importlib.util import find_spec
from pathlib import Path

from pytest_rageval.config.schema import DEFAULT_NAME
from pytest_rageval.errors import install_command, usage_error
from pytest_rageval.text.counting import listed, plural
from pytest_rageval.tools.init.report import SCHEMA_LINE, InitReport, create

_DATA = "ground_truth"
_LEFT_BY_RUNS = {"__pycache__", ".rageval"}


def copy_demo() -> InitReport:
    source = _example_folder()
    config = SCHEMA_LINE + (source / DEFAULT_NAME).read_text("utf-8")
    data = {
        path.relative_to(source): path.read_bytes()
        for path in sorted((source / _DATA).rglob("*"))
        if path.is_file() and _LEFT_BY_RUNS.isdisjoint(path.relative_to(source).parts)
    }
    # Check first, since part of the example mixed with a team's own cases would break both.
    wanted = {Path(DEFAULT_NAME): config.encode(), **data}
    if taken := [path.as_posix() for path, content in wanted.items() if _differs(path, content)]:
        fix = "Run `rageval init --demo` in an empty folder."
        raise usage_error(f"the example would have to overwrite {listed(taken)}", fix)

    report = InitReport()
    report.write(Path(DEFAULT_NAME), config, "the example's gates")
    copied = sum(create(path, content) for path, content in data.items())
    about = f"{plural(len(data), 'file')}: a handbook, its cases and their baseline"
    report.files.append(("wrote" if copied else "kept", f"{_DATA}/", about))
    report.write_schema()
    gate = f"pytest --rag-gate {DEFAULT_NAME}"
    report.commands.append((f"{gate} --rag-no-judge", "the gates that need no model"))
    if find_spec("sentence_transformers") is None:
        report.commands.append((install_command("local"), "the embedded judge"))
    report.commands.append((gate, "all of them; the judge's model downloads once"))
    report.notes.append(f"To see it fail, set `top_k: 1` in {DEFAULT_NAME}.")
    return report


def _example_folder() -> Path:
    # A wheel carries a copy. An editable install runs from the checkout, which has the original.
    here = Path(__file__).parent
    return here / "example" if (here / "example").is_dir() else here.parents[2]


def _differs(path: Path, content: bytes) -> bool:
    return path.read_bytes() != content if path.is_file() else path.exists() or path.is_symlink()
