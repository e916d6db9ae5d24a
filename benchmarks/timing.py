"""Timing whole commands, for the benchmarks beside this file."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

# Python's default, which some machines turn off: bytecode is compiled once, not on every run.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


class Command(NamedTuple):
    arguments: Sequence[str]
    folder: Path
    # Runs before each round, untimed.
    prepare: Callable[[], object] = lambda: None


def run_once(command: Command) -> Cost:
    command.prepare()
    with TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            command.arguments, cwd=command.folder, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            raise SystemExit(f"{command.arguments} failed:\n{output.read().decode()[-3000:]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def compare(commands: Mapping[str, Command], rounds: int) -> dict[str, Cost]:
    """Each command's median cost. They take turns, so that a busy moment is shared between them."""
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            costs[name].append(run_once(command))
    medians = {
        name: Cost(*map(statistics.median, zip(*runs, strict=True))) for name, runs in costs.items()
    }
    for name, cost in medians.items():
        print(f"{name:<48}{cost.wall:8.3f} s {cost.cpu:8.3f} s CPU {cost.megabytes:7.0f} MB")
    return medians


def verdict(what: str, figure: float, limit: float) -> None:
    print(
        f"{what}: {figure:.3f} (target at most {limit:g}: {'met' if figure <= limit else 'MISSED'})"
    )
