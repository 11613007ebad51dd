"""Make a training corpus for the ready model, and a dev corpus to watch the training by."""

import argparse
import random
import zlib
from collections.abc import Iterator
from pathlib import Path

import spacy
from passages import TYPES, Passage, read_articles, read_labelled, read_written
from public import read_docred, read_knowledgenet, read_sentences
from renaming import Renamer
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import filter_spans

from spacy_relshift.corpus.io.corpora import write_corpus
from spacy_relshift.pipeline.training.partial import PARTIAL

ASSETS = Path(__file__).parents[2] / "assets" / "ready"
# An app that takes the extractor alone shows it line breaks and markup.
_RAW_SHARE = 0.15
_ONE_IN_FOR_DEV = 50


@Language.component("keep_clean_text")
def keep_clean_text(doc: Doc) -> Doc:
    doc.user_data["clean"] = doc.text, [(e.start_char, e.end_char, e.kb_id_) for e in doc.ents]
    return doc


def mark(nlp: Language, text: str, mentions: list[tuple[int, int, str]], prefix: str = "") -> Doc:
    doc = nlp.make_doc(text)
    spans = (
        doc.char_span(start, end, TYPES[name[0]], prefix + name, alignment_mode="expand")
        for start, end, name in mentions
    )
    doc.set_ents(filter_spans(filter(None, spans)))
    return doc


def make_docs(passages: list[Passage], raw_share: float, seed: int) -> Iterator[Doc]:
    """Give each text as the layout hands it on."""
    nlp, chance = spacy.blank("en"), random.Random(seed)
    for name in ("relshift_layout", "keep_clean_text", "relshift_restore"):
        nlp.add_pipe(name)
    for number, passage in enumerate(passages):
        text, mentions, prefix = passage.text, passage.mentions, f"{number}#"
        if chance.random() >= raw_share:
            text, mentions = nlp(mark(nlp, text, mentions)).user_data["clean"]
        doc = mark(nlp, text, mentions, prefix)
        present = {span.kb_id_ for span in doc.ents}
        facts = [(prefix + head, prefix + tail, labels) for head, tail, labels in passage.facts]
        facts = [fact for fact in facts if present.issuperset(fact[:2])]
        doc.user_data["id"] = str(number)
        doc._.facts = [(head, tail, labels[0]) for head, tail, labels in facts if len(labels) == 1]
        doc.user_data[PARTIAL] = {
            "coverage": passage.coverage,
            "either": [fact for fact in facts if len(fact[2]) > 1],
            "all_mentions": passage.all_mentions,
        }
        yield doc


def read_own(patterns: list[str], texts: dict[str, str]) -> tuple[list[Passage], list[Passage]]:
    """RETURNS (tuple): The passages to train on, and those that every stage holds out."""
    train: list[Passage] = []
    dev: list[Passage] = []
    for path in sorted({path for name in patterns for path in ASSETS.glob(f"{name}.txt")}):
        is_written = path.parent.name == "written"
        for passage in read_written(path) if is_written else read_labelled(path, texts):
            (train if zlib.crc32(passage.text.encode()) % _ONE_IN_FOR_DEV else dev).append(passage)
    return train, dev


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the public data sets")
    parser.add_argument("output", type=Path, help="a folder")
    parser.add_argument("--docred", type=int, default=0, help="how many of its documents to take")
    parser.add_argument("--own", nargs="+", default=["*/*"], help="patterns for our own files")
    parser.add_argument("--renamed", nargs="+", default=[], help="those to take again, renamed")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    sentences = read_sentences(args.data, "123")
    texts = read_articles(args.data) | {key: text for key, (text, _) in sentences.items()}
    own, dev = read_own(args.own, texts)
    revised, original = read_docred(args.data)
    parts = {
        "own": own,
        "renamed": list(map(Renamer(own, args.seed), read_own(args.renamed, texts)[0])),
        "redocred": revised,
        "docred": original[: args.docred],
        "knowledgenet": list(read_knowledgenet(args.data)),
    }
    for name, passages in parts.items():
        words = sum(len(passage.text.split()) for passage in passages)
        print(f"{name}: {len(passages):,} texts, {words:,} words")
    args.output.mkdir(parents=True, exist_ok=True)
    train = [passage for passages in parts.values() for passage in passages]
    write_corpus(make_docs(train, _RAW_SHARE, args.seed), args.output / "train.spacy")
    write_corpus(make_docs(dev, 0.0, args.seed), args.output / "dev.spacy")


if __name__ == "__main__":
    main()
