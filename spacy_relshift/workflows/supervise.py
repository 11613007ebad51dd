"""`relshift supervise`: text and a table of facts to a distantly labelled corpus."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random

from spacy.language import Language
from spacy.tokens import Doc

from ..assembly.finders import add_entity_adapter, make_entity_finder
from ..assembly.sources import Sources, list_sources, open_sources
from ..corpus.counts import CorpusCounts
from ..corpus.distant.facts import Facts
from ..corpus.distant.supervision import Labeller
from ..corpus.io.sources import list_files
from ..corpus.io.texts import TEXT_SUFFIXES, read_texts
from ..corpus.language import blank_pipeline, note_unspaced_text
from ..corpus.records import Record
from ..corpus.splits import PartWriters, StreamSplitter, parse_split, sibling_folder
from ..corpus.tally import Tally
from ..doc.arguments import clear_arguments, get_arguments
from ..doc.runs import check_runs
from ..entities.adapter import EntityAdapter
from ..entities.name_matcher import FACTORY, NameMatcher
from ..entities.roles import get_entity_setters
from ..errors import RelshiftError
from ..files import PIPELINE, atomic_output, check_output
from ..output.tables import open_table
from ..pipeline.suggester import PairSuggester
from ..progress import progress
from .saving import write_pipeline

_BATCH_SIZE = 1000
_N_MISSING = 20
_MISSING_HEADER = ("head", "relation", "tail")


@dataclass
class Supervision:
    """What `supervise` found and wrote.

    mentions_from: "names" (the table's), "input" or "pipeline".
    facts, facts_found: The number of distinct facts in the table and in the text, by relation.
    finder: The folder of the pipeline that finds the same entities in new text.
    missing: The first few facts that were never found.
    adapter: What fits the entities of `entities_from` to the table's types.
    """

    mentions_from: str
    facts: Counter[str]
    facts_found: Counter[str]
    counts: CorpusCounts
    finder: Path
    tally: Tally
    missing: list[tuple[str, str, str]]
    adapter: EntityAdapter | None


def supervise(
    docs: Path | str,
    kb: Path | str,
    output: Path | str,
    *,
    entities_from: Sources | None = None,
    facts: bool = False,
    match_names: bool = False,
    ignore_case: bool = False,
    finder: Path | str | None = None,
    missing: Path | str | None = None,
    negative_rate: float = 1.0,
    sentence_window: int = 0,
    max_distance: int = 100,
    split: str | None = None,
    seed: int = 0,
    lang: str = "en",
    encoding: str = "utf-8",
    kb_encoding: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> Supervision:
    """Label text from a table of facts. The options are those of `relshift supervise`."""
    if not 0 <= negative_rate <= 1:
        raise RelshiftError(f"`negative_rate` must be between 0 and 1, not {negative_rate}.")
    entities_from = list_sources(entities_from)
    if match_names and entities_from:
        raise RelshiftError("Give either `match_names` or `entities_from`, not both.")
    if facts and negative_rate < 1:
        raise RelshiftError("`negative_rate` draws pairs of mentions, which `facts` doesn't have.")
    suggester = PairSuggester(sentence_window=sentence_window, max_distance=max_distance)
    inputs = [Path(docs), Path(kb), *map(Path, map(str, entities_from))]
    shares = None if split is None else parse_split(split)
    writers = PartWriters(Path(output), shares, *inputs)
    finder = sibling_folder(Path(output), "entities") if finder is None else Path(finder)
    check_output(finder, *inputs, *writers.paths.values(), marker=PIPELINE)
    if missing is not None:
        check_output(Path(missing), *inputs, *writers.paths.values())

    tally = Tally()
    sources = open_sources(entities_from, lang, encoding)
    nlp = make_entity_finder(sources) if sources else _make_name_finder(lang)
    stream = read_texts(docs, nlp, encoding=encoding, tally=tally)
    first = list(islice(stream, _BATCH_SIZE))
    if not first:
        raise RelshiftError(f"{docs} holds no text.")
    given = not entities_from and not match_names and any(map(get_arguments, first))
    mentions_from = "input" if given else "pipeline" if entities_from else "names"
    if mentions_from == "names":
        note_unspaced_text(map(_identify, first), nlp, tally)

    matcher = NameMatcher() if entities_from else nlp.get_pipe(FACTORY)
    assert isinstance(matcher, NameMatcher)
    matcher.ignore_case = ignore_case
    table = Facts(matcher)
    table.read(Path(kb), columns or {}, kb_encoding or encoding, tally)
    adapter = _adapt_to_table(nlp, first, table) if entities_from and table.types else None
    types = () if mentions_from == "names" else table.types
    labeller = Labeller(table, suggester, negative_rate, Random(seed), types, whole=facts)
    splitter = StreamSplitter(list(map(_identify, first)), shares, seed) if shares else None
    # A DocBin's strings are all added when it is opened, so they must outlive a batch.
    has_docbin = any(f.suffix.lower() == ".spacy" for f in list_files(Path(docs), TEXT_SUFFIXES))

    with writers:
        for doc in progress(_find_mentions(nlp, first, stream, given, has_docbin), "Labelling"):
            labeller(doc)
            if given:
                _learn_types(matcher, doc)
            writers.add(doc, splitter(_identify(doc)) if splitter else "")
        if not writers.counts.relations:
            raise RelshiftError(_explain_no_facts(writers.counts, labeller, tally))
        write_pipeline(nlp, writers.enter_context(atomic_output(finder, marker=PIPELINE)))
    if missing is not None:
        with atomic_output(Path(missing)) as staged, open_table(staged, _MISSING_HEADER) as write:
            for fact in table.list_missing():
                write(fact)
    found, shown = table.count_found(), list(islice(table.list_missing(), _N_MISSING))
    return Supervision(
        mentions_from, table.totals, found, writers.counts, finder, tally, shown, adapter
    )


def _adapt_to_table(nlp: Language, docs: list[Doc], facts: Facts) -> EntityAdapter:
    """Have a recogniser give the table's types and no others. The table's names in some text show
    which is which. A type that the table has, in any letter case, is taken as that."""
    texts = [check_runs(nlp, doc.text) for doc in docs]
    named = (facts.matcher(nlp.make_doc(text)).ents for text in texts)
    found = list(nlp.pipe(texts))
    adapter = EntityAdapter()
    adapter.fit(zip(found, named, strict=True), min_share=0)
    folded = {name.casefold(): name for name in facts.types}
    seen = {span.label_ for doc in found for span in get_arguments(doc)} | facts.types
    same = {name: folded[name.casefold()] for name in sorted(seen) if name.casefold() in folded}
    learned = {old: new for old, new in adapter.types.items() if new in facts.types}
    adapter.types = {**learned, **same, "*": None}
    add_entity_adapter(nlp, adapter)
    return adapter


def _make_name_finder(lang: str) -> Language:
    nlp = blank_pipeline(lang)
    nlp.add_pipe("sentencizer")
    nlp.add_pipe(FACTORY)
    return nlp


def _find_mentions(
    nlp: Language, first: list[Doc], rest: Iterator[Doc], given: bool, keep_strings: bool
) -> Iterator[Doc]:
    """Run the finder. A Doc is valid only until the next one is asked for."""

    def run(docs: Iterable[Doc]) -> Iterator[Doc]:
        if given:
            return nlp.pipe(docs, disable=get_entity_setters(nlp))
        return nlp.pipe(map(clear_arguments, docs))

    yield from run(first)
    more = True
    while more:
        more = False
        # Otherwise the vocabulary would keep every new word.
        with nullcontext() if keep_strings else nlp.memory_zone():
            for doc in run(islice(rest, _BATCH_SIZE)):
                more = True
                yield doc


def _identify(doc: Doc) -> Record:
    meta = doc.user_data.get("meta")
    return Record(doc.text, meta=meta if isinstance(meta, dict) else {})


def _learn_types(matcher: NameMatcher, doc: Doc) -> None:
    """Have the saved finder give a name the type that the model is trained on."""
    for span in get_arguments(doc):
        key = matcher.key(span.text)
        if span.label_ and (known := matcher.get(key)):
            matcher.add(key, span.label_, known[1])


def _explain_no_facts(counts: CorpusCounts, labeller: Labeller, tally: Tally) -> str:
    if labeller.n_known_mentions:
        cause = (
            f"{labeller.n_known_mentions:,} mentions are in the table, but no two with a fact "
            "between them are close enough. See `sentence_window` and `max_distance`."
        )
    elif counts.entities:
        cause = (
            f"none of their {counts.entities:,} entities is in the table, by its kb_id or its "
            "name. Check the table's ids and names, or try `ignore_case` or `match_names`."
        )
    else:
        cause = "no entity was found. Check the table's names, `ignore_case` and `lang`."
    return " ".join([f"No fact was found in the {counts.docs:,} texts: {cause}", *tally.lines()])
