"""Reading the target branch's config, cases and baseline. They are data, and none of it is run."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from pytest_rageval.config.checking import Source
from pytest_rageval.config.load import Config, check_config
from pytest_rageval.datasets.case_settings import apply_config
from pytest_rageval.datasets.load import read_cases
from pytest_rageval.datasets.options import ReadOptions
from pytest_rageval.errors import InputError, Problem, usage_error
from pytest_rageval.files.decode import read_lines, read_text
from pytest_rageval.files.paths import expand, missing, shown
from pytest_rageval.files.yamldata import parse_yaml
from pytest_rageval.gate.baseline import Baseline
from pytest_rageval.model import Case, Place
from pytest_rageval.store.baselines import parse_baseline, read_baseline
from pytest_rageval.store.git import Commit

# The target's own systems and judges are never used, so their faults don't matter.
_UNUSED_SECTIONS = ("system", "judges")
# What a BEIR data set reads beside the folder or the file that names it.
_BEIR_FILES = ("queries.jsonl", "qrels/*", "../queries.jsonl", "../../queries.jsonl")


class Other(NamedTuple):
    """What `--rag-baseline` names. Only a git ref has more than the baseline."""

    baseline: Baseline
    # None if the ref had no config for this application, or if there are problems.
    config: Config | None = None
    # Those that gate.
    cases: Sequence[Case] = ()
    problems: Sequence[Problem] = ()
    cases_in_git: bool = True


def read_other_baseline(where: str, config: Config, cases: Sequence[Case] = ()) -> Other:
    """Read a path or `git:REF`. Today's `cases` help to tell which config has moved here."""
    if not where.removeprefix("git:").strip():  # as when a variable in CI is unset
        raise usage_error("the baseline to compare with has no name", "Give a path, or git:REF.")
    if not where.startswith("git:"):
        baseline = read_baseline(Path(where))
        if baseline is None:
            raise InputError(missing(Path(where)))
        return Other(baseline)
    commit = Commit(where.removeprefix("git:"), config.root)
    with TemporaryDirectory(prefix="rageval-") as folder:
        return _Reader(where, commit, Path(folder).resolve()).find(config, cases)


class _Reader:
    """Copies a commit's files to a temporary folder, so that the usual readers can read them."""

    def __init__(self, where: str, commit: Commit, folder: Path) -> None:
        self._where, self._commit, self._folder = where, commit, folder

    def find(self, own: Config, cases: Sequence[Case]) -> Other:
        commit = self._commit
        # As it is written first, since a link in today's tree may lead to another application.
        for path in (own.path, own.root.resolve() / own.path.name):
            if commit.name_of(path) in commit.names:
                return self._application(path, own)
        moved = {
            name: self._application(commit.top / name, own)
            for name in commit.changed()
            if Path(name).suffix in (".yaml", ".yml", path.suffix) and self._has_moved(name, path)
        }
        if not moved:
            return self._application(None, own)
        queries = {case.query for case in cases}

        def likeness(name: str) -> tuple[int, float]:
            shared = queries & {case.query for case in moved[name].cases}
            return len(shared), SequenceMatcher(None, name, commit.name_of(path)).ratio()

        return moved[max(moved, key=likeness)]

    def _has_moved(self, name: str, to: Path) -> bool:
        """Whether the file was a config of ours, and is no longer another application's."""
        today = self._commit.top / name
        stays = _has_gates(today) and today.resolve() != to.resolve()
        return not stays and _has_gates(self._copy(today))

    def _application(self, path: Path | None, own: Config) -> Other:
        config, cases, in_git, problems = None, list[Case](), True, list[Problem]()
        baseline = Baseline(name=self._where)
        # Where it was then comes first, so that moving the file doesn't escape the comparison.
        places = [own.settings.baseline.parent.resolve() / own.settings.baseline.name]
        try:
            if path:
                config = self._config(path)
                places.insert(0, config.settings.baseline)
                cases, in_git = self._cases(config)
        except InputError as error:
            problems += error.problems
        try:
            if copy := next(filter(None, map(self._copy, places)), None):
                baseline = parse_baseline(read_lines(copy), shown(copy))
                baseline.name = self._where
        except InputError as error:
            problems += error.problems
        problems = [replace(problem, place=self._at_ref(problem.place)) for problem in problems]
        return Other(baseline, None if problems else config, cases, problems, in_git)

    def _config(self, path: Path) -> Config:
        name = f"{self._where}:{shown(path)}"
        raw, lines = parse_yaml(read_text(self._copy(path) or path), name)
        config, problems = check_config(raw, path, Source(path.parent, name, lines), partial=True)
        problems = [p for p in problems if not (config and p.field.startswith(_UNUSED_SECTIONS))]
        if config is None or problems:
            raise InputError(*problems)
        return config

    def _cases(self, config: Config) -> tuple[list[Case], bool]:
        """Read the cases, and say whether git holds them all. Today's files stand in if not."""
        sources = []
        for source in config.cases:
            copy = self._copy_matching(source)
            sources += [copy, *self._generated(source)] if copy else [source]
        replays = [self._folder / self._commit.name_of(path) for path in config.replays]
        options = replace(ReadOptions.of(config), cases=sources, replays=replays + config.replays)
        cases = [case for case in read_cases(sources, options).cases if case.review == "accepted"]
        files = {file: self._at_ref(Place(file)).file for file in {c.place.file for c in cases}}
        for case in cases:
            case.place = Place(files[case.place.file], case.place.line)
        apply_config(cases, config)
        return cases, all(source.is_relative_to(self._folder) for source in sources)

    def _generated(self, source: Path) -> list[Path]:
        """The files that a glob matches today, and that git is told to ignore."""
        commit, today = self._commit, list[Path]()
        with suppress(InputError):
            today = expand([source])
        new = [
            path for path in today if path.is_file() and commit.name_of(path) not in commit.names
        ]
        return [path for path in new if commit.is_ignored(path)]

    def _copy_matching(self, source: Path) -> Path | None:
        """Copy what a file, a folder or a glob names, and perhaps more. Return the copy's path."""
        commit = self._commit
        for path in (source, *(source / name for name in _BEIR_FILES)):
            glob = commit.name_of(path).replace("**/", "*")
            patterns = {glob, glob.replace("[", "[[]")}
            for name in commit.names:
                if any(fnmatchcase(name, pattern) for pattern in patterns):
                    self._copy(commit.top / name, name)
        if not (name := commit.name_of(source)).startswith("../"):
            with suppress(InputError):
                expand([self._folder / name])
                return self._folder / name
        return None

    def _copy(self, path: Path, new_name: str | None = None) -> Path | None:
        """Copy one file, if the commit has it."""
        if (name := self._commit.name_of(path)) not in self._commit.names:
            return None
        copy = self._folder / (new_name or name)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(self._commit.read(name))
        return copy

    def _at_ref(self, place: Place) -> Place:
        """Turn a place in a copy into one such as `git:main:cases.jsonl:3`."""
        if not (path := Path(place.file).absolute()).is_relative_to(self._folder):
            return place
        original = self._commit.top / path.relative_to(self._folder)
        return Place(f"{self._where}:{shown(original)}", place.line)


def _has_gates(path: Path | None) -> bool:
    raw: Any = None
    with suppress(InputError):
        raw = parse_yaml(read_text(path), "")[0] if path else None
    return isinstance(raw, dict) and bool(raw.get("gates")) and "cases" in raw
