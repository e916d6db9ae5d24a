"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

DEFAULT_CONFIG = Path("thresholds.yaml")

ConfigOption = Annotated[
    Path, typer.Option("--config", "-c", metavar="PATH", help="The config file.")
]
JudgeOption = Annotated[
    str | None, typer.Option("--judge", metavar="NAME", help="One of the config's `judges`.")
]
SystemOption = Annotated[
    str | None, typer.Option("--system", metavar="NAME", help="One of the config's `systems`.")
]


class WithArguments(TyperCommand):
    """Lists arguments by name alone: Typer adds their Python type, whatever the metavar."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments, options = [], []
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                if parameter.param_type_name == "argument":
                    arguments.append((record[0].partition(" <")[0], record[1]))
                else:
                    options.append(record)
        for title, records in (("Arguments", arguments), ("Options", options)):
            with formatter.section(title):
                formatter.write_dl(records)
