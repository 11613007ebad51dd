from spacy_relshift.corpus.reader import make_example
from tests.util import make_doc, make_docs


def test_an_entity_that_the_sentencizer_cuts_is_learned(workshop):
    nlp = workshop.initialize("joint")
    cut = make_doc(nlp.vocab, "Ada left St . Louis", [(0, 1, "PER"), (2, 5, "LOC")])
    docs = [cut, *make_docs(nlp.vocab, 2)]
    assert len(list(nlp.get_pipe("sentencizer")(nlp.make_doc(cut.text)).sents)) == 2
    optimizer = nlp.resume_training()
    annotates = nlp.config["training"]["annotating_components"]
    for _ in range(30):
        examples = [make_example(nlp, doc, gold_entities=False) for doc in docs]
        nlp.update(examples, sgd=optimizer, annotates=annotates)
    assert [span.text for span in nlp(cut.text).ents] == ["Ada", "St . Louis"]
