import numpy

from spacy_relshift.discovery.contexts import MAX_SURROUNDINGS, Contexts
from spacy_relshift.discovery.cooccurrence import cooccurrence
from spacy_relshift.discovery.summary import as_text, mark_pair
from tests.util import make_doc


def terms(contexts, counts):
    return [sorted(contexts.tokens.terms[i] for i in row.indices) for row in counts]


def test_the_parts_of_a_context(blank):
    words = "Rain fell . Young Ada was Born , in New York today . Snow came"
    starts = [i in (0, 3, 13) for i in range(15)]
    doc = make_doc(blank.vocab, words, sent_starts=starts)
    other = make_doc(blank.vocab, "Acme hired Gus")
    contexts = Contexts([(other[2:], other[:1]), (doc[4:5], doc[9:11]), (doc[9:11], doc[10:11])])
    assert terms(contexts, contexts.between()) == [["hired"], ["born"], []]
    assert terms(contexts, contexts.between(stop_words=True))[1] == [",", "born", "in", "was"]
    assert terms(contexts, contexts.tails()) == [["acme"], ["new", "york"], ["york"]]
    assert terms(contexts, contexts.outside())[:2] == [[], ["today", "young"]]
    assert contexts.head_first.tolist() == [False, True, True]
    shown = [as_text(mark_pair(contexts.sentence(i), *contexts.pairs[i])) for i in range(3)]
    assert shown == [
        "[tail Acme] hired [head Gus]",
        "Young [head Ada] was Born , in [tail New York] today .",
        "Young Ada was Born , in [head New ][tail York] today .",
    ]


def test_a_doc_with_no_sentences_gives_a_bounded_context(blank):
    doc = make_doc(blank.vocab, ["word"] * 5000)
    contexts = Contexts([(doc[2000:2001], doc[2002:2003])])
    assert len(contexts.sentence(0)) == 3 + 2 * MAX_SURROUNDINGS


def test_background_text_makes_synonyms_alike(blank):
    texts = ["Ada founded Acme", "Gus launched Vexa", "Ben married Dora"]
    docs = [make_doc(blank.vocab, text) for text in texts]
    contexts = Contexts([(doc[:1], doc[2:]) for doc in docs])
    background = [blank("founded a company"), blank("launched a company")]
    alone, helped = (cooccurrence(contexts, background=b).rows for b in ([], background))
    assert alone[0] @ alone[1] == 0
    assert helped[0] @ helped[1] > 0 and numpy.dot(helped[0], helped[2]) == 0
