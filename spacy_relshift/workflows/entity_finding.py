"""What the commands that run an entity finder over raw input share."""

from spacy.language import Language
from spacy.tokens import Doc

from ..corpus.records import SPANS_KEY


def get_sentence_setters(nlp: Language) -> list[str]:
    """The names of the enabled components that set sentence boundaries."""
    wanted = {"doc.sents", "token.is_sent_start"}
    return [name for name in nlp.pipe_names if wanted & set(nlp.get_pipe_meta(name).assigns)]


def forget_entities(doc: Doc) -> Doc:
    """Remove the entities that a Doc came with, which a recogniser would take as settled."""
    doc.set_ents([], default="missing")
    doc.spans.pop(SPANS_KEY, None)
    return doc
