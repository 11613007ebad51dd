"""Draw relations.svg, the picture in the README and in visualise.md."""

from pathlib import Path

import spacy
from spacy.tokens import Doc

from spacy_relshift import NO_RELATION, Relation, render

LABELS = ("born_in", "founded", "based_in", "works_for", "lives_in")

# A text, its entities, and for some pairs of them a label with its raw probability.
EXAMPLES = [
    (
        "Born in Warsaw, Marie Curie founded the Radium Institute in Paris.",
        {"Warsaw": "GPE", "Marie Curie": "PERSON", "Radium Institute": "ORG", "Paris": "GPE"},
        [(1, 0, "born_in", 0.95), (1, 2, "founded", 0.9), (2, 3, "based_in", 0.85)],
    ),
    (
        "Alan Turing joined the University of Manchester after a visit to Princeton.",
        {
            "Alan Turing": "PERSON",
            "University of Manchester": "ORG",
            "Manchester": "GPE",
            "Princeton": "GPE",
        },
        [(0, 1, "works_for", 0.42), (1, 2, "based_in", 0.9), (0, 3, "lives_in", 0.58)],
    ),
]


def make_docs() -> list[Doc]:
    nlp = spacy.blank("en")
    even = dict.fromkeys([NO_RELATION, *LABELS], 1.0)
    priors = {"train_priors": even, "target_priors": {**even, "works_for": 3.0, "lives_in": 0.3}}
    nlp.add_pipe("label_shift_adjuster", config=priors)
    docs = []
    for text, entities, pairs in EXAMPLES:
        doc = nlp.make_doc(text)
        doc.spans["arguments"] = spans = [
            doc.char_span(text.index(name), text.index(name) + len(name), label)
            for name, label in entities.items()
        ]
        doc._.relation_candidates = [
            Relation(spans[head], spans[tail], label, score) for head, tail, label, score in pairs
        ]
        docs.append(nlp(doc))
    return docs


if __name__ == "__main__":
    render(make_docs(), Path(__file__).with_name("relations.svg"), changes=True, scores=True)
