"""The config that holds a plan: a shipped one, or the user's."""

import math
from pathlib import Path
from typing import Any

from confection import ConfigValidationError
from spacy.cli._util import parse_config_overrides
from thinc.api import Config

from ...coref.resolver import RESOLVER
from ...errors import RelshiftError
from ...layout.components import LAYOUT, RESTORE
from ..init_config import read_config
from .plan import N_EVALUATIONS, Plan

_EXTRACTORS = ("relation_extractor", "joint_extractor", "fact_extractor")
# A transformer of base size is fine-tuned more gently.
_BASE_RATE = 0.3
# A step of a fact_extractor reads a few whole documents.
_FACT_BATCHER = {
    "@batchers": "spacy.batch_by_words.v1",
    "size": 600,
    "tolerance": 0.2,
    "discard_oversize": False,
}


def read_own_config(path: Path) -> Config:
    if not path.is_file():
        raise RelshiftError(f"`config`: no file {path}. `relshift init-config` writes one.")
    try:
        config = Config().from_disk(path, interpolate=False)
    except (ConfigValidationError, UnicodeError) as error:
        raise RelshiftError(f"{path} is not a training config. {error}") from None
    if not {"nlp", "components"} <= config.keys():
        raise RelshiftError(f"{path} is not a training config: it needs [nlp] and [components].")
    return config


def make_config(
    plan: Plan,
    own: Config | None = None,
    *,
    lang: str,
    vectors: str | None = None,
    seed: int | None = None,
) -> Config:
    """Fill in a config. Only the paths of the corpora are left to set.

    own (Config | None): The user's. The plan then gives only what that leaves open, and what an
        option asked for.
    """
    config = _fill_shipped(plan, bool(vectors)) if own is None else _fill_own(plan, own.copy())
    _add_layout(config)
    config["nlp"]["lang"] = lang
    if seed is not None:
        config["system"]["seed"] = seed
    if plan.encoder:
        config["paths"]["transformer"] = plan.encoder
    if vectors:
        config["paths"]["vectors"] = vectors
    return config


def apply_overrides(config: Config) -> Config:
    """Apply SPACY_CONFIG_OVERRIDES, as `spacy train` does."""
    if not (overrides := parse_config_overrides([])):
        return config
    text = config.to_str(interpolate=False)
    return Config().from_str(text, interpolate=False, overrides=overrides)


def _fill_shipped(plan: Plan, has_vectors: bool) -> Config:
    config = Config().from_str(read_config(plan.config), interpolate=False)
    extractor, training = config["components"]["relation_extractor"], config["training"]
    model = extractor["model"]
    extractor["symmetric_labels"] = plan.symmetric
    extractor["suggester"].update(_get_reach(plan))
    if plan.is_ready:
        model["multilabel"] = plan.multilabel
    elif plan.multilabel:
        model["classifier"] = {"@architectures": "spacy-relshift.SigmoidClassifier.v1"}
    if plan.multilabel:
        extractor["loss"] = {"@losses": "spacy-relshift.BinaryCrossEntropy.v1"}
    if plan.is_ready and not plan.finds_entities:
        extractor["factory"] = "relation_extractor"
        for key in ("drops_possessives", "entity_threshold", "name_swap_rate", "relation_weight"):
            del extractor[key]
        for corpus in config["corpora"].values():
            corpus["gold_entities"] = True
    if plan.facts:
        extractor["factory"] = "fact_extractor"
        # It weighs its loss by how rare facts are.
        extractor.pop("relation_weight", None)
        extractor.pop("grouping", None)
        if not plan.is_ready:
            model["@architectures"] = "spacy-relshift.FactModel.v1"
        elif plan.has_local_ids:
            # There is nothing to link to, and this model learns which mentions are one entity.
            extractor["grouping"] = None
        config["corpora"]["train"]["max_length"] = 0
        training["batcher"] = {**_FACT_BATCHER}
    _set_grouping(extractor)
    _set_length(training, plan.steps)
    training["logger"] = {"@loggers": "spacy.ConsoleLogger.v3", "progress_bar": "train"}
    if plan.large and plan.config == "encoder":
        model["tok2vec"]["relative_rate"] *= _BASE_RATE
    elif plan.large:
        training["optimizer"]["learn_rate"]["peak_rate"] *= _BASE_RATE
    if has_vectors:
        (model.get("tok2vec") or model["encoder"])["include_static_vectors"] = True
    return config


def _fill_own(plan: Plan, config: Config) -> Config:
    for section in ("paths", "system", "training", "corpora"):
        config.setdefault(section, {})
    if plan.encoder and "transformer" not in config["paths"]:
        raise RelshiftError("`encoder` sets paths.transformer, which `config` doesn't have.")
    for part in ("train", "dev"):
        config["paths"][part] = None
        reader = {"@readers": "spacy-relshift.Corpus.v1", "path": f"${{paths.{part}}}"}
        config["corpora"].setdefault(part, reader)["path"] = reader["path"]
    for section in config["components"].values():
        if section.get("factory") in _EXTRACTORS:
            symmetric = section.get("symmetric_labels", plan.symmetric)
            if isinstance(symmetric, list):
                section["symmetric_labels"] = sorted({*symmetric, *plan.declared})
            default = {"@misc": "spacy-relshift.PairSuggester.v1", **_get_reach(plan)}
            section.setdefault("suggester", default)
            _set_grouping(section)
            if section["factory"] != "relation_extractor":
                section.setdefault("drops_possessives", True)
    training = config["training"]
    config["system"] = {"seed": 0, **config["system"]}
    training.setdefault("seed", "${system.seed}")
    training.setdefault("gpu_allocator", None)
    if plan.steps_given or not {"max_steps", "max_epochs"} & training.keys():
        _set_length(training, plan.steps)
    return config


def _add_layout(config: Config) -> None:
    """For a config that doesn't read past layout, as those of relations alone don't."""
    pipeline, training = config["nlp"]["pipeline"], config["training"]
    if LAYOUT not in pipeline:
        pipeline.insert(0, LAYOUT)
        training["annotating_components"] = [LAYOUT, *training.get("annotating_components", ())]
    if RESTORE not in pipeline:
        pipeline.append(RESTORE)
    for name in (LAYOUT, RESTORE):
        config["components"].setdefault(name, {"factory": name})


def _set_grouping(extractor: dict[str, Any]) -> None:
    grouping: dict[str, Any] = {**RESOLVER}
    if extractor["factory"] == "fact_extractor":
        # A model of facts reads across sentences, so it needs no pronoun to join them.
        grouping = {
            "@misc": "spacy-relshift.Linker.v1",
            "resolver": {**grouping, "pronouns": False},
        }
    extractor.setdefault("grouping", grouping)


def _get_reach(plan: Plan) -> dict[str, Any]:
    return {
        "sentence_window": plan.sentence_window,
        "max_distance": plan.max_distance,
        "learn_type_pairs": True,
    }


def _set_length(training: dict[str, Any], steps: int) -> None:
    # spaCy evaluates at multiples of the frequency, and the last step should be one.
    training.update(max_steps=steps, eval_frequency=math.ceil(steps / N_EVALUATIONS), patience=0)
