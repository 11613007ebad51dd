"""`relshift zero-shot`: descriptions of relations to a pipeline."""

from pathlib import Path
from typing import Any

from spacy.language import Language

from ..assembly.finders import (
    add_layout,
    drop_possessives,
    get_type_translator,
    make_entity_finder,
    name_ready_types,
)
from ..assembly.pipelines import load_pipeline
from ..assembly.sources import Sources, list_sources, list_tables
from ..coref.resolver import RESOLVER
from ..entities.roles import finds_facts, get_entity_types, get_extractor, get_extractors
from ..errors import RelshiftError, suggest, warn
from ..files import PIPELINE, check_output
from ..models.transformer.entailment import DEFAULT_ENCODER
from ..pipeline.adjuster import LabelShiftAdjuster
from ..saved import READY
from ..teachers.naming import get_ready_type
from ..teachers.schema import Schema, check_types, fit_types, list_types, read_schema, to_settings
from ..teachers.zero_shot.verifier import RelationVerifier
from .calibrate import reset_adjuster
from .saving import save_pipeline


def zero_shot(
    schema: str | Path,
    output: str | Path,
    *,
    entities_from: Sources | None = None,
    encoder: str = DEFAULT_ENCODER,
    llm: str | None = None,
    verify: str | Path | Language | None = None,
    lang: str | None = None,
    encoding: str = "utf-8",
) -> Language:
    """Make and save a pipeline. The arguments are those of `relshift zero-shot`."""
    if llm is not None and not llm.strip():
        raise RelshiftError("`llm` takes the name that the server knows the model by.")
    if llm and (verify is not None or encoder != DEFAULT_ENCODER):
        raise RelshiftError("`llm` can't go with `verify` or `encoder`, which are for entailment.")
    described, output = read_schema(schema), Path(output)
    inputs = *filter(Path.is_file, [Path(schema)]), *list_tables(entities_from)
    check_output(output, *inputs, marker=PIPELINE)
    if verify is None:
        if not (list_sources(entities_from) or llm) and _suits_ready_model(described, lang):
            entities_from = READY
        nlp = make_entity_finder(entities_from, lang, encoding, keep_tags=False)
        name_ready_types(nlp, described)
        if types := get_entity_types(nlp):
            described = fit_types(described, types)
        factory = "llm_relation_extractor" if llm else "zero_shot_relation_extractor"
        config = {"model": llm} if llm else {"encoder": str(encoder)}
        pipe: Any = nlp.add_pipe(factory, config={**config, "grouping": RESOLVER})
        drop_possessives(nlp)
        add_layout(nlp)
    else:
        nlp = load_pipeline(verify, entities_from, encoding=encoding)
        pipe = _add_verifier(nlp, described, str(encoder))
    pipe.relations = to_settings(described)
    save_pipeline(nlp, output)
    return nlp


def _suits_ready_model(schema: Schema, lang: str | None) -> bool:
    return (lang or "en").lower() == "en" and all(map(get_ready_type, list_types(schema)))


def _add_verifier(nlp: Language, schema: Schema, encoder: str) -> Any:
    extractor, translator = get_extractor(nlp), get_type_translator(nlp)
    if finds_facts(nlp):
        raise RelshiftError("`verify` reads sentences, so it can't check the facts of documents.")
    if labels := getattr(extractor, "labels", None):
        _check_labels(schema, labels)
    if translator.known:
        check_types(schema, translator.known)
    for name, pipe in nlp.components:
        if isinstance(pipe, RelationVerifier):
            nlp.remove_pipe(name)
        elif isinstance(pipe, LabelShiftAdjuster) and pipe.report:
            warn(
                "The model's calibration was fitted to unverified scores, so it is dropped. Run "
                "`relshift calibrate` on the new pipeline."
            )
    nlp.meta.pop("performance", None)
    config = {"encoder": encoder}
    verifier: Any = nlp.add_pipe("relation_verifier", after=get_extractors(nlp)[-1], config=config)
    verifier.entity_map = {name: new for name, new in translator.items() if name != "*"}
    if any(isinstance(p, LabelShiftAdjuster) and p.report for _, p in nlp.components):
        reset_adjuster(nlp)
    return verifier


def _check_labels(schema: Schema, labels: tuple[str, ...]) -> None:
    if unknown := [label for label in schema if label not in labels]:
        message = f"The model has no label '{unknown[0]}'. {suggest(unknown[0], labels)}"
        if len(unknown) == len(schema):
            raise RelshiftError(message)
        warn(message)
    if bare := [label for label in labels if label not in schema]:
        warn(f"The schema doesn't describe {', '.join(bare)}, which will not be verified.")
