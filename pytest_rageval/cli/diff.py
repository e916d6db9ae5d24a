"""`rageval diff`."""

from typing import Annotated

import typer

from pytest_rageval.cli.options import DEFAULT_CONFIG, ConfigOption


def diff(
    a: Annotated[str, typer.Argument(help="The earlier side.")],
    b: Annotated[str, typer.Argument(help="The later side.")],
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Compare two runs, or a run and a baseline.

    A side is a kept run (last, previous, its id or its file), or a baseline (baseline, its file
    or git:REF).
    """
    from pytest_rageval.config.load import load_config
    from pytest_rageval.reports.diff import diff_text

    typer.echo(diff_text(load_config(config), a, b))
