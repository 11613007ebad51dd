"""Training on the text that a pipeline will be shown, and having it read past layout."""

from collections import Counter
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import Config

from ...doc.arguments import get_arguments
from ...entities.adapter import POSSESSIVES
from ...layout.capitals import CommonWords
from ...layout.components import LAYOUT, Layout
from ...pipeline.assembly import add_layout, drop_possessives, get_extractor


def clean_docs(nlp: Language, *parts: list[Doc]) -> list[list[Doc]]:
    """Some sets of annotated Docs without their layout. The first is the training set."""
    layout = Layout()
    layout.common_words = CommonWords.learn(doc.text for doc in parts[0])
    return [[layout.clean(doc, doc.text, nlp)[0] for doc in docs] for docs in parts]


def mark_sentences(config: Config) -> None:
    """Have training split sentences as the finished pipeline will."""
    if LAYOUT not in config["nlp"]["pipeline"]:
        config["nlp"]["pipeline"] = [LAYOUT, *config["nlp"]["pipeline"]]
        config["components"][LAYOUT] = {"factory": LAYOUT}
        training = config["training"]
        training["annotating_components"] = [LAYOUT, *training.get("annotating_components", ())]


def read_past_layout(nlp: Language, docs: list[Doc]) -> None:
    """Finish a pipeline that was trained on some clean Docs."""
    add_layout(nlp)
    layout: Any = nlp.get_pipe(LAYOUT)
    layout.common_words = CommonWords.learn(doc.text for doc in docs)
    is_inside: Counter[bool] = Counter()
    for doc in docs:
        for span in get_arguments(doc):
            is_inside[True] += span[-1].lower_ in POSSESSIVES
            is_inside[False] += span.end < len(doc) and doc[span.end].lower_ in POSSESSIVES
    drops = is_inside[True] <= max(is_inside[False], 1)
    getattr(get_extractor(nlp), "cfg", {})["drops_possessives"] = drops
    if drops:
        drop_possessives(nlp)
