"""The paper's resampling protocol, for a pipeline and a correctly labelled corpus."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from spacy.language import Language
from spacy.training import Example

from ...entities.roles import get_extractor
from ...errors import RelshiftError
from ...pipeline.fitting.fits import make_setup
from ...pipeline.fitting.samples import ScoredCorpus, collect_sample
from ...progress import progress
from ...shift.methods import METHODS, check_method
from ...shift.protocol import Outcome, compare_methods, draw_samples

MAX_DRAWS = 10_000


@dataclass(frozen=True)
class Protocol:
    """
    n_drawn (int): The sentences in each clean sample, of `n_sentences` with a pair or a relation.
    negative_share (float): The share of candidate pairs with no gold relation.
    outcomes (dict[str, Outcome]): For "unadjusted", then for each method.
    """

    share: float
    n_draws: int
    n_drawn: int
    n_sentences: int
    negative_share: float
    outcomes: dict[str, Outcome]


def run_protocol(
    nlp: Language,
    examples: Iterable[Example] | ScoredCorpus,
    *,
    share: float = 0.2,
    n_draws: int = 100,
    methods: Sequence[str] | None = None,
    seed: int = 0,
) -> Protocol:
    """Fit each method to random clean samples, and score the rest. The encoder runs once.

    nlp (Language): The pipeline that scored the examples. Its adjuster plays no part.
    examples (Iterable[Example] | ScoredCorpus): As `predict_examples` gives them.
    methods (Sequence[str] | None): By default, all that the model allows.
    """
    methods = check_protocol(share, n_draws, methods)
    extractor = get_extractor(nlp)
    if not isinstance(examples, ScoredCorpus):
        examples = collect_sample(examples, extractor=extractor)
    data = examples.sample
    setup = make_setup(examples, {}, getattr(extractor, "held_out", None))
    lacks = {
        "ba-fix": not setup.fixed_bias,
        "entropy-threshold": data.layout.multilabel,
        "refit": data.vectors is None,
        "bbse": setup.held_out is None,
    }
    barred = {method for method, is_barred in lacks.items() if is_barred}
    for method in barred.intersection(methods):
        # The method's own message says what it needs.
        METHODS[method](data, setup)
    draws = draw_samples(data.n_sentences, share, n_draws, seed)
    outcomes = compare_methods(
        data,
        setup,
        methods or [method for method in METHODS if method not in barred],
        progress(draws, "Resampling", total=n_draws, unit="draws"),
    )
    n_drawn = round(share * data.n_sentences)
    negative_share = float(data.gold[:, 0].mean())
    return Protocol(share, n_draws, n_drawn, data.n_sentences, negative_share, outcomes)


def check_protocol(share: float, n_draws: int, methods: Sequence[str] | None) -> list[str]:
    """Refuse bad options before any work is done. RETURNS (list[str]): The methods' names."""
    if not 0 < share < 1:
        raise RelshiftError(f"`resample` is a share between 0 and 1, as 0.2. Got {share:g}.")
    if not 1 <= n_draws <= MAX_DRAWS:
        raise RelshiftError(f"`n_draws` must be from 1 to {MAX_DRAWS:,}. Got {n_draws:,}.")
    return list(dict.fromkeys(map(check_method, methods or ())))
