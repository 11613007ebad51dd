"""The factories of the trainable extractors and the adjuster."""

from collections.abc import Callable
from typing import Any, TypeVar

from spacy.language import Language
from thinc.api import Model

from ..coref import linker, resolver  # noqa: F401
from ..doc import claim_extensions
from ..entities import adapter, merger, term_matcher, token_classifier  # noqa: F401
from ..errors import warn
from ..layout import components  # noqa: F401
from ..models import classifiers, documents, facts, joint, losses, relation_model, shared_cnn  # noqa: F401
from ..models.transformer.loading import lock_transformers
from .adjuster import LabelShiftAdjuster
from .extractor import RelationExtractor
from .fitting.settings import SETTINGS
from .pairing.entities import REACH
from .runners.documents import DocumentRunner
from .runners.joint import JointRunner

_Factory = TypeVar("_Factory", bound=Callable)
_DEFAULT_MODEL = {
    "@architectures": "spacy-relshift.RelationModel.v1",
    "encoder": {"@architectures": "spacy-relshift.SharedCNN.v1"},
    "classifier": {"@architectures": "spacy-relshift.SoftmaxClassifier.v1"},
}
_JOINT_MODEL = {
    "@architectures": "spacy-relshift.JointModel.v1",
    "tok2vec": {"@architectures": "spacy-relshift.TokenCNN.v1"},
    "classifier": _DEFAULT_MODEL["classifier"],
}


def register_factory(name: str, **options: Any) -> Callable[[_Factory], _Factory]:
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
    "model": _JOINT_MODEL,
    **_EXTRACTOR_CONFIG,
    "pairing": {"@misc": "spacy-relshift.MentionPairs.v1"},
    "mentions": "auto",
    "drops_possessives": False,
    "entity_threshold": 0.4,
    "name_swap_rate": 0.2,
    # On the dev sets of CoNLL04 and SciERC, 3 scores about three points more than 1.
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
        "model": _DEFAULT_MODEL,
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
    runner = DocumentRunner if model.has_ref("links") and grouping is None else JointRunner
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


make_label_shift_adjuster = register_factory(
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
)(LabelShiftAdjuster)
