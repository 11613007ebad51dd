"""Fitting a borrowed recogniser to annotations, for the commands that have both."""

from collections.abc import Callable, Iterable, Iterator

from spacy.language import Language
from spacy.tokens import Doc

from ..doc.arguments import copy_sentences, get_arguments
from ..errors import RelshiftError
from ..pipeline.entity_adapter import EntityAdapter
from ..progress import progress


def find_entities(finder: Language, docs: Iterable[Doc]) -> Iterator[tuple[Doc, Doc]]:
    """YIELDS (tuple[Doc, Doc]): What a pipeline makes of each gold Doc's text, and that Doc."""
    found = finder.pipe(((doc.text, doc) for doc in docs), as_tuples=True)
    yield from progress(found, "Finding entities")


def fit_adapter(pairs: Iterable[tuple[Doc, Doc]], **options: float) -> EntityAdapter:
    """Learn how the entities of gold Docs differ from those that `find_entities` gave."""
    adapter = EntityAdapter()
    adapter.fit(((doc, get_arguments(gold)) for doc, gold in pairs), **options)
    return adapter


def run_finder(
    finder: Language, docs: list[Doc], dev_docs: list[Doc], *, one_pair: bool, keep_sentences: bool
) -> EntityAdapter:
    """Give training Docs the pipeline's sentence boundaries, and fit an adapter to its entities."""

    def run(golds: list[Doc]) -> Iterator[tuple[Doc, Doc]]:
        for doc, gold in find_entities(finder, golds):
            if not (keep_sentences and gold.has_annotation("SENT_START")):
                copy_sentences(doc, gold)
            yield doc, gold

    adapter = fit_adapter(run(docs), **({"min_share": 0.05} if one_pair else {}))
    for _ in run(dev_docs):
        pass
    adapter.types["*"] = None
    return adapter


def check_adapter(adapter: EntityAdapter, tell: Callable[[str], object]) -> None:
    for line in adapter.describe():
        tell(line)
    if not any(adapter.types.values()):
        raise RelshiftError(
            "`entities_from` finds next to none of the annotated entities. Leave it out, and the "
            "model learns to find them itself."
        )
