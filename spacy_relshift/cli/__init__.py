"""The `relshift` command. Each module here parses one command, calls its workflow and prints."""

import importlib
import io
import pkgutil
import signal
import sys
import warnings
from typing import Any

import wasabi.util

from ..errors import RelshiftWarning
from ._app import app, with_flags
from ._start import Command

__all__ = ["app", "main"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
for _command in app.registered_commands:
    _command.cls = Command


def escape_unprintable() -> None:
    """Print a character as its code if standard output can't hold it, as on Windows in a pipe."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # wasabi encodes a message in this, and decodes it as UTF-8, which fails on any "é" in cp1252.
    wasabi.util.ENCODING = "utf-8"


def main(args: list[str] | None = None) -> None:
    default_format = warnings.formatwarning

    def format_warning(message: Any, category: type[Warning], *args: Any, **kwargs: Any) -> str:
        if issubclass(category, RelshiftWarning):
            return f"Warning: {with_flags(message)}\n"
        return default_format(message, category, *args, **kwargs)

    warnings.formatwarning = format_warning
    escape_unprintable()
    # Ending by an exception removes unfinished output, as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(args, prog_name="relshift")
    except OSError as error:
        sys.exit(f"Error: {error}")
