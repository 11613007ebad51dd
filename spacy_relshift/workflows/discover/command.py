"""`relshift discover`: cluster entity pairs into relation types."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spacy.language import Language

from ...assembly.sources import Sources, list_tables, open_pipeline
from ...errors import RelshiftError, check_choice, import_extra
from ...files import check_output
from ...output.figures import require_matplotlib
from ...pipeline.suggester import PairSuggester, Suggester
from .inputs import Data, read_background, read_docs, select_pairs

if TYPE_CHECKING:
    from ...discovery.analysis import Discovery

MAX_CLUSTERS = 1000


def discover(
    data: Data,
    output: Path | str | None = None,
    *,
    clusters: int | None = None,
    representation: str = "words",
    encoder: str | Path | Language | None = None,
    settings: Mapping[str, Any] | None = None,
    background: Data | None = None,
    criterion: str = "i2",
    by_types: bool = False,
    related_only: bool = False,
    all_pairs: bool = False,
    entity_types: Collection[str] = (),
    entities_from: Sources | None = None,
    suggester: Suggester | None = None,
    lang: str = "en",
    encoding: str = "utf-8",
    seed: int = 0,
) -> "Discovery":
    """Cluster the entity pairs of a corpus by their contexts. The arguments are those of
    `relshift discover`, but a corpus may be Docs, which are not changed, and a pipeline a Language.

    suggester (Suggester | None): By default the extractor's: pairs within one sentence.
    RETURNS (Discovery): The pairs' clusters, their descriptions and, with gold labels, scores.
    """
    import_extra("sklearn", "analysis")
    from ...discovery.analysis import analyse
    from ...discovery.contexts import Contexts
    from ...discovery.registry import Representation
    from ...discovery.screening import find_likely
    from .folder import SUMMARY, write_folder

    if clusters is not None and not 1 <= clusters <= MAX_CLUSTERS:
        raise RelshiftError(f"`clusters` must be from 1 to {MAX_CLUSTERS:,}, not {clusters}.")
    criterion = check_choice("`criterion`", criterion, ("i2", "i1", "average"))
    if not 0 <= seed < 2**32:
        raise RelshiftError(f"`seed` must be from 0 to {2**32 - 1}, not {seed}.")
    represent = Representation(representation, settings or {})
    if encoder is not None and not represent.takes & {"encoder", "nlp"}:
        raise RelshiftError(
            f"The representation '{represent.name}' has no encoder. With `encoder`, give "
            "`representation=transformer`, vectors or extractor."
        )
    if background is not None and "background" not in represent.takes:
        raise RelshiftError(
            f"The representation '{represent.name}' has no use for `background`. It is for "
            "cooccurrence, svd, lda-kl, lda-sym and lda-js."
        )
    if output is not None:
        require_matplotlib()
        inputs = [Path(p) for p in (data, background) if isinstance(p, str | Path)]
        check_output(Path(output), *inputs, *list_tables(entities_from), marker=SUMMARY)
    supplied: dict[str, Any] = {"seed": seed}
    if encoder is not None:
        supplied["encoder"] = str(encoder)
        if "nlp" in represent.takes:
            supplied["nlp"] = open_pipeline(encoder)

    docs, nlp = read_docs(data, entities_from, lang, encoding)
    pairs = select_pairs(docs, suggester or PairSuggester(), entity_types, related_only)
    if clusters is not None and clusters > len(pairs) and not by_types:
        raise RelshiftError(
            f"{len(pairs):,} pair(s) can't make {clusters} clusters. Give more text or a lower "
            "`clusters`. The two orders of a pair count once."
        )
    if background is not None:
        supplied["background"] = read_background(background, nlp, encoding)
    contexts = Contexts([(pair.head, pair.tail) for pair in pairs])
    likely = None if all_pairs or related_only else find_likely(pairs)
    if likely is not None and (likely.sum() < (clusters or 0) or clusters == 1):
        likely = None
    kept = contexts
    if likely is not None and not likely.all():
        kept = Contexts([contexts.pairs[index] for index in likely.nonzero()[0].tolist()])
    result = analyse(
        pairs,
        contexts,
        represent(kept, **supplied),
        n_clusters=clusters,
        by_types=by_types,
        criterion=criterion,  # type: ignore[arg-type]
        seed=seed,
        likely=likely,
    )
    if output is not None:
        method = {"representation": represent.name, "criterion": criterion, "seed": seed}
        if isinstance(encoder, str | Path):
            method["encoder"] = str(encoder)
        write_folder(Path(output), result, docs, {**method, **represent.settings})
    return result
