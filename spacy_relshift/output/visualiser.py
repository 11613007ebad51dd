"""Pictures of entities and the relations between them, in displaCy's manner."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, cycle
from pathlib import Path
from typing import Any

from spacy.displacy.render import DEFAULT_LABEL_COLORS
from spacy.tokens import Doc, Span

from ..doc import Relation, get_relations, pair_offsets
from ..doc.arguments import SPANS_KEY, get_arguments
from ..doc.identity import Identities
from ..doc.names import is_anaphor
from ..errors import RelshiftError
from ..evaluation.matching import get_symmetric_labels, make_namer
from ..files import atomic_output
from ..shift.decisions import get_raw_relations
from .arc_layout import Arc
from .drawing import Drawing, draw
from .escaping import xml_text
from .html import PAGE_SUFFIXES, render_page
from .text_layout import SpanKey

MIN_WIDTH = 200
# Between the type in an anaphor's box and the name that it stands for.
_STANDS_FOR = " = "

_PALETTE = ("#7aecec", "#feca74", "#c9bcfd", "#bfeeb7", "#ffb3c1", "#ffeb80", "#b5d5ff", "#e4e7d2")


class Picture(str):
    """Markup that a notebook shows as a picture."""

    # What a notebook gets in place of a whole page, whose style sheet would restyle the notebook.
    _inline: str | None = None

    def _repr_html_(self) -> str:
        return self._inline or str(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(f"<Picture: {len(self):,} characters of markup>")


def render(
    docs: Doc | Span | Iterable[Doc | Span],
    output: str | Path | None = None,
    *,
    changes: bool = False,
    scores: bool = False,
    page: bool = False,
    width: int = 960,
    spans_key: str = "arguments",
) -> Picture:
    """Draw entities, with a labelled arc from the head of each relation to its tail.

    docs (Doc | Span | Iterable[Doc | Span]): What to draw. A Span shows the relations inside it.
    output (str | Path | None): An .html or .svg file to save the picture in.
    changes (bool): Mark the relations that the adjuster added, and show those that it removed.
    scores (bool): Write each relation's score after its label.
    page (bool): Return a whole HTML page and not one SVG. An .html output implies it.
    width (int): The width in pixels at which lines wrap.
    spans_key (str): The span group to draw, in Docs that have it, in place of `doc.ents`.
    RETURNS (Picture): The markup: a str, which a notebook shows as a picture.
    """
    path = None if output is None else Path(output)
    if path is not None:
        if path.suffix.lower() not in (*PAGE_SUFFIXES, ".svg"):
            raise RelshiftError(f"Can't save a picture as {path}. Use .html or .svg.")
        page = path.suffix.lower() != ".svg"
    if width < MIN_WIDTH:
        raise RelshiftError(f"width is in pixels and must be at least {MIN_WIDTH}, got {width}.")

    items: list[Any] = [docs] if isinstance(docs, Doc | Span | str) else list(docs)
    whole = [_as_doc(item, spans_key) for item in items]
    # A Span's "she" may be named outside it.
    entities = [Identities(item.doc) for item in items]
    arcs = [
        _find_arcs(*pair, changes=changes, scores=scores)
        for pair in zip(whole, entities, strict=True)
    ]
    drawings = _draw_all(whole, entities, arcs, spans_key, width)

    picture = Picture(xml_text(_to_svg(drawings)))
    if page:
        names = [doc.user_data.get("title", doc.user_data.get("id")) for doc in whole]
        pictures = zip(names, (_to_svg([drawing]) for drawing in drawings), strict=True)
        markup = render_page(
            "pictures.html", title="Relations", pictures=pictures, changes=changes, width=width
        )
        inline, picture = str(picture), Picture(xml_text(markup))
        picture._inline = inline
    if path is not None:
        with atomic_output(path) as staged:
            staged.write_text(picture, encoding="utf8")
    return picture


def render_each(docs: list[Doc], scores: Iterable[bool], *, width: int) -> list[str]:
    """Draw an SVG for each Doc, with its scores or without, and one colour for a type in all."""
    entities = [Identities(doc) for doc in docs]
    scenes = zip(docs, entities, scores, strict=True)
    arcs = [_find_arcs(doc, known, changes=False, scores=shown) for doc, known, shown in scenes]
    drawings = _draw_all(docs, entities, arcs, SPANS_KEY, width)
    return [xml_text(_to_svg([drawing])) for drawing in drawings]


def _draw_all(
    docs: list[Doc], entities: list[Identities], arcs: list[list[Arc]], spans_key: str, width: int
) -> list[Drawing]:
    spans = [_find_spans(*scene, spans_key) for scene in zip(docs, entities, arcs, strict=True)]
    types = {span[2]: span[2].partition(_STANDS_FOR)[0] for found in spans for span in found}
    by_type = _choose_colours(set(types.values()))
    colours = {caption: by_type[entity_type] for caption, entity_type in types.items()}
    return [draw(*scene, colours, width) for scene in zip(docs, spans, arcs, strict=True)]


def _as_doc(item: Any, spans_key: str) -> Doc:
    if isinstance(item, Doc):
        return item
    if not isinstance(item, Span):
        raise RelshiftError(
            f"render draws Docs and Spans, not {type(item).__name__}. Try render(nlp(text))."
        )
    doc = item.as_doc(copy_user_data=True)
    if spans_key in item.doc.spans:
        doc.spans[spans_key] = [
            Span(doc, span.start - item.start, span.end - item.start, span.label, kb_id=span.kb_id)
            for span in get_arguments(item.doc, spans_key)
            if item.start <= span.start and span.end <= item.end
        ]
    return doc


def _find_arcs(doc: Doc, entities: Identities, *, changes: bool, scores: bool) -> list[Arc]:
    name = make_namer(doc) if changes else pair_offsets
    symmetric = get_symmetric_labels(doc)

    def by_identity(relations: Iterable[Relation]) -> dict[tuple[Any, ...], Relation]:
        return {(name(rel.head, rel.tail), rel.label): rel for rel in relations}

    final = by_identity(get_relations(doc))
    raw = by_identity(get_raw_relations(doc)) if changes else final
    arcs = []
    for identity, relation in (raw | final).items():
        head, tail, label = relation.head, relation.tail, relation.label
        change = "" if identity in raw else "added"
        change = change if identity in final else "removed"
        head_name, tail_name = (entities.get_names(end)[0] for end in (head, tail))
        description = f"{head_name} → {label} → {tail_name} ({relation.score:.2f})"
        arcs.append(
            Arc(
                head=_span_key(head, entities),
                tail=_span_key(tail, entities),
                label=f"{label} {relation.score:.2f}" if scores else label,
                head_text=_shorten(head_name),
                tail_text=_shorten(tail_name),
                description=f"{description}, {change} by the adjuster" if change else description,
                change=change,
                symmetric=label in relation.get("model", {}).get("symmetric", symmetric),
            )
        )
    return arcs


def _find_spans(
    doc: Doc, entities: Identities, arcs: Sequence[Arc], spans_key: str
) -> set[SpanKey]:
    """The Doc's entities and the ends of its arcs. An end with no type takes its entity's."""
    spans = {_span_key(span, entities) for span in get_arguments(doc, spans_key) if len(span)}
    typed = {span[:2]: span for span in sorted(spans)}
    for arc in arcs:
        arc.head, arc.tail = (
            end if end[2] else typed.get(end[:2], end) for end in (arc.head, arc.tail)
        )
        spans.update((arc.head, arc.tail))
    return spans


def _span_key(span: Span, entities: Identities) -> SpanKey:
    name = _STANDS_FOR + _shorten(entities.get_names(span)[0]) if is_anaphor(span) else ""
    return span.start, span.end, span.label_ + name


def _shorten(text: str, limit: int = 24) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def _choose_colours(types: set[str]) -> dict[str, str]:
    """Give displaCy's colour to each type that has one, and unused colours to the others."""
    known = {**DEFAULT_LABEL_COLORS, "": "#dddddd"}
    colours = {name: known[name.upper()] for name in types if name.upper() in known}
    free = [colour for colour in _PALETTE if colour not in colours.values()] or _PALETTE
    return colours | dict(zip(sorted(types - colours.keys()), cycle(free)))


def _to_svg(drawings: Sequence[Drawing]) -> str:
    *tops, height = accumulate((drawing.height for drawing in drawings), initial=0.0)
    return render_page(
        "picture.html",
        drawings=zip(tops, drawings, strict=True),
        width=max((drawing.width for drawing in drawings), default=1),
        height=round(height) or 1,
    )
