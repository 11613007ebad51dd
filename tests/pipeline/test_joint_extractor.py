"""Entities and relations from one pass. test_contract.py has what every config must do."""

import random

import numpy
import pytest
import spacy
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import fix_random_seed

from spacy_relshift import RelshiftError, set_relations
from spacy_relshift.corpus.reader import make_example
from spacy_relshift.doc.arguments import get_arguments, set_arguments
from spacy_relshift.models.entities import SpanScores, choose_entities
from spacy_relshift.pipeline.training.name_swaps import NameSwapper
from spacy_relshift.pipeline.training.targets import align_example
from tests.models.encoder_util import Workshop, assert_gradient
from tests.util import make_doc, make_docs, score_table, train, triples

SMALL = {"tok2vec": {"width": 48, "embed_size": 2000, "dilations": [1, 2]}, "width": 48}


def make_joint(docs, steps=90, **config):
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    nlp.add_pipe("joint_extractor", config={"model": SMALL, **config})
    examples = [make_example(nlp, doc, gold_entities=False) for doc in docs(nlp.vocab)]
    return train(nlp, examples, steps)


@pytest.fixture(scope="module")
def nlp():
    return make_joint(make_docs)


def entities(doc):
    return [(span.text, span.label_) for span in get_arguments(doc)]


def test_a_string_gives_entities_and_relations(nlp):
    doc = nlp("Pillar Books hired Gus , who was born in New Delhi .")
    assert entities(doc) == [("Pillar Books", "ORG"), ("Gus", "PER"), ("New Delhi", "LOC")]
    assert triples(doc) == [("Gus", "works_for", "Pillar Books"), ("Gus", "born_in", "New Delhi")]
    assert numpy.allclose(numpy.sum(score_table([doc]), axis=1), 1, atol=1e-5)


def test_given_entities_are_kept_in_a_batch_with_plain_text(nlp):
    given = make_doc(nlp.vocab, "Ben Okri was born in Oslo .", [(1, 2, "PER"), (5, 6, "LOC")])
    docs = list(nlp.pipe([given, given.text, make_doc(nlp.vocab, given.text)]))
    assert [[span.text for span in doc.ents] for doc in docs] == [
        ["Okri", "Oslo"],
        ["Ben Okri", "Oslo"],
        [],
    ]
    assert triples(docs[0]) == [("Okri", "born_in", "Oslo")]


def test_predict_leaves_the_docs_alone(nlp):
    doc = nlp.make_doc("Ada was born in Oslo .")
    assert len(nlp.get_pipe("joint_extractor").predict([doc])[0].mentions[0]) == 2
    assert not doc.has_annotation("ENT_IOB") and not doc.user_data


def test_a_sentence_scores_the_same_alone_and_after_thousands_of_tokens(nlp):
    text = "Ada was born in Oslo . "
    alone, long = nlp(text), nlp(text * 2000)
    assert len(long._.relations) == 2000
    assert numpy.allclose(score_table([long])[-2:], score_table([alone]), atol=1e-4)


def test_line_breaks_make_no_difference(nlp):
    doc = nlp("\nBen\nOkri was  born in\nOslo .\n")
    assert triples(doc) == [("Ben\nOkri", "born_in", "Oslo")]


def test_it_runs_in_two_processes_and_when_sourced(nlp):
    other = spacy.blank("en")
    other.add_pipe("joint_extractor", source=nlp)
    docs = list(other.pipe(["Ada was born in Oslo ."] * 2, n_process=2, batch_size=1))
    assert [triples(doc) for doc in docs] == [[("Ada", "born_in", "Oslo")]] * 2


def test_nested_entities_and_those_that_end_inside_a_token_are_learned():
    def docs(vocab):
        for place in ("Oslo", "Lima", "Quito"):
            doc = Doc(
                vocab, words=["Bank", "of", place, "hired", "Ada", "X"], spaces=[1, 1, 1, 1, 0, 0]
            )
            spans = [Span(doc, 0, 3, "ORG"), Span(doc, 2, 3, "LOC"), Span(doc, 4, 5, "PER")]
            set_arguments(doc, spans)
            set_relations(
                doc, [(spans[0], spans[1], "based_in"), (spans[2], spans[0], "works_for")]
            )
            yield doc

    doc = make_joint(docs)("Bank of Lima hired AdaX")
    assert [span.text for span in doc.ents] == ["Bank of Lima", "AdaX"]
    assert [span.text for span in doc.spans["arguments"]] == ["Bank of Lima", "Lima", "AdaX"]
    assert [label for _, label, _ in triples(doc)] == ["based_in", "works_for"]


