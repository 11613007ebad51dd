"""What every file in configs/ must do."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy
import pytest
import spacy
from numpy.testing import assert_allclose
from spacy.tokens import Doc

from spacy_relshift.assembly.pipelines import choose_entities, predict_examples
from spacy_relshift.corpus.reader import make_example
from spacy_relshift.doc import NO_RELATION, set_pairs
from spacy_relshift.pipeline.fitting.samples import collect_sample
from spacy_relshift.pipeline.fitting.settings import resolve_settings
from spacy_relshift.workflows.calibrate import fit_adjuster
from tests.models.encoder_util import CONFIGS
from tests.util import TEMPLATES, make_doc, make_docs, score_table, strip, triples

# One config of each family: pairs from a shared CNN, a network for each pair, features, a marker
# transformer, a listener, and entities and relations from one pass of a CNN or a transformer.
FAMILIES = (
    "default",
    "pcnn",
    "logistic",
    "transformer",
    "transformer_listener",
    "fast",
    "accurate",
)


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(name, marks=() if name in FAMILIES else pytest.mark.heavy) for name in CONFIGS
    ],
)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def nlp(workshop, name):
    # The position-aware LSTM is slow to learn, and so is a transformer that is not pretrained.
    return workshop.train(name, steps=120 if name in ("palstm", "accurate", "encoder") else 60)


def prepare(nlp, docs):
    gold = choose_entities(nlp, None) == "gold"
    return [make_example(nlp, doc, gold_entities=gold) for doc in docs]


def run(nlp, docs=None, **options):
    examples = prepare(nlp, docs or make_docs(nlp.vocab, 24))
    return list(nlp.pipe([example.predicted for example in examples], **options))


@pytest.mark.parametrize("other", sorted({*CONFIGS} - {*FAMILIES}))
def test_every_other_config_trains_saves_and_predicts(workshop, tmp_path, other):
    nlp = workshop.train(other, steps=2)
    nlp.to_disk(tmp_path)
    # A model that has hardly been trained finds no entities, so it is given them.
    scores = [
        score_table(x.pipe(strip(x, make_docs(x.vocab, 6)))) for x in (nlp, spacy.load(tmp_path))
    ]
    assert numpy.size(scores) and numpy.isfinite(scores).all()
    assert_allclose(*scores, atol=1e-6)


def test_overfits(nlp):
    gold = make_docs(nlp.vocab, 24)
    assert [triples(doc) for doc in run(nlp)] == [triples(doc) for doc in gold]


def test_same_after_saving(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    assert_allclose(score_table(run(spacy.load(tmp_path))), score_table(run(nlp)), atol=1e-6)


def test_same_when_the_first_calls_come_from_four_threads(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    fresh, start = spacy.load(tmp_path), Barrier(4)

    def work(example):
        start.wait()
        return fresh(example.predicted)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            docs = list(pool.map(work, prepare(fresh, make_docs(fresh.vocab, 4))))
    finally:
        sys.setswitchinterval(interval)
    assert_allclose(score_table(docs), score_table(run(nlp, make_docs(nlp.vocab, 4))), atol=1e-4)


def test_training_resumes_after_loading(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    optimizer = loaded.resume_training()
    loaded.update(prepare(loaded, make_docs(loaded.vocab, 6, seed=3)), sgd=optimizer)
    assert score_table(run(loaded)) != score_table(run(spacy.load(tmp_path)))


def test_same_after_pickling(nlp, tmp_path):
    original = nlp
    if any(getattr(pipe, "listeners", None) for _, pipe in nlp.pipeline):
        # In training, spaCy leaves a closure on each listener.
        nlp.to_disk(tmp_path)
        original = spacy.load(tmp_path)
    copy = pickle.loads(pickle.dumps(original))
    assert_allclose(score_table(run(copy)), score_table(run(nlp)), atol=1e-6)


@pytest.mark.parametrize("batch_size", [1, 5])
def test_same_at_any_batch_size(nlp, batch_size):
    assert_allclose(score_table(run(nlp, batch_size=batch_size)), score_table(run(nlp)), atol=1e-4)


def test_predicts_on_next_to_nothing(nlp):
    assert list(nlp.pipe([])) == []
    assert nlp("")._.relations == ()
    docs = [Doc(nlp.vocab), make_doc(nlp.vocab, "Ada", [(0, 1, "PER")]), nlp.make_doc("\n")]
    assert [doc._.relation_candidates for doc in nlp.pipe(docs)] == [(), (), ()]


def test_scores_a_pair_of_one_token_sentences(nlp):
    ents = [(0, 1, "PER"), (1, 2, "LOC")]
    doc = make_doc(nlp.vocab, "Ada Oslo", ents, sent_starts=[True, True])
    set_pairs(doc, [doc.ents])
    (scores,) = score_table([nlp(doc)])
    assert numpy.isfinite(scores).all()


def test_the_adjuster_can_use_the_scores(nlp):
    def negative_mass(docs):
        return sum(c.scores[NO_RELATION] for doc in docs for c in doc._.relation_candidates)

    docs = run(nlp)
    assert 0 < negative_mass(docs) < len(score_table(docs))
    config = {"target_priors": {"works_for": 1e-30}}
    adjuster = spacy.blank("en").add_pipe("label_shift_adjuster", config=config)
    assert {r.label for doc in docs for r in adjuster(doc)._.relations} == {"born_in"}


def test_a_refit_gives_the_scores_that_it_was_fitted_to_give(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    copy, entities = spacy.load(tmp_path), choose_entities(nlp, None)
    gold = make_docs(
        copy.vocab, 24, templates=[(t, r * ("birthplace" not in t)) for t, r in TEMPLATES]
    )
    before = collect_sample(predict_examples(copy, gold, entities)).sample
    priors = fit_adjuster(copy, gold, entities, "refit").settings["calibration"]["priors"]
    examples = list(predict_examples(copy, gold, entities))
    after = collect_sample(examples).sample
    # Sample.log_loss caps a very sure mistake, and the fit does not.
    new, old = (-(s.targets * numpy.log(s.scores + 1e-30)).sum() for s in (after, before))
    assert new < 0.8 * old
    adjustment = resolve_settings(
        copy.get_pipe("label_shift_adjuster").settings, collect_sample(examples).header
    )
    assert_allclose(after.rescore(adjustment).mean(axis=0), list(priors.values()), atol=1e-4)


def test_same_seed_same_model_and_nothing_is_no_harm(workshop, name):
    first, again, other = (workshop.train(name, steps=2, seed=seed) for seed in (1, 1, 2))

    def weigh(nlp):
        model = nlp.get_pipe("relation_extractor").model
        nodes = [n for _, pipe in nlp.pipeline for n in getattr(pipe, "model", model).walk()]
        weights = [n.get_param(p).ravel() for n in nodes for p in n.param_names if n.has_param(p)]
        return numpy.concatenate(weights)

    assert numpy.array_equal(weigh(first), weigh(again))
    assert not numpy.array_equal(weigh(first), weigh(other))

    optimizer = first.resume_training()
    first.update([], sgd=optimizer)
    first.update(prepare(first, [make_doc(first.vocab, "Ada", [(0, 1, "PER")], [])]), sgd=optimizer)
    assert numpy.isfinite(weigh(first)).all()
