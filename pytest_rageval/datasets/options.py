"""The config's settings for how the user's files are read."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pytest_rageval.files.decode import detect_encoding
from pytest_rageval.files.paths import is_among

if TYPE_CHECKING:  # An application that only records traces should not load pydantic.
    from pytest_rageval.config.load import Config

# As a gate's metric, a placeholder or a key of `columns`.
_ABOUT_USERS = re.compile("access_leaks|as_user", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ReadOptions:
    columns: dict[str, str] = field(default_factory=dict)
    # These two map the pattern of a file's name to the setting for that file.
    rows: dict[str, str] = field(default_factory=dict)
    encoding: dict[str, str] = field(default_factory=dict)
    # Paths and globs of traces. A file of cases that is among them holds the responses too.
    replays: list[Path] = field(default_factory=list)
    cases: list[Path] = field(default_factory=list)
    # False for a config that nowhere speaks of users.
    has_users: bool = True

    @classmethod
    def of(cls, config: "Config") -> Self:
        settings = config.settings
        has_users = "users" in config.raw or _ABOUT_USERS.search(repr(config.raw)) is not None
        files = config.replays, config.cases
        return cls(settings.columns, settings.rows, settings.encoding, *files, has_users)

    def has_own_rows(self, path: Path) -> bool:
        """Whether `rows:` names the file. A lone path is for documents, and leaves JSONL alone."""
        return any(name != "*" and path.absolute().match(name) for name in self.rows)

    def encoding_of(self, path: Path) -> str:
        """The encoding that `encoding:` gives the file, or else the detected one.

        A lone value is for the cases. Other files take it only if they are not Unicode, since a
        team that saves its cases in GBK still has traces and documents in UTF-8.
        """
        named = setting_for(path, {name: v for name, v in self.encoding.items() if name != "*"})
        lone = self.encoding.get("*")
        if lone and not named and is_among(path, self.cases):
            return lone
        return named or detect_encoding(path, lone)


DEFAULT_OPTIONS = ReadOptions()


def setting_for(path: Path, by_pattern: dict[str, str]) -> str | None:
    """Return the setting of the first pattern that matches the end of the path."""
    return next((value for name, value in by_pattern.items() if path.absolute().match(name)), None)
