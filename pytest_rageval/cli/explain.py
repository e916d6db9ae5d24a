"""`rageval explain`."""

from typing import Annotated

import typer

from pytest_rageval.cli.options import DEFAULT_CONFIG, ConfigOption


def explain(
    case: Annotated[str, typer.Argument(help="The case's id.")],
    run: Annotated[
        str | None,
        typer.Option(
            "--run", metavar="RUN", help="A kept run. By default, the newest one that has the case."
        ),
    ] = None,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Print one case's whole trace, beside the baseline."""
    from pytest_rageval.config.load import load_config
    from pytest_rageval.reports.explain import explain_case

    typer.echo(explain_case(load_config(config), case, run))
