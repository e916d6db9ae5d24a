"""`rageval baseline`."""

from typing import Annotated

import typer

from pytest_rageval.cli.options import DEFAULT_CONFIG, ConfigOption, JudgeOption, WithArguments
from pytest_rageval.text.normalize import printable

app = typer.Typer(help="Carry the baseline over to another judge.", no_args_is_help=True)


@app.command(cls=WithArguments)
def rejudge(
    run: Annotated[str, typer.Argument(help="A kept run: last, previous, its id or its file.")],
    judge: JudgeOption = None,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Add another judge's scores to the baseline.

    It rescores the run that the baseline was made from. The system is not called, and the other
    judges' scores stay.
    """
    from pytest_rageval.gate.result import EXIT_STATUS
    from pytest_rageval.progress import Progress
    from pytest_rageval.reports.facts import judge_line
    from pytest_rageval.runner.project import Options, open_project
    from pytest_rageval.runner.rejudge import rejudge

    done = rejudge(open_project(config, Options(judge=judge)), run, Progress())
    judged_by = [f"judge: {text}" for text in (judge_line(done.judge), *done.judge.notes)]
    typer.echo(printable("\n".join([*done.lines, *judged_by])))
    raise typer.Exit(EXIT_STATUS[done.status])
