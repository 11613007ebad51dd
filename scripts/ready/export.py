"""Round a trained model, make its scores honest on the dev set of news, and write it into the
package."""

import argparse
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy
import spacy
import srsly
from passages import SYMMETRIC, read_articles
from scipy.optimize import minimize
from scipy.special import logit
from spacy.language import Language
from spacy.util import load_config, load_model_from_config

from spacy_relshift import ready
from spacy_relshift.credits import add_sources
from spacy_relshift.markup.capitals import CommonWords
from spacy_relshift.models.transformer.loading import Checkpoint, find_transformers
from spacy_relshift.ready.change import apply_change, save_change
from spacy_relshift.workflows.saving import write_pipeline

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "benchmarks"))
import news  # noqa: E402

EXTRACTOR = "relation_extractor"
# For the entities that a user gives, by the names of CoNLL's and OntoNotes' types.
ENTITY_MAP = {
    "PER": "PERSON",
    **dict.fromkeys(("GPE", "FAC", "NORP"), "LOC"),
    **dict.fromkeys(("PRODUCT", "WORK_OF_ART", "EVENT", "LAW"), "MISC"),
    **dict.fromkeys(("CARDINAL", "ORDINAL", "MONEY", "PERCENT", "QUANTITY", "TIME", "LANGUAGE")),
}


def assemble(trained: Path, data: Path) -> Language:
    settings = {"symmetric_labels": sorted(SYMMETRIC), "entity_map": ENTITY_MAP}
    overrides = {f"components.{EXTRACTOR}.{name}": value for name, value in settings.items()}
    config = load_config(ROOT / "configs" / "documents.cfg", overrides)
    nlp = load_model_from_config(config, auto_fill=True)
    extractor: Any = nlp.get_pipe(EXTRACTOR)
    extractor.from_disk(trained / "model-last" / EXTRACTOR, exclude=["vocab"])
    # That summary is of the scores before they are made honest.
    extractor.cfg["held_out"] = None
    layout: Any = nlp.get_pipe("relshift_layout")
    articles = (text for key, text in read_articles(data).items() if key.endswith(":6"))
    layout.common_words = CommonWords.learn(articles)
    nlp.add_pipe("label_shift_adjuster")
    meta: Any = srsly.read_yaml(ROOT / "assets" / "ready" / "meta.yml")
    add_sources(nlp, meta.pop("sources"))
    nlp.meta.update(meta)
    return nlp


def round_weights(model: Any) -> None:
    """Write the encoder's change, and leave the model with the weights that users will load."""
    (layer,) = find_transformers(model)
    network = Checkpoint(layer.attrs["name"]).load_network()
    save_change(network, layer.transformer, ready.CHANGE)
    apply_change(network, ready.CHANGE, layer.attrs["name"])
    layer.transformer.load_state_dict(network.state_dict())
    for node in model.walk():
        # In half precision, they compress well in a wheel.
        for name in node.param_names:
            node.set_param(name, node.get_param(name).astype("float16").astype("float32"))


def make_honest(nlp: Any, data: Path) -> None:
    """Platt scaling, on the edges that are right or wrong."""
    articles, adjuster = news.read_articles(data), nlp.get_pipe("label_shift_adjuster")
    adjuster.configure(min_score=0.1)
    verdicts = news.judge_docs(articles, nlp.pipe(article.text for article in articles))
    adjuster.configure(min_score=None)
    edges = [verdict for verdict in verdicts if verdict.kind != "missed"]
    logits = logit(numpy.clip([edge.score for edge in edges], 1e-4, 1 - 1e-4))
    signs = numpy.array([-1 if edge.kind == "right" else 1 for edge in edges])
    fit = minimize(lambda w: numpy.logaddexp(0, signs * (w[0] * logits + w[1])).sum(), [1, 0])
    scale, shift = fit.x.round(3).tolist()
    # A run that started from an exported model has been scaled before.
    attrs = nlp.get_pipe(EXTRACTOR).model.get_ref("classifier").attrs
    attrs.update(scale=scale * attrs["scale"], shift=scale * attrs["shift"] + shift)
    print(f"Logits are scaled by {scale} and shifted by {shift}.")


def write(nlp: Any) -> None:
    """Save the pipeline, and then its model again with its transformer unloaded."""
    shutil.rmtree(ready.PIPELINE, ignore_errors=True)
    write_pipeline(nlp, ready.PIPELINE)
    model = nlp.get_pipe(EXTRACTOR).model
    blank = load_model_from_config(nlp.config).get_pipe(EXTRACTOR).model  # type: ignore[attr-defined]
    (layer,), (unloaded,) = map(find_transformers, (model, blank))
    layer.layers[0].shims[:], layer.attrs["has_transformer"] = unloaded.layers[0].shims, False
    model.to_disk(ready.PIPELINE / EXTRACTOR / "model")
    # The weights need no particular release of transformers, nor spaCy's latest.
    meta: Any = srsly.read_json(ready.PIPELINE / "meta.json")
    meta.update(requirements=[], spacy_version=">=3.8.13,<3.9.0")
    srsly.write_json(ready.PIPELINE / "meta.json", meta)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the public data sets")
    parser.add_argument("trained", type=Path, help="the output of the last stage")
    args = parser.parse_args()
    nlp: Any = assemble(args.trained, args.data)
    round_weights(nlp.get_pipe(EXTRACTOR).model)
    make_honest(nlp, args.data)
    write(nlp)
    print(spacy.load("spacy_relshift")("Ada Lovelace was born in London.")._.relations)


if __name__ == "__main__":
    main()
