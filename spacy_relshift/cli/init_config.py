from pathlib import Path

import typer

from ._app import app
from ._next import print_next


@app.command("init-config")
def init_config_cli(
    name: str | None = typer.Argument(None, help="A shipped config. Leave it out to list them."),
    output: Path = typer.Argument(Path("-"), help="The file to write, or - to print the config."),
    force: bool = typer.Option(False, "--force", help="Replace OUTPUT if it exists."),
) -> None:
    """Write one of the shipped training configs."""
    from ..workflows.init_config import init_config, list_configs, read_config

    if name is None:
        typer.echo("\n".join(list_configs()))
    elif output == Path("-"):
        typer.echo(read_config(name), nl=False)
    else:
        init_config(name, output, force=force)
        typer.echo(f"Wrote {output}")
        purpose = "edit it, and train with it on your own annotations.jsonl"
        print_next(purpose, "train", "annotations.jsonl", "model", config=output)
