"""The `relshift` command. Each module here parses one command, calls its workflow and prints."""

import importlib
import io
import pkgutil
import signal
import sys
import warnings
from typing import Any

from ..errors import RelshiftWarning
from ._app import app, with_flags

__all__ = ["app", "main"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")


def main() -> None:
    default_format = warnings.formatwarning

    def format_warning(message: Any, category: type[Warning], *args: Any, **kwargs: Any) -> str:
        if issubclass(category, RelshiftWarning):
            return f"Warning: {with_flags(message)}\n"
        return default_format(message, category, *args, **kwargs)

    warnings.formatwarning = format_warning
    # On Windows a pipe has the code page's encoding, which most of the world's names don't fit.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Ending by an exception removes unfinished output, as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="relshift")
    except OSError as error:
        sys.exit(f"Error: {error}")
