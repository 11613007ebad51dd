"""Self-contained HTML pages, from the Jinja templates in templates/."""

from pathlib import Path
from typing import Any

import jinja2

from ..errors import RelshiftError
from ..files import atomic_output

PAGE_SUFFIXES = (".html", ".htm")

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(template: str, **context: Any) -> str:
    """Fill in a template. Every value is escaped, so users' text stays text.

    template (str): A file in templates/. A whole page extends "base.html", takes a `title` and
        fills the block `content`, and if need be `style` and `script`.
    """
    return _ENVIRONMENT.get_template(template).render(**context)


def check_page_path(path: Path) -> None:
    if path.suffix.lower() not in PAGE_SUFFIXES:
        raise RelshiftError(f"The report is an HTML page, so the name {path} must end in .html.")


def write_page(path: Path, template: str, **context: Any) -> None:
    """Fill in a template as `render_page` does, and save it."""
    with atomic_output(path) as staged:
        staged.write_text(render_page(template, **context), encoding="utf8")
