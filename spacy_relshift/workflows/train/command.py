"""`relshift train`: annotations to a pipeline that reads plain text."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ...assembly.finders import (
    add_entity_adapter,
    add_entity_finder,
    add_sentencizer,
    drop_possessives,
    make_entity_finder,
    share_vectors,
)
from ...assembly.pipelines import ENTITIES, choose_entities, use_gpu
from ...assembly.sources import Sources, list_sources, list_tables, open_pipeline
from ...coref.linker import check_name_types
from ...corpus.annotations import convert_docs
from ...corpus.distant.names import read_names
from ...corpus.language import blank_pipeline
from ...doc import get_facts
from ...doc.arguments import get_arguments
from ...entities.fitting import fit_to_corpus, run_finder
from ...entities.roles import get_entity_finders, get_extractor
from ...errors import RelshiftError, check_choice, warn
from ...files import PIPELINE, check_output
from ...layout.components import clean_docs
from ..calibrate import fit_adjuster
from ..saving import save_pipeline
from .configs import apply_overrides, make_config, read_own_config
from .data import choose_dev, find_problems, marks_one_pair, read_docs, settle_level
from .fitting import fit_pipeline, fit_recogniser, score_pipeline
from .plan import Plan, check_preset, make_plan


@dataclass
class Training:
    """
    scores (dict[str, Any]): On the dev set, before any calibration, as `evaluate` gives them.
        Empty if the model found no pair there.
    adjuster (Any): The pipeline's `label_shift_adjuster`.
    """

    plan: Plan
    scores: dict[str, Any]
    adjuster: Any


def train(
    data: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    dev: str | Path | None = None,
    names: str | Path | None = None,
    **options: Any,
) -> Training:
    """Train and save a pipeline. The arguments are those of `relshift train`."""
    paths = [Path(path) for path in ([data] if isinstance(data, str | Path) else data)]
    trainer = Trainer(Path(output), [*paths, dev, names], **options)
    reader, encoding = trainer.reader, trainer.encoding
    docs, n_replaced = read_docs(paths, reader, encoding)
    given_dev = None if dev is None else read_docs([Path(dev)], reader, encoding)[0]
    if n_replaced:
        trainer.tell(
            f"Corrections: {n_replaced:,} docs replace those with the same text in earlier files"
        )
    docs, dev_docs = choose_dev(docs, given_dev, trainer.seed or 0, trainer.tell)
    lexicon = [] if names is None else _read_lexicon(Path(names), docs, encoding)
    if not dev_docs:
        warn(
            "There are too few documents to hold a dev set out, so the scores below are on the "
            "training data, and say nothing of new text. Give `dev`."
        )
    nlp, plan = trainer.fit(docs, dev_docs, links_names=bool(lexicon))
    if lexicon:
        get_extractor(nlp).add_names(lexicon, replace=False)
    scores = score_pipeline(nlp, dev_docs or docs, set_threshold=bool(dev_docs))
    if not dev_docs:
        # These are scores on the training data, which would pass for accuracy.
        nlp.meta.pop("performance", None)
    return Training(plan, scores, trainer.save(nlp))


@dataclass
class Trainer:
    """Takes annotated Docs to a saved pipeline, with the options of `relshift train`. It refuses
    a bad option when it is made, before the slow work.

    inputs (Sequence): The other files that the command reads, which `output` must not replace.
    say (Callable[[str], object] | None): Is told each choice. With it, progress is shown too.
    """

    output: Path
    inputs: Sequence[str | Path | None]
    sample: str | Path | None = None
    preset: str = "accurate"
    config: str | Path | None = None
    encoder: str | None = None
    entities: str | None = None
    entities_from: Sources | None = None
    entity_map: Mapping[str, str | None] | None = None
    vectors: str | None = None
    symmetric: Collection[str] = ()
    lang: str | None = None
    steps: int | None = None
    seed: int | None = None
    encoding: str = "utf-8"
    gpu_id: int = -1
    say: Callable[[str], object] | None = None

    def __post_init__(self) -> None:
        self.tell = self.say or (lambda line: None)
        sources = self.entities_from = list_sources(self.entities_from)
        self.is_gold = _check_entity_options(self.entities, sources, self.entity_map)
        own = self.own = None if self.config is None else read_own_config(Path(self.config))
        if own is None:
            self.preset = check_preset(self.preset, self.encoder, self.vectors, self.steps)
        inputs = map(Path, filter(None, (*self.inputs, self.sample, self.config)))
        check_output(self.output, *inputs, *list_tables(sources), marker=PIPELINE)
        use_gpu(self.gpu_id)
        lang = self.lang or (own and own["nlp"].get("lang")) or "en"
        self.finder = make_entity_finder(sources, lang, self.encoding)
        found = self.finder.meta["lang"]
        lang = (self.lang or found).lower()
        if found not in (lang, "xx"):
            warn(f"`lang` is '{lang}', but `entities_from` is for '{found}'.")
        self.reader = blank_pipeline(lang)
        self.sample_docs: list[Doc] = []
        if self.sample:
            self.sample_docs += convert_docs(Path(self.sample), self.reader, encoding=self.encoding)

    def fit(
        self,
        docs: list[Doc],
        dev: list[Doc],
        decided: list[Doc] | None = None,
        *,
        links_names: bool = False,
        check: Callable[[Plan], object] = lambda plan: None,
    ) -> tuple[Language, Plan]:
        """Train a pipeline that reads plain text, and has no adjuster yet.

        decided (list[Doc] | None): If `docs` have a teacher's scores to learn, the same texts with
            only the relations that it decided on.
        links_names (bool): Whether it will be given a table of names, for which it needs a linker.
        check (Callable[[Plan], object]): May refuse the plan before anything is trained.
        """
        settle_level([*docs, *(decided or ())])
        for problem in find_problems(list(dict.fromkeys(decided or docs))):
            warn(problem)
        sources, tell, lang = self.entities_from, self.tell, self.reader.meta["lang"]
        one_pair = not decided and marks_one_pair(docs)
        if one_pair and not (sources or self.is_gold):
            warn(
                "The data marks only one pair a sentence and no other entity, so it can't teach "
                "entities. This pipeline will need them given. For one that reads plain text, add "
                "`entities_from=en`."
            )
        docs, dev = clean_docs(self.reader, docs, dev)
        found = run_finder(self.finder, [*docs, *dev], keep_sentences=self.is_gold or bool(decided))
        adapts = sources and not self.entity_map
        adapter = fit_to_corpus(islice(found, len(docs)), one_pair=one_pair) if adapts else None
        for _ in found:
            pass
        finds_entities = not (self.is_gold or one_pair or sources)
        plan = make_plan(
            decided or docs,
            None if self.own else self.preset,
            lang=lang,
            encoder=self.encoder,
            finds_entities=finds_entities,
            one_pair=one_pair,
            symmetric=self.symmetric,
            steps=self.steps,
            is_student=bool(decided),
        )
        plan.has_local_ids &= not links_names
        check(plan)
        config = make_config(plan, self.own, lang=lang, vectors=self.vectors, seed=self.seed)
        config = apply_overrides(config)
        if decided:
            config["components"]["relation_extractor"]["soft_targets"] = True
        for line in plan.describe() if self.own is None else [f"Model: {self.config}"]:
            tell(line)
        for line in adapter.describe() if adapter else ():
            tell(line)
        if self.vectors and self.finder.vocab.vectors.size:
            share_vectors(open_pipeline(self.vectors), self.finder)

        data, show = (docs, dev or decided or docs, self.gpu_id), self.say is not None
        nlp = fit_pipeline(config, *data, show=show, keep_best=bool(self.own and dev))
        if sources:
            add_entity_finder(nlp, self.finder)
        elif finds_entities and not get_entity_finders(nlp):
            tell("That config learns only relations, so an entity recogniser is trained too")
            add_entity_finder(nlp, fit_recogniser(nlp, *data, show=show))
        add_sentencizer(nlp)
        if adapter:
            add_entity_adapter(nlp, adapter)
        elif self.entity_map:
            get_extractor(nlp).entity_map = self.entity_map
        drop_possessives(nlp)
        return nlp, plan

    def save(self, nlp: Language) -> Any:
        """Calibrate a pipeline on any sample, and save it. RETURNS (Any): Its adjuster."""
        if self.sample_docs:
            fit_adjuster(nlp, self.sample_docs, choose_entities(nlp, None))
        save_pipeline(nlp, self.output)
        return nlp.get_pipe("label_shift_adjuster")


def _check_entity_options(entities: str | None, entities_from: Any, entity_map: Any) -> bool:
    """RETURNS (bool): Whether the pipeline will be given its entities."""
    entities = entities and check_choice("`entities`", entities, ENTITIES)
    if entities == "gold" and entities_from:
        raise RelshiftError("Give either `entities=gold` or `entities_from`, not both.")
    if entity_map and not entities_from:
        raise RelshiftError("`entity_map` translates the types of `entities_from`. Give that too.")
    return entities == "gold"


def _read_lexicon(path: Path, docs: list[Doc], encoding: str) -> list[tuple[str, str, str]]:
    if not any(map(get_facts, docs)):
        raise RelshiftError("`names` is for linking the entities of facts, and the data has none.")
    lexicon = read_names(path, encoding)
    check_name_types(lexicon, {span.label_ for doc in docs for span in get_arguments(doc)})
    return lexicon
