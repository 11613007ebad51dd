"""The factories behind `nlp.add_pipe`."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from thinc.api import Config, Model

from ..coref import linker, resolver  # noqa: F401
from ..doc import register_extensions
from ..entities import merger as entity_merger  # noqa: F401
from ..entities import (
    term_matcher,  # noqa: F401
    token_classifier,  # noqa: F401
)
from ..errors import warn
from ..layout import components  # noqa: F401
from ..models import classifiers, documents, facts, joint, losses, relation_model, shared_cnn  # noqa: F401
from ..models.transformer.entailment import DEFAULT_ENCODER
from ..models.transformer.loading import lock_transformers
from ..teachers.zero_shot.extractor import MAX_DISTANCE, ZeroShotExtractor
from ..teachers.zero_shot.verifier import RelationVerifier
from .adjuster import LabelShiftAdjuster
from .extractor import RelationExtractor
from .fitting.settings import SETTINGS, check_settings, check_survives_config
from .pairing.entities import REACH
from .runners.documents import DocumentRunner
from .runners.joint import JointRunner

_DEFAULT_MODEL = """
[model]
@architectures = "spacy-relshift.RelationModel.v1"

[model.encoder]
@architectures = "spacy-relshift.SharedCNN.v1"

[model.classifier]
@architectures = "spacy-relshift.SoftmaxClassifier.v1"
"""
_JOINT_MODEL = """
[model]
@architectures = "spacy-relshift.JointModel.v1"

[model.tok2vec]
@architectures = "spacy-relshift.TokenCNN.v1"

