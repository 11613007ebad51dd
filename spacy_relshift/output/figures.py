"""Matplotlib figures that need no display and leave the caller's pyplot state alone.

Text is drawn as it is written: a label such as "US$ to HK$" is never read as a formula.
"""

import base64
import io
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import RelshiftError, import_extra
from ..files import atomic_output

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#5b6577", "#f0e442")
FIGURE_SUFFIXES = (".svg", ".png", ".pdf")

_SETTINGS = {
    "text.parse_math": False,
    # The viewer's fonts cover scripts that matplotlib's own lacks.
    "svg.fonttype": "none",
    # The same figure gives the same bytes.
    "svg.hashsalt": "relshift",
}
_NOT_IN_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def make_figure(
    width: float = 8.0, height: float = 4.0, *, columns: int = 1
) -> tuple["Figure", list["Axes"]]:
    """Make a figure in the house style, with its size in inches, and a row of axes."""
    figure_module = import_extra("matplotlib.figure", "analysis")
    figure = figure_module.Figure(figsize=(width, height), layout="constrained")
    all_axes = list(figure.subplots(1, columns, squeeze=False).flat)
    for axes in all_axes:
        axes.set_prop_cycle(color=COLOURS)
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_axisbelow(True)
        axes.grid(color="#e8ebf0")
    return figure, all_axes


def add_legend(
    owner: "Axes | Figure", handles: Sequence[Any], labels: Sequence[str], **options: Any
) -> None:
    """Add a legend that keeps every label. Matplotlib's drops those that start with "_"."""
    legend = owner.legend(handles, ["-"] * len(labels), **{"frameon": False, **options})
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


def figure_uri(figure: "Figure") -> str:
    """Turn a figure into an SVG data URI, for the `src` of an image in a page."""
    return "data:image/svg+xml;base64," + base64.b64encode(_draw(figure, ".svg")).decode()


def save_figure(figure: "Figure", path: Path) -> None:
    """Save a figure in the format that the suffix of `path` names."""
    check_figure_path(path)
    with atomic_output(path) as staged:
        staged.write_bytes(_draw(figure, path.suffix.lower()))


def check_figure_path(path: Path) -> None:
    """Refuse what `save_figure` could not write, before the work is done."""
    require_matplotlib()
    if path.suffix.lower() not in FIGURE_SUFFIXES:
        raise RelshiftError(f"Can't save a plot as {path}. Use {', '.join(FIGURE_SUFFIXES)}.")


def require_matplotlib() -> None:
    """Say how to install matplotlib if it is missing, before the work is done."""
    import_extra("matplotlib.figure", "analysis")


def _draw(figure: "Figure", suffix: str) -> bytes:
    for text in figure.findobj(import_extra("matplotlib.text", "analysis").Text):
        text.set_parse_math(False)
    buffer = io.BytesIO()
    with import_extra("matplotlib", "analysis").rc_context(_SETTINGS), warnings.catch_warnings():
        if suffix != ".svg":
            figure.savefig(buffer, format=suffix[1:], dpi=150)
            return buffer.getvalue()
        warnings.filterwarnings("ignore", message="Glyph .* missing from")
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return _NOT_IN_XML.sub(b" ", buffer.getvalue())
