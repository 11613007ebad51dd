"""The `compare` command: significance tests for systems over data sets."""

from pathlib import Path

from ...errors import RelshiftError, suggest, warn
from ...files import check_not_input
from ...output.figures import check_figure_path, save_figure
from ...output.plots import draw_rank_diagram
from ...stats.comparison import Comparison, compare_systems
from .score_table import Layout, read_scores


def compare(
    scores: Path | str,
    *,
    control: str | None = None,
    output: Path | str | None = None,
    alpha: float = 0.05,
    lower_is_better: bool = False,
    systems: Layout | None = None,
    encoding: str = "utf-8",
) -> Comparison:
    """Test whether systems differ over several data sets, as `relshift compare` does.

    control (str | None): The system to test the others against. By default it is the first, since
        picking the best after seeing the scores would overstate the significance.
    """
    if not 0 < alpha < 1:
        raise RelshiftError(f"`alpha` must lie between 0 and 1, such as 0.05, not {alpha:g}.")
    if output is not None:
        check_not_input(Path(output), Path(scores))
        check_figure_path(Path(output))
    table = read_scores(Path(scores), systems=systems, control=control, encoding=encoding)
    result = compare_systems(
        -table.scores if lower_is_better else table.scores,
        table.systems,
        table.systems[0] if control is None else _find_system(control, table.systems),
        alpha,
    )
    for caveat in result.caveats():
        warn(caveat)
    if output is not None:
        ranks, difference = result.mean_ranks, result.critical_difference
        save_figure(draw_rank_diagram(ranks, result.control, difference, alpha), Path(output))
    return result


def _find_system(name: str, systems: list[str]) -> str:
    alike = [system for system in systems if system.casefold() == name.casefold()]
    if name not in systems and len(alike) != 1:
        raise RelshiftError(f"`control`: there is no system '{name}'. {suggest(name, systems)}")
    return name if name in systems else alike[0]
