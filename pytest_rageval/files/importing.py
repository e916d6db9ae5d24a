"""Import a callable that thresholds.yaml names as `module:name`."""

import sys
from collections.abc import Callable
from functools import reduce
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

from pytest_rageval.errors import InputError, Problem, suggest
from pytest_rageval.model import Place

_roots: set[Path] = set()


def import_callable(target: str, root: Path, place: Place, field: str) -> Callable[..., Any]:
    """Import `target`, looking for its module in `root`, the config file's folder, first."""

    def problem(message: str, fix: str) -> InputError:
        return InputError(Problem(place, field, message, fix))

    module_name, _, name = target.partition(":")
    if not name or module_name.endswith(".py") or "/" in module_name:
        raise problem(f"{target!r} is not module:name", "Write it like myapp.rag:ask.")
    _import_from(root.resolve())
    try:
        module = import_module(module_name)
    except (Exception, SystemExit) as error:
        raise problem(
            f"importing {module_name} raised {type(error).__name__}: {error}",
            f'Make `python -c "import {module_name}"` work in the folder of the config file.',
        ) from error
    try:
        function: Callable[..., Any] = reduce(getattr, name.split("."), module)  # type: ignore[assignment]
    except AttributeError:
        public = [key for key, value in vars(module).items() if callable(value) and key[0] != "_"]
        raise problem(f"{module_name} has no {name!r}", suggest(name, public)) from None
    if not callable(function):
        is_chain = callable(getattr(function, "invoke", None))
        fix = f"Name its method: {target}.invoke" if is_chain else "Name a function."
        raise problem(f"{target} is a {type(function).__name__}", fix)
    return function


def _import_from(root: Path) -> None:
    # Two applications may each have an `app.py`; the second must not be given the first's.
    others = _roots - {root}
    ours = {entry.stem for entry in root.iterdir()} if others else set()
    for name, module in list(sys.modules.items()):
        if (top := name.partition(".")[0]) in ours:
            file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
            if any(file == o / f"{top}.py" or file.is_relative_to(o / top) for o in others):
                del sys.modules[name]
    _roots.add(root)
    if sys.path[:1] != [str(root)]:
        sys.path.insert(0, str(root))
    invalidate_caches()
