"""The `users:` section: the people whom a case can be asked as."""

from typing import Any

from pydantic import Field

from pytest_rageval.config.http import Headers
from pytest_rageval.files.section import Section


class UserConfig(Section):
    rights: dict[str, Any] | None = Field(default=None, min_length=1)
    """For each key of a passage's `meta`, or for `id` or `doc_id`, the values that they may see."""
    headers: Headers = Field(default_factory=dict, repr=False)
    """What an HTTP system is sent for them, over its own headers, such as their token."""