[model.classifier]
@architectures = "spacy-relshift.SoftmaxClassifier.v1"
"""


def register_factory(name: str, **options: Any) -> Callable[[Callable], Callable]:
    """As `Language.factory`, but this runs whenever spaCy starts, so it must not raise."""
    if not Language.has_factory(name):
        return Language.factory(name, **options)
    warn(
        f"Other code has registered the factory '{name}', so spacy-relshift leaves that name to "
        "it. Rename that factory to use spacy-relshift's component in this process."
    )
    return lambda function: function


_EXTRACTOR_CONFIG: dict[str, Any] = {
    "suggester": {"@misc": "spacy-relshift.PairSuggester.v1"},
    "grouping": None,
    "loss": {"@losses": "spacy-relshift.CrossEntropy.v1"},
    "symmetric_labels": [],
    "entity_map": None,
    "soft_targets": False,
}
EXTRACTOR_WEIGHTS = {
    "rel_micro_f": 1.0,
    "rel_micro_p": 0.0,
    "rel_micro_r": 0.0,
    "rel_macro_f": None,
    "rel_per_type": None,
}
_JOINT_CONFIG: dict[str, Any] = {
    "model": Config().from_str(_JOINT_MODEL)["model"],
    **_EXTRACTOR_CONFIG,
    "pairing": {"@misc": "spacy-relshift.MentionPairs.v1"},
    "mentions": "auto",
    "drops_possessives": False,
    "entity_threshold": 0.4,
    "name_swap_rate": 0.2,
    "relation_weight": 3.0,
    "scorer": {"@scorers": "spacy-relshift.JointScorer.v1"},
}
_JOINT_WEIGHTS = {
    **EXTRACTOR_WEIGHTS,
    "ents_f": 0.0,
    **dict.fromkeys(("ents_p", "ents_r", "ents_per_type")),
}


@register_factory(
    "relation_extractor",
    assigns=["doc._.relations", "doc._.relation_candidates"],
    default_config={
        "model": Config().from_str(_DEFAULT_MODEL)["model"],
        **_EXTRACTOR_CONFIG,
        "scorer": {"@scorers": "spacy-relshift.RelationScorer.v1"},
    },
    default_score_weights=EXTRACTOR_WEIGHTS,
)
def make_relation_extractor(
    nlp: Language,
    name: str,
    model: Model,
    suggester: Callable,
    grouping: Callable | None,
    loss: Callable,
    symmetric_labels: list[str],
    entity_map: dict[str, str | None] | None,
    scorer: Callable | None,
    soft_targets: bool = False,
) -> RelationExtractor:
    """Make the component that scores pairs of entities. See RelationExtractor."""
    for _, pipe in nlp.components:
        lock_transformers(getattr(pipe, "model", None))
    claim_extensions()
    return RelationExtractor(
        nlp.vocab,
        model,
        name,
        suggester=suggester,
        grouping=grouping,
        loss=loss,
        symmetric_labels=symmetric_labels,
        entity_map=entity_map,
        soft_targets=soft_targets,
        scorer=scorer,
    )


_JOINT_ASSIGNS = ["doc.ents", "doc.spans", "doc._.relations", "doc._.relation_candidates"]
_FACT_CONFIG = {
    **_JOINT_CONFIG,
    "model": {
        **_JOINT_CONFIG["model"],
        "@architectures": "spacy-relshift.FactModel.v1",
        "classifier": {"@architectures": "spacy-relshift.SigmoidClassifier.v1"},
    },
    # Its pairing weighs the loss by how rare facts are.
    "relation_weight": 1.0,
    "grouping": {"@misc": "spacy-relshift.Linker.v1"},
    "pairing": {"@misc": "spacy-relshift.EntityPairs.v1"},
    "suggester": {**_EXTRACTOR_CONFIG["suggester"], **REACH, "learn_type_pairs": True},
    "loss": {"@losses": "spacy-relshift.BinaryCrossEntropy.v1"},
}


@register_factory(
    "fact_extractor",
    assigns=[*_JOINT_ASSIGNS, "doc._.facts"],
    default_config=_FACT_CONFIG,
    default_score_weights=_JOINT_WEIGHTS,
)
@register_factory(
    "joint_extractor",
    assigns=_JOINT_ASSIGNS,
    default_config=_JOINT_CONFIG,
    default_score_weights=_JOINT_WEIGHTS,
)
def make_joint_extractor(
    nlp: Language,
    name: str,
    model: Model,
    suggester: Callable,
    grouping: Callable | None,
    pairing: Any,
    loss: Callable,
    symmetric_labels: list[str],
    entity_map: dict[str, str | None] | None,
    soft_targets: bool,
    mentions: str,
    drops_possessives: bool,
    entity_threshold: float,
    name_swap_rate: float,
    relation_weight: float,
    scorer: Callable | None,
) -> RelationExtractor:
    """Make an extractor that finds its own mentions. The two factories differ in their defaults."""
    claim_extensions()
    runner = DocumentRunner if model.has_ref("links") else JointRunner
    options: dict[str, Any] = {"mentions": mentions, "drops_possessives": drops_possessives}
    return RelationExtractor(
        nlp.vocab,
        model,
        name,
        runner=runner(model, entity_threshold, name_swap_rate, relation_weight, **options),
        grouping=grouping,
        pairing=pairing,
        suggester=suggester,
        loss=loss,
        symmetric_labels=symmetric_labels,
        entity_map=entity_map,
        soft_targets=soft_targets,
        scorer=scorer,
    )


_ENTAILMENT_CONFIG: dict[str, Any] = {
    "relations": None,
    "encoder": DEFAULT_ENCODER,
    "bfloat16": True,
    "entity_map": None,
    "scorer": {"@scorers": "spacy-relshift.RelationScorer.v1"},
}


@register_factory(
    "zero_shot_relation_extractor",
    assigns=["doc._.relations", "doc._.relation_candidates"],
    default_config={
        **_ENTAILMENT_CONFIG,
        "suggester": {**_EXTRACTOR_CONFIG["suggester"], "max_distance": MAX_DISTANCE},
        "grouping": None,
    },
    default_score_weights=EXTRACTOR_WEIGHTS,
)
def make_zero_shot_extractor(
    nlp: Language,
    name: str,
    relations: Any,
    encoder: str,
    bfloat16: bool,
    entity_map: dict[str, str | None] | None,
    suggester: Callable,
    grouping: Callable | None,
    scorer: Callable | None,
) -> ZeroShotExtractor:
    """Make the component that needs only descriptions of relations. See ZeroShotExtractor."""
    claim_extensions()
    return ZeroShotExtractor(
        nlp,
        name,
        relations=relations,
        encoder=encoder,
        bfloat16=bfloat16,
        entity_map=entity_map,
        suggester=suggester,
        grouping=grouping,
        scorer=scorer,
    )


@register_factory(
    "relation_verifier",
    requires=["doc._.relation_candidates"],
    assigns=["doc._.relations", "doc._.relation_candidates"],
    default_config=_ENTAILMENT_CONFIG,
    default_score_weights=EXTRACTOR_WEIGHTS,
)
def make_relation_verifier(
    nlp: Language,
    name: str,
    relations: Any,
    encoder: str,
    bfloat16: bool,
    entity_map: dict[str, str | None] | None,
    scorer: Callable | None,
) -> RelationVerifier:
    """Make the component that checks an extractor by entailment. See RelationVerifier."""
    claim_extensions()
    return RelationVerifier(
        nlp,
        name,
        relations=relations,
        encoder=encoder,
        bfloat16=bfloat16,
        entity_map=entity_map,
        scorer=scorer,
    )


@register_factory(
    "label_shift_adjuster",
    requires=["doc._.relation_candidates"],
    assigns=["doc._.relations"],
    default_config={
        **dict.fromkeys(SETTINGS),
        "scorer": {"@scorers": "spacy-relshift.AdjustedRelationScorer.v1"},
    },
    default_score_weights={
        "rel_adjusted_micro_f": 0.0,
        **{f"rel_adjusted_{key}": None for key in ("micro_p", "micro_r", "macro_f", "per_type")},
    },
)
def make_label_shift_adjuster(
    nlp: Language,
    name: str,
    train_priors: Any,
    target_priors: Any,
    min_score: Any,
    max_threshold: Any,
    entropy_threshold: Any,
    scorer: Callable | None,
) -> LabelShiftAdjuster:
    """Make the component that corrects for label shift. See LabelShiftAdjuster.

    The settings are typed as Any so that a wrong one gets our message and not the config's.
    """
    claim_extensions()
    values = (train_priors, target_priors, min_score, max_threshold, entropy_threshold)
    given = dict(zip(SETTINGS, values, strict=True))
    settings = check_settings(given)
    for key in SETTINGS:
        check_survives_config(key, given[key])
    return LabelShiftAdjuster(nlp, name, **settings, scorer=scorer)


def claim_extensions() -> None:
    for name in register_extensions():
        warn(
            f"Another package has registered Doc._.{name}. The components still work: read their "
            "result with spacy_relshift.get_relations(doc)."
        )
