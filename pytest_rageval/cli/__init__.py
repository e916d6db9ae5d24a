"""The `rageval` command: a thin shell over the functions that the plugin uses."""

from typing import Any

import typer
from typer.core import TyperGroup

from pytest_rageval.cli import (
    audit,
    baseline,
    cache,
    calibrate,
    cases,
    check_judge,
    compare,
    diff,
    doctor,
    explain,
    init,
    label,
    merge,
    schema,
    serve,
    suggest,
    validate,
)
from pytest_rageval.cli.options import WithArguments
from pytest_rageval.errors import InputError, JudgeError
from pytest_rageval.text.normalize import printable

_EXIT_STATUS = {InputError: 4, JudgeError: 75, OSError: 75}


class _ReadableErrors(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, JudgeError, OSError) as error:
            typer.echo(f"ERROR: {printable(str(error))}", err=True)
            status = next(code for kind, code in _EXIT_STATUS.items() if isinstance(error, kind))
            raise typer.Exit(status) from None


app = typer.Typer(
    cls=_ReadableErrors,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.callback()
def _about() -> None:
    """Tools around the RAG quality gate. The gate itself is `pytest --rag-gate`."""


app.command()(init.init)
app.command()(validate.validate)
app.command()(doctor.doctor)
app.command()(suggest.suggest)
app.command()(schema.schema)
app.command(cls=WithArguments)(compare.compare)
app.add_typer(cases.app, name="cases")
app.command(cls=WithArguments)(explain.explain)
app.command(cls=WithArguments)(diff.diff)
app.add_typer(baseline.app, name="baseline")
app.command(cls=WithArguments)(label.label)
app.command(cls=WithArguments)(calibrate.calibrate)
app.command()(check_judge.check_judge)
app.command(cls=WithArguments)(audit.audit)
app.command(cls=WithArguments)(serve.serve)
app.add_typer(cache.app, name="cache")
app.command(cls=WithArguments)(merge.merge)


def main() -> None:
    app(prog_name="rageval")
