"""What `discover` reads: Docs with entities, their pairs, and background text."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from spacy.language import Language
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc

from ...assembly.finders import make_entity_finder
from ...assembly.sources import Sources, open_sources
from ...corpus.io.corpora import read_corpus
from ...corpus.io.sources import content_suffix
from ...corpus.io.texts import read_texts
from ...corpus.language import blank_pipeline
from ...discovery.pairs import EntityPair, collect_pairs, copy_doc
from ...doc.arguments import clear_arguments, get_arguments
from ...errors import RelshiftError, suggest
from ...pipeline.suggester import Suggester
from ...progress import progress

Data = Path | str | Iterable[Doc]

_GIVE_ENTITIES = "Name a pipeline that finds them, as in `entities_from=en`."


def read_docs(
    data: Data, entities_from: Sources | None, lang: str, encoding: str
) -> tuple[list[Doc], Language]:
    """RETURNS (tuple[list[Doc], Language]): The Docs, and the pipeline that tokenised them."""
    sources = open_sources(entities_from, lang, encoding)
    nlp = make_entity_finder(sources) if sources else blank_pipeline(lang)
    if isinstance(data, str | Path):
        if sources:
            data = read_texts(data, nlp, encoding=encoding)
        elif content_suffix(Path(data)) == ".txt" and Path(data).is_file():
            raise RelshiftError(f"{data} is plain text, with no entities. {_GIVE_ENTITIES}")
        else:
            data = read_corpus(data, nlp, encoding=encoding)
    docs = list(progress([data] if isinstance(data, Doc) else data, "Reading"))
    if not all(isinstance(doc, Doc) for doc in docs):
        raise RelshiftError("discover takes a path or Docs. Make Docs from texts with nlp.pipe.")
    if sources:
        _find_entities(nlp, docs)
    return docs, nlp


def read_background(data: Data, nlp: Language, encoding: str) -> list[Doc]:
    if not isinstance(data, str | Path):
        return list(data)
    return list(map(Sentencizer(), read_texts(data, nlp, encoding=encoding)))


def select_pairs(
    docs: Sequence[Doc], suggester: Suggester, entity_types: Collection[str], related_only: bool
) -> list[EntityPair]:
    """Find the pairs to cluster, or say why there are none."""
    if not docs:
        raise RelshiftError("There are no pairs to cluster: the data holds no Docs.")
    wanted = {name.casefold() for name in entity_types}
    if wanted:
        known = sorted({span.label_ for doc in docs for span in get_arguments(doc)})
        for name in entity_types:
            if known and name.casefold() not in map(str.casefold, known):
                raise RelshiftError(
                    f"`entity_types`: no entity is '{name}'. {suggest(name, known)}"
                )

    def keep(pair: EntityPair) -> bool:
        types = {pair.head.label_.casefold(), pair.tail.label_.casefold()}
        return (not wanted or types <= wanted) and (bool(pair.gold) or not related_only)

    if pairs := collect_pairs(docs, suggester, keep):
        return pairs
    if not any(get_arguments(doc) for doc in docs):
        reason = f"none of the {len(docs):,} Docs has entities. {_GIVE_ENTITIES}"
    elif related_only:
        reason = "no candidate has a gold relation. Leave out `related_only`."
    else:
        reason = (
            f"no two entities{' of those types' * bool(wanted)} are near enough to each other "
            "(`sentence_window`, `max_distance`), or the Docs' relation_pairs are empty."
        )
    raise RelshiftError(f"There are no pairs to cluster: {reason}")


def _find_entities(nlp: Language, docs: list[Doc]) -> None:
    """Replace each Doc that has no entities by a copy that has been through the pipeline."""
    bare = [index for index, doc in enumerate(docs) if not get_arguments(doc)]
    copies = (clear_arguments(copy_doc(docs[index], nlp.vocab)) for index in bare)
    found = progress(nlp.pipe(copies), "Finding entities", total=len(bare))
    for index, doc in zip(bare, found, strict=True):
        # All Docs are held at once, and an encoder's output is many times their size.
        light = copy_doc(doc, nlp.vocab)
        light.user_data = {k: v for k, v in docs[index].user_data.items() if k in ("id", "meta")}
        docs[index] = light