def test_fine_tuning_adds_an_entity_type_and_a_label(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    tuned = spacy.load(tmp_path)
    new = make_doc(
        tuned.vocab, "Ada plays chess .", [(0, 1, "PER"), (2, 3, "GAME")], [(0, 1, "plays")]
    )
    docs = [*[new] * 6, *make_docs(tuned.vocab, 12)]
    train(tuned, [make_example(tuned, d, gold_entities=False) for d in docs], 40, initialize=False)
    tuned.to_disk(tmp_path)
    assert triples(spacy.load(tmp_path)(new.text)) == [("Ada", "plays", "chess")]


def test_wrongly_found_spans_add_negative_pairs(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    extractor = loaded.get_pipe("joint_extractor")
    extractor.runner.swapper.rate = 0
    gold = make_doc(loaded.vocab, "Ada was born in Oslo .", [(0, 1, "PER")], [])
    loaded.update([make_example(loaded, gold, gold_entities=False)], sgd=False)
    assert extractor.label_counts == {"NO_RELATION": 2, "born_in": 0, "works_for": 0}


def test_the_gradient_of_both_heads_reaches_the_encoder():
    quiet = {"word_dropout": 0, "entity_dropout": 0, "adversarial_step": 0}
    model = {**SMALL, "tok2vec": {**SMALL["tok2vec"], **quiet}}
    # The loss that is reported is not weighted.
    settings = {"name_swap_rate": 0, "entity_threshold": 0.99, "relation_weight": 1}
    nlp = make_joint(make_docs, 5, model=model, **settings)
    extractor = nlp.get_pipe("joint_extractor")
    examples = [make_example(nlp, doc, gold_entities=False) for doc in make_docs(nlp.vocab, 4)]
    n_tokens = sum(len(example.predicted) for example in examples)

    def loss():
        fix_random_seed(0)
        return extractor.update(examples)["joint_extractor"] * n_tokens

    loss()
    network, name = extractor.model.get_ref("tok2vec").layers[0], "convolutions.1.weight"
    assert_gradient(loss, network.get_param(name), network.get_grad(name).copy())


def test_the_relation_weight_scales_what_the_pairs_give_the_encoder():
    model = {**SMALL, "tok2vec": {**SMALL["tok2vec"], "adversarial_step": 0}}
    nlp = make_joint(make_docs, 5, model=model)

    def gradient(weight):
        settings = {**nlp.config["components"]["joint_extractor"], "relation_weight": weight}
        weighted = spacy.blank("en")
        extractor = weighted.add_pipe(settings.pop("factory"), config=settings)
        extractor.from_bytes(nlp.get_pipe("joint_extractor").to_bytes())
        fix_random_seed(0)
        extractor.update(
            [make_example(nlp, d, gold_entities=False) for d in make_docs(nlp.vocab, 4)]
        )
        return extractor.model.get_ref("tok2vec").layers[0].get_grad("convolutions.1.weight")

    one, two, four = map(gradient, (1, 2, 4))
    assert abs(two - one).max() > 1e-4
    numpy.testing.assert_allclose(four - two, 2 * (two - one), atol=1e-4)


def test_a_transformer_learns_at_its_relative_rate(tmp_path):
    rate = {"components.relation_extractor.model.tok2vec.relative_rate": 0.01}
    nlp = Workshop(tmp_path).initialize("encoder", **rate)
    model = nlp.get_pipe("relation_extractor").model
    weights = model.get_ref("tok2vec").layers[0].transformer.encoder.layer[0].output.dense.weight
    before = weights.detach().clone()
    train(
        nlp, [make_example(nlp, d, gold_entities=False) for d in make_docs(nlp.vocab, 6)], 2, False
    )
    assert 0 < (weights - before).abs().max() < 2 * 0.003 * 0.011


@pytest.mark.parametrize(("nested", "kept"), [(False, [[0, 3]]), (True, [[0, 3], [1, 2]])])
def test_spans_that_cross_are_never_both_chosen(nested, kept):
    places, sure = numpy.array([[0, 3], [1, 2], [2, 4], [5, 6]]), numpy.array([0.9, 0.7, 0.8, 0.3])
    spans = SpanScores(places, numpy.column_stack([1 - sure, sure]))
    assert choose_entities(spans, threshold=0.4, nested=nested).places.tolist() == kept


def test_swapped_names_keep_their_types_and_relations(blank):
    random.seed(0)
    swapper, texts = NameSwapper(1.0), set()
    for gold in make_docs(blank.vocab, 60):
        item = swapper(align_example(Example(blank(gold.text), gold), "arguments", ()), "arguments")
        places = {(span.start, span.end): span.label_ for span in item.doc.ents}
        assert list(places.values()) == [span.label_ for span in gold.ents]
        found = [(places[k[:2]], *labels, places[k[2:]]) for k, labels in item.gold.items()]
        assert found == [(r.head.label_, r.label, r.tail.label_) for r in gold._.relations]
        texts.add(item.doc.text != gold.text)
    assert True in texts


def test_another_kind_of_model_is_refused(blank):
    model = blank.get_factory_meta("relation_extractor").default_config["model"]
    with pytest.raises(RelshiftError, match="JointModel"):
        blank.add_pipe("joint_extractor", config={"model": model})
