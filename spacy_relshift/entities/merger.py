"""The component that lets several sources of entities each read a Doc as if it were alone."""

from spacy.language import Language
from spacy.tokens import Doc

from ..doc.arguments import SPANS_KEY, get_arguments, set_arguments
from .roles import MERGER

_HELD = "relshift_held_entities"


class EntityMerger:
    """Follows each source and puts its entities aside, less those that overlap an earlier one's.

    is_last (bool): Give the Doc all that were put aside.
    """

    def __init__(self, is_last: bool) -> None:
        self.is_last = is_last

    def __call__(self, doc: Doc) -> Doc:
        spans = list(doc.spans.pop(_HELD, ()))
        taken = {token.i for span in spans for token in span}
        spans += [s for s in get_arguments(doc) if taken.isdisjoint(range(s.start, s.end))]
        # spaCy would leave an id on its tokens, for the next entity there.
        for token in (token for entity in doc.ents for token in entity):
            token.ent_id = token.ent_kb_id = 0
        doc.spans.pop(SPANS_KEY, None)
        if self.is_last:
            set_arguments(doc, spans)
        else:
            doc.set_ents([], default="missing")
            doc.spans[_HELD] = spans
        return doc


@Language.factory(MERGER, assigns=["doc.ents"], default_config={"is_last": True})
def make_entity_merger(nlp: Language, name: str, is_last: bool) -> EntityMerger:
    """Make the component that follows each of several sources of entities."""
    return EntityMerger(is_last)
