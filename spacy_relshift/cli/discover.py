from pathlib import Path

import typer

from ._app import app, print_table, with_flags
from ._corpus import ENCODING, OUTPUT, SEED, SPLIT, parse_assignments
from ._model import CODE, ENTITIES_FROM, GPU_ID, get_arguments
from ._next import print_next, suggest_train

_MAX_ROWS = 30


@app.command("discover")
def discover_cli(
    data: Path = typer.Argument(..., help="A corpus with entities, or text with --entities-from."),
    output: Path = typer.Argument(..., help="A folder for the clusters and the report."),
    clusters: int | None = typer.Option(
        None, help="How many clusters to make. Default: the number with the best silhouette."
    ),
    representation: str = typer.Option(
        "words",
        help="words, vectors, extractor or transformer; or Hachey's term-document, cooccurrence, "
        "svd, lda-kl, lda-sym or lda-js.",
    ),
    encoder: str | None = typer.Option(
        None,
        metavar="NAME",
        help="A masked language model for transformer; a spaCy pipeline for vectors and extractor.",
    ),
    settings: list[str] = typer.Option(
        [],
        "--setting",
        metavar="NAME=VALUE",
        help="A setting of the representation. Repeatable.",
    ),
    background: Path | None = typer.Option(None, help="More text to count co-occurrences in."),
    criterion: str = typer.Option("i2", help="What guides the merges: i2, i1 or average."),
    by_types: bool = typer.Option(
        False, "--by-types", help="Cluster each entity-type pair apart; --clusters is for each."
    ),
    all_pairs: bool = typer.Option(
        False, "--all-pairs", help="Cluster unlikely pairs too, which are otherwise set aside."
    ),
    related_only: bool = typer.Option(
        False, "--related-only", help="Leave out the pairs that have no gold relation."
    ),
    entity_types: list[str] = typer.Option(
        [], "--entity-type", metavar="TYPE", help="Use only entities of this type. Repeat for more."
    ),
    entities_from: list[str] | None = ENTITIES_FROM,
    sentence_window: int = typer.Option(0, help="Sentence boundaries allowed within a pair."),
    max_distance: int = typer.Option(100, help="Tokens allowed between two entities."),
    lang: str = typer.Option("en", help="The language of the tokenizer and the stop words."),
    encoding: str = ENCODING,
    seed: int = SEED,
    gpu_id: int = GPU_ID,
    code: Path | None = CODE,
) -> None:
    """Cluster entity pairs into relation types."""
    arguments = get_arguments(locals(), settings=parse_assignments(settings, "--setting"))
    from ..pipeline.suggester import PairSuggester
    from ..workflows.discover.command import discover

    limits = {name: arguments.pop(name) for name in ("sentence_window", "max_distance")}
    result = discover(**arguments, suggester=PairSuggester(**limits))
    # Imported last, so that `discover` is the one to report a missing scikit-learn.
    from ..discovery.summary import rank_clusters
    from ..output.discovery_report import SCORE_HEADER, score_rows

    rows = [
        [
            *(c.number, c.type_pairs[0][0].replace("→", "->"), ", ".join(c.words[:5])),
            *("set aside" if c.set_aside else "yes" * c.worth_naming, f"{c.size:,}"),
        ]
        for c in rank_clusters(result.clusters)[:_MAX_ROWS]
    ]
    print_table(
        ["Cluster", "Commonest types", "Distinctive words", "Worth naming", "Pairs"], rows, left=4
    )
    if result.scores:
        typer.echo(f"Scores on the {result.scores['n_pairs']:,} pairs with a gold relation:")
        print_table(SCORE_HEADER, score_rows(result.scores))
    for note in result.notes:
        typer.echo(with_flags(note))
    n_pairs = sum(cluster.size for cluster in result.clusters)
    typer.echo(f"Saved {n_pairs:,} pair(s) in {len(result.clusters):,} cluster(s) to {output}.")
    purpose = "read its report.html, copy its names.csv here, name the clusters in that, and run"
    print_next(purpose, "name-clusters", output, "names.csv", "corpus.spacy")


@app.command("name-clusters")
def name_clusters_cli(
    folder: Path = typer.Argument(..., help="The folder that `discover` wrote."),
    names: Path = typer.Argument(..., help="Its names.csv, filled in: CSV, TSV or xlsx."),
    output: Path = OUTPUT,
    split: str | None = SPLIT,
    seed: int = SEED,
    encoding: str = ENCODING,
) -> None:
    """Turn named clusters into a training corpus."""
    from ..doc import NO_RELATION
    from ..workflows.name_clusters.command import name_clusters

    counts = name_clusters(folder, names, output, split=split, seed=seed, encoding=encoding)
    rows = [*counts.relations.most_common(), (NO_RELATION, counts.pairs - counts.related_pairs)]
    print_table(["Label", "Pairs"], [[label, f"{count:,}"] for label, count in rows])
    for path, count in counts.files.items():
        typer.echo(f"Wrote {count:,} docs to {path}")
    typer.echo("These label shares come from the clusters you kept. Calibrate the trained model.")
    suggest_train(counts.files)
