"""An inspection as tables, for the terminal, and as a page with plots."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy

from ...files import check_output
from ...output.figures import figure_uri, require_matplotlib
from ...output.html import check_page_path, write_page
from ...output.plots import plot_bars, plot_columns
from ...pipeline.pairing.entities import REACH
from ...shift.diagnostics import DELTA_EDGES, LARGE_DELTA, Shift, bin_by_delta
from .advice import SIDES, find_problems, format_ratio, recommend
from .command import Inspection
from .profile import CorpusProfile

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_TYPE_PAIRS = 15
MAX_PLOTTED_LABELS = 25
_GAP_STARTS = (0, 1, 3, 6, 11, 21, 41, 101)


@dataclass(frozen=True)
class Section:
    """One table of the report.

    left (int): How many of the first columns hold text rather than figures.
    plot (Callable | None): Draws the table, for the page. `caption` says what it shows.
    """

    title: str
    note: str
    header: list[str]
    rows: list[list[str]]
    left: int = 1
    plot: Callable[[], "Figure"] | None = None
    caption: str = ""


def make_sections(inspection: Inspection) -> Iterator[Section]:
    profiles = inspection.profiles
    names = ["Corpus"] if len(profiles) == 1 else [side.title() for side in SIDES]
    yield _overview(profiles, names, inspection)
    if inspection.shift is None:
        yield _labels(profiles[0], inspection.labels)
    else:
        yield _labels_side_by_side(inspection, inspection.shift, names)
        yield _delta_bins(inspection.shift, names)
    for name, profile in zip(names, profiles, strict=True):
        yield _type_pairs(profile, "" if len(profiles) == 1 else f" in the {name.lower()}")
    yield _distances(profiles, names)


def check_report_path(path: Path) -> None:
    """Refuse what `write_report` could not write, before the work is done."""
    check_page_path(path)
    check_output(path)
    require_matplotlib()


def write_report(inspection: Inspection, path: Path) -> None:
    """Save an inspection as one self-contained HTML page."""
    check_report_path(path)
    write_page(
        path,
        "inspection.html",
        title="Corpus report" if inspection.shift is None else "Label shift report",
        paths=inspection.paths,
        recommendation=recommend(inspection),
        is_alarming=inspection.verdict == "large",
        problems=find_problems(inspection),
        sections=[
            (section, figure_uri(section.plot()) if section.plot else None)
            for section in make_sections(inspection)
        ],
    )


def _overview(profiles: list[CorpusProfile], names: list[str], inspection: Inspection) -> Section:
    columns = [
        {
            "Documents": f"{profile.n_docs:,}",
            "Tokens": f"{profile.n_tokens:,}",
            "Entities": f"{profile.entity_types.total():,}",
            "Relations": f"{profile.relations.total():,}",
            "Relation labels": f"{len(profile.relations):,}",
            "Candidate pairs": f"{profile.n_pairs:,}",
            "Negative share of pairs": f"{profile.negative_share:.1%}",
            "Relations that the suggester reaches": format_ratio(
                profile.reached.total(), profile.relations.total()
            ),
        }
        for profile in profiles
    ]
    suggester = inspection.suggester
    note = (
        f"Pairs are ordered. They come from a Doc's list of annotated pairs, or else from the "
        f"suggester, with sentence_window = {suggester.sentence_window} and max_distance = "
        f"{suggester.max_distance}."
    )
    if profiles[0].has_facts:
        note = (
            "The relations are facts of whole documents. A pair is two entities, in order, with "
            f"mentions within {REACH['max_distance']} tokens of each other."
        )
    rows = [[key, *(column[key] for column in columns)] for key in columns[0]]
    return Section("Overview", note, ["", *names], rows)


def _labels(profile: CorpusProfile, labels: list[str]) -> Section:
    shares = profile.count_labels(labels).sum(axis=0) / profile.n_pairs
    reach = [format_ratio(profile.reached[label], profile.relations[label]) for label in labels]
    columns = labels, _counts(profile, labels), map(_share, shares), reach
    rows = list(map(list, zip(*columns, strict=True)))
    return Section(
        "Labels",
        "The shares are the priors that a model learns. A pair with k labels gives each 1/k.",
        ["Label", "Count", "Share of pairs", "Reached"],
        rows,
        plot=(lambda: _plot_labels(labels, {"Corpus": shares})) if profile.relations else None,
        caption="The commonest relations.",
    )


def _labels_side_by_side(inspection: Inspection, shift: Shift, names: list[str]) -> Section:
    labels = inspection.labels
    only = {label: f"{SIDES[i]} only" for i in (0, 1) for label in inspection.labels_only_in(i)}
    source, target = (_counts(profile, labels) for profile in inspection.profiles)
    rows = [
        [
            labels[i],
            source[i],
            _share(shift.source[i]),
            target[i],
            _share(shift.target[i]),
            f"{shift.delta[i]:.4f}",
            f"{shift.delta_noise[i]:.4f}",
            only.get(labels[i]) or _direction(shift, i),
        ]
        for i in numpy.argsort(-shift.delta.round(12), kind="stable").tolist()
    ]
    series = dict(zip(names, (shift.source, shift.target), strict=True))
    return Section(
        "Label distributions",
        "δ is the difference between a label's two shares of the pairs. Chance alone keeps it "
        "within the noise 19 times in 20, so about one label in 20 is marked up or down by chance.",
        ["Label", "Source", "Share", "Target", "Share", "δ", "Noise", "Change"],
        rows,
        plot=(lambda: _plot_labels(labels, series)) if len(labels) > 1 else None,
        caption=f"The commonest relations. The negative label, not drawn, has "
        f"{shift.source[0]:.1%} of the source's pairs and {shift.target[0]:.1%} of the target's.",
    )


def _delta_bins(shift: Shift, names: list[str]) -> Section:
    bins = [f"{low:g} to {high:g}" for low, high in pairwise((0, *DELTA_EDGES))]
    bins.append(f"over {DELTA_EDGES[-1]:g}")
    shares = [bin_by_delta(shift.delta, side) for side in (shift.source, shift.target)]
    series = dict(zip(names, shares, strict=True))
    return Section(
        "δ bins",
        "The share of pairs whose label has a δ in each bin. Ye et al. (2019) found that adjusting "
        f"helped on corpora that lay mostly above {LARGE_DELTA}, and not on one wholly below it.",
        ["δ", *names],
        _share_rows(bins, series),
        plot=lambda: plot_columns(bins, series, "δ of the pair's label", "Share of pairs"),
        caption="The further right the bars, the larger the shift.",
    )


def _type_pairs(profile: CorpusProfile, where: str) -> Section:
    related = profile.related_type_pairs
    ranked = sorted(profile.type_pairs.items(), key=lambda item: (-related[item[0]], -item[1]))
    rows = []
    for types, n in ranked[:MAX_TYPE_PAIRS]:
        label = profile.type_pair_labels[types].most_common(1)[0][0] if related[types] else "-"
        share = format_ratio(related[types], n)
        rows.append([*types, label, f"{n:,}", f"{related[types]:,}", share])
    if rest := ranked[MAX_TYPE_PAIRS:]:
        n, n_related = sum(n for _, n in rest), sum(related[types] for types, _ in rest)
        share = format_ratio(n_related, n)
        rows.append([f"{len(rest)} more", "", "", f"{n:,}", f"{n_related:,}", share])
    never = sum(n for types, n in ranked if not related[types])
    return Section(
        f"Entity type pairs{where}",
        f"{format_ratio(never, profile.n_pairs)} of the pairs have types that are never related. "
        "The suggester's learn_type_pairs skips such pairs."
        if never
        else "Every combination of types that occurs is sometimes related.",
        ["Head", "Tail", "Commonest label", "Pairs", "Related", "Share"],
        rows,
        left=3,
    )


def _distances(profiles: list[CorpusProfile], names: list[str]) -> Section:
    bins = [f"{a}" if b == a + 1 else f"{a} to {b - 1}" for a, b in pairwise(_GAP_STARTS)]
    bins.append(f"over {_GAP_STARTS[-1] - 1}")
    series = {
        f"{name} {kind}" if len(profiles) > 1 else kind.title(): _bin_gaps(gaps)
        for name, profile in zip(names, profiles, strict=True)
        for kind, gaps in (
            ("relations", profile.relation_gaps),
            ("negatives", profile.negative_gaps),
        )
        if gaps
    }
    return Section(
        "Distances",
        "The tokens between the two arguments, for all gold relations and for negative pairs.",
        ["Tokens", *series],
        _share_rows(bins, series),
        plot=lambda: plot_columns(bins, series, "Tokens between the arguments", "Share"),
        caption="Each colour adds up to 100%.",
    )


def _plot_labels(labels: list[str], series: dict[str, numpy.ndarray]) -> "Figure":
    largest = numpy.max(list(series.values()), axis=0)
    shown = 1 + numpy.argsort(-largest[1:], kind="stable")[:MAX_PLOTTED_LABELS]
    series = {name: shares[shown] for name, shares in series.items()}
    return plot_bars([labels[i] for i in shown], series, "Share of pairs")


def _bin_gaps(gaps: Counter[int]) -> numpy.ndarray:
    bins = numpy.searchsorted(_GAP_STARTS, list(gaps), side="right") - 1
    return numpy.bincount(bins, list(gaps.values()), len(_GAP_STARTS)) / gaps.total()


def _counts(profile: CorpusProfile, labels: Sequence[str]) -> list[str]:
    counts = [profile.negative_gaps.total(), *(profile.relations[label] for label in labels[1:])]
    return [f"{count:,}" for count in counts]


def _direction(shift: Shift, index: int) -> str:
    if shift.delta[index] <= shift.delta_noise[index] + 1e-12:
        return ""
    return "up" if shift.target[index] > shift.source[index] else "down"


def _share_rows(bins: list[str], series: dict[str, numpy.ndarray]) -> list[list[str]]:
    return [[name, *(f"{s[i]:.1%}" for s in series.values())] for i, name in enumerate(bins)]


def _share(share: float) -> str:
    return "<0.01%" if 0 < share < 0.0001 else f"{share:.2%}"
