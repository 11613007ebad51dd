"""The main table of Ye et al. (2019): every model, unadjusted and with each correction."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import srsly
import wasabi
from spacy.language import Language
from spacy.util import load_config_from_str

from spacy_relshift.assembly.pipelines import predict_examples
from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.entities.roles import get_extractor
from spacy_relshift.errors import RelshiftError, suggest
from spacy_relshift.files import atomic_output
from spacy_relshift.shift.protocol import UNADJUSTED
from spacy_relshift.workflows.evaluate.protocol import check_protocol, run_protocol
from spacy_relshift.workflows.init_config import read_config

from .runs import fingerprint, train_once
from .trim_vectors import trim_vectors

MODELS = (
    *("cotype", "logistic", "rehession"),
    *("cnn", "pcnn", "bilstm", "bigru", "palstm", "pcnn_att", "bigru_att"),
)
_METHODS = ("max-threshold", "entropy-threshold", "ba-set", "auto")
# A fixed bias changes training, so BA-Fix has an unadjusted score of its own.
_FIXED = "fixed, unadjusted"
_COLUMNS = (UNADJUSTED, *_METHODS[:-1], _FIXED, "ba-fix", "auto")
_MODEL = "components.relation_extractor.model"
_SHARE = 0.2


def study_paper(
    train_path: Path,
    dev_path: Path,
    test_path: Path,
    output: Path,
    *,
    models: Sequence[str] = MODELS,
    vectors: str | None = None,
    n_draws: int = 100,
    seed: int = 0,
    overrides: Mapping[str, Any] | None = None,
) -> dict[str, dict[str, Any]]:
    """Train each model with a learned bias and with a fixed one, and score both by the protocol.

    output (Path): Gets results.json and the models, which a rerun reuses.
    models (Sequence[str]): Names of shipped configs.
    vectors (str | None): A pipeline with word vectors.
    overrides (Mapping[str, Any] | None): Config settings for every run. "model.NAME" sets NAME
        wherever a model has such a setting. With "model.fixed_bias", only that form is trained.
    RETURNS (dict[str, dict[str, Any]]): For each model, what `measure` gives.
    """
    check_protocol(_SHARE, n_draws, _METHODS)
    corpora = [train_path, dev_path, test_path]
    data_key = fingerprint(corpora, vectors)
    paths = {"paths.train": str(train_path), "paths.dev": str(dev_path)}
    plans = _plan(models, {"system.seed": seed, **(overrides or {})})
    if vectors:
        trimmed = output / f"vectors-{data_key}"
        if not trimmed.exists():
            trim_vectors(vectors, corpora, trimmed)
        paths["paths.vectors"] = str(trimmed)

    def get_trained(name: str, settings: Mapping[str, Any]) -> Language:
        folder = output / f"{name}-{fingerprint([], [data_key, read_config(name), settings])}"
        return train_once(read_config(name), folder, {**settings, **paths})

    results = {}
    for name, runs in plans.items():
        pipelines = [get_trained(name, settings) for settings in runs]
        results[name] = measure(pipelines, test_path, n_draws=n_draws, seed=seed)
        with atomic_output(output / "results.json") as staged:
            srsly.write_json(staged, results)
    return results


def measure(
    pipelines: Sequence[Language], test_path: Path, *, n_draws: int = 100, seed: int = 0
) -> dict[str, Any]:
    """Run the protocol on a model and, if it is given too, on its form with a fixed bias.

    RETURNS (dict[str, Any]): The test set's `negative_share`, and each method's `outcomes`.
    """
    outcomes = {}
    for nlp in pipelines:
        model = get_extractor(nlp).make_header()["model"]
        fixed = bool(model and model["fixed_bias"])
        examples = predict_examples(nlp, read_corpus(test_path, nlp), "gold")
        methods = ["ba-fix"] if fixed else _METHODS
        found = run_protocol(
            nlp, examples, share=_SHARE, n_draws=n_draws, methods=methods, seed=seed
        )
        for method, outcome in found.outcomes.items():
            outcomes[_FIXED if fixed and method == UNADJUSTED else method] = asdict(outcome)
    return {"negative_share": found.negative_share, "outcomes": outcomes}


def format_tables(results: Mapping[str, Mapping[str, Any]]) -> str:
    """Lay out micro-F1, then the share of pairs called negative, by model and method."""
    columns = [c for c in _COLUMNS if any(c in found["outcomes"] for found in results.values())]

    def tabulate(key: str) -> str:
        rows = [
            [name, *(_percent(found["outcomes"].get(column), key) for column in columns)]
            for name, found in results.items()
        ]
        aligns: Any = ["l", *"r" * len(columns)]
        return wasabi.table(rows, header=["Model", *columns], divider=True, aligns=aligns)

    share = next(iter(results.values()))["negative_share"]
    return (
        f"Micro-F1\n{tabulate('f1')}\n"
        f"Pairs called negative, % (the test set has {100 * share:.1f})\n"
        f"{tabulate('negative_share')}"
    )


def _percent(outcome: Mapping[str, Any] | None, key: str) -> str:
    return "-" if outcome is None else f"{100 * outcome[key]:.1f}"


def _plan(models: Sequence[str], overrides: Mapping[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """Spell out the settings of each model's runs, so that a bad name stops the study early."""
    if not models:
        raise RelshiftError(f"Name at least one model, such as {', '.join(MODELS)}.")
    wanted = {k.removeprefix("model."): v for k, v in overrides.items() if k.startswith("model.")}
    common = {k: v for k, v in overrides.items() if not k.startswith("model.")}
    plans = {}
    known: set[str] = set()
    for name in models:
        config = load_config_from_str(read_config(name))
        places = list(_walk(config["components"]["relation_extractor"]["model"], _MODEL))
        known.update(key for key, _ in places)
        settings = {**common, **{path: wanted[key] for key, path in places if key in wanted}}
        biases = [path for key, path in places if key == "fixed_bias"]
        kinds = [wanted["fixed_bias"]] if "fixed_bias" in wanted else [False, True]
        runs = [{**settings, path: fixed} for path in biases for fixed in kinds]
        plans[name] = runs or [settings]
    for key in wanted.keys() - known:
        raise RelshiftError(
            f"None of the models has a setting '{key}'. {suggest(key, sorted(known))}"
        )
    return plans


def _walk(section: Mapping[str, Any], path: str) -> Iterator[tuple[str, str]]:
    """YIELDS (tuple[str, str]): The name of each setting in a config section, and its path."""
    for key, value in section.items():
        if isinstance(value, dict):
            yield from _walk(value, f"{path}.{key}")
        elif not key.startswith("@"):
            yield key, f"{path}.{key}"
