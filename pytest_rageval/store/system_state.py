"""Fingerprint all that can be seen of a live system, to tell later whether it has changed."""

import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import TypedDict

from pytest_rageval.config.load import Config
from pytest_rageval.errors import InputError
from pytest_rageval.files.jsondata import fingerprint
from pytest_rageval.files.paths import expand, shown
from pytest_rageval.store import git

# Of the files that git doesn't track, only code, settings and prompts count. The others may be
# logs and results, which every run changes.
_SOURCE = re.compile(
    r"\.(py|[jt]sx?|go|rs|java|sql|ya?ml|toml|ini|cfg|env|j2|jinja2?|tmpl|prompt)$"
    r"|prompt[^/]*(/[^/]+)?\.(txt|md|json)$",
    re.IGNORECASE,
)
_LARGEST_READ = 1_000_000


class SystemState(TypedDict):
    # Fingerprints, by a file's path or by a few words, such as "the commit".
    parts: dict[str, str]
    # The user's modules that were imported, wherever they lie. Another process may import others.
    modules: dict[str, str]


def system_state(config: Config, name: str | None) -> SystemState:
    """The state of the named system. Cases, gates, judges and the baseline are no part of it."""
    settings, root = config.system_settings(name), config.root.resolve()
    # Settings may hold keys, so only their fingerprint is kept.
    written = settings.model_dump(exclude={"timeout"}) if settings else None
    packages = {path.name for entry in sys.path for path in Path(entry).glob("*.dist-info")}
    parts = {"the system's settings": fingerprint(written)}
    if headers := {name: user.value.headers for name, user in config.users.items() if user.value}:
        parts["the users' headers"] = fingerprint(headers)
    parts["the installed packages"] = fingerprint(sorted(packages))
    parts["the commit"], files = _checkout(root)
    files += [root / ".env", *_files_in(config.corpus_of(name)[0])]
    files += _files_in(settings.inputs if settings else ())
    ours = [config.path, config.settings.baseline, *config.cases, *(config.settings.labels or ())]
    parts |= _stamps(set(files) - set(_files_in(ours)))
    return {"parts": parts, "modules": _stamps(_own_modules())}


def changes(then: SystemState, now: SystemState) -> list[str]:
    """Name what differs between the two states."""
    before = then["parts"] | then["modules"]
    after = now["parts"] | _stamps(map(Path, then["modules"]))
    changed = [name for name in before | after if before.get(name) != after.get(name)]
    return [shown(Path(name)) if Path(name).is_absolute() else name for name in changed]


def _checkout(folder: Path) -> tuple[str, list[Path]]:
    """Return the commit and the files that differ from it, or outside git, every source file."""
    top = git.output(folder, "rev-parse", "--show-toplevel")
    if not top or git.output(folder, "check-ignore", "."):
        found = (path for path in _walk(folder) if _SOURCE.search(_within(path, folder)))
        return "", list(found)
    options = "--porcelain", "-z", "--no-renames", "--untracked-files=all"
    status = git.output(folder, "--no-optional-locks", "status", *options) or ""
    entries = [(entry[:2], entry[3:]) for entry in status.split("\0") if entry]
    files = [
        Path(top, name)
        for mark, name in entries
        if (_SOURCE.search(name) if mark == "??" else not name.endswith((".log", ".pyc")))
    ]
    return git.head_commit(folder) or "", files


def _within(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix()


def _files_in(sources: Iterable[Path]) -> Iterator[Path]:
    for source in sources:
        with suppress(InputError):
            for path in map(Path.resolve, expand([source])):
                yield from _walk(path) if path.is_dir() else [path]


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        if "pyvenv.cfg" in names or "conda-meta" in folders:
            folders.clear()
        folders[:] = [name for name in folders if name[0] != "." and name != "node_modules"]
        yield from (Path(parent, name) for name in names)


def _own_modules() -> Iterator[Path]:
    not_own = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]) + os.sep)
    for module in list(sys.modules.values()):
        # Not through getattr, which would make a lazy module load.
        with suppress(AttributeError):
            file = object.__getattribute__(module, "__dict__").get("__file__")
            if isinstance(file, str) and not (file.startswith(not_own) or "-packages" in file):
                yield Path(file).resolve()


def _stamps(paths: Iterable[Path]) -> dict[str, str]:
    # A name that is not valid Unicode would not come back from JSON as it was.
    return {str(path).encode(errors="replace").decode(): _stamp(path) for path in sorted(paths)}


def _stamp(path: Path) -> str:
    try:
        if (path / ".git").exists() and not path.is_symlink():  # a submodule
            commit, files = _checkout(path)
            return fingerprint([commit, _stamps(files)])
        about = path.stat()
        if path.is_file() and about.st_size <= _LARGEST_READ:
            return blake2b(path.read_bytes(), digest_size=16).hexdigest()
        return f"{about.st_size} {about.st_mtime_ns}"
    except OSError:
        return "missing"
