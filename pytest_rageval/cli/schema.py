"""`rageval schema`."""

import typer


def schema() -> None:
    """Print the JSON Schema of thresholds.yaml, for editors."""
    from pytest_rageval.config.json_schema import schema_text

    typer.echo(schema_text(), nl=False)
