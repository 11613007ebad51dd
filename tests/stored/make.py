"""Save tiny pipelines of some kinds, and what they answer.

The folders that exist were written by earlier releases. Never change them. To add one, run this
file from the root of the release's own checkout, with that release installed:

    PYTHONPATH=. python path/to/make.py path/to/stored/COMMIT joint refitted facts
"""

import contextlib
import json
import os
import random
import re
import shutil
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import spacy
from spacy.tokenizer import Tokenizer
from spacy.util import fix_random_seed

from tests.util import NAMES, TEMPLATES, make_docs, make_examples, train

# An entity is marked as [text|type] or [text|type|id].
MARKED = re.compile(r"\[([^|]+)\|(\w+)\|?(\w*)\]")
TEXTS = [
    "[Vexa|ORG] hired [Chen|PER], who was born in [Lima|LOC]. [Gus|PER] never visited [Oslo|LOC].",
    "[New Delhi|LOC] is the birthplace of [Ben Okri|PER]. [Dora|PER] works for [Norden Steel|ORG].",
    "[Ada|PER] sued [Acme|ORG] and works for [Pillar Books|ORG] near [Quito|LOC], says [Ada|PER].",
    "[Ivo Brandt|PER] was born in [Tartu|LOC], and [Farah|PER] in the harbour of [Porto|LOC].",
    "[Gus|PER] hired [Hana Sato|PER], who works for [Gus|PER] and sued [Dora|PER].",
    "[Emil Haas|PER] was born" + ", so they say" * 5 + ", in [Accra|LOC].",
    "Dr [Chen|PER] works for [Vexa|ORG] Ltd in Oslo city.",
    "Nobody came.",
]
# For the pipelines that the commands write, which read past layout and join mentions.
DOCUMENTS = [
    "[Ben Okri|PER] was born in [Oslo|LOC]. He works for [Norden Steel|ORG].",
    "# Staff\n\n- **[Dora|PER]** works for [Vexa|ORG]\n- [Gus|PER] was born in [Lima|LOC]\n",
    "[Acme|ORG] hired [Hana Sato|PER], who was\nborn in [New Delhi|LOC]. [Sato|PER] sued "
    "[Vexa|ORG].",
    "[Emil Haas|PER] works for [Acme|ORG]'s shop.",
]
DRUGS = {"heparin": "D1", "valproic acid": "D2", "5-fluorouracil": "D3", "lithium": "D4"}
ILLS = {"delirium": "D11", "renal failure": "D12", "long-QT syndrome": "D13", "rashes": "D14"}
ABSTRACTS = [
    "A case after [valproic acid|Chemical] overdose. Then [long-QT syndrome|Disease] developed. "
    "We gave [heparin|Chemical] for [rashes|Disease]. The [long-QT syndrome|Disease] faded.",
    "A case after [5-fluorouracil|Chemical] overdose. We gave [lithium|Chemical] for "
    "[delirium|Disease]. Then [renal failure|Disease] developed.",
    "A case after [zorbamide|Chemical] overdose. Then [delirium|Disease] developed. The "
    "[delirium|Disease] faded. The [delirium|Disease] faded. The [delirium|Disease] faded.",
    "A case after [Heparin|Chemical] overdose. Then [renal failure|Disease] ([RF|Disease]) "
    "developed. The [RF|Disease] faded. We gave [acetylsalicylic acid|Chemical] for "
    "[delirium|Disease].",
    "A case after [lithium|Chemical|X9] overdose. Then [rashes|Disease] developed.",
    "A case after [valproic acid|Chemical] overdose. Then [vertigo|Disease] developed.",
    "A case after [lithium|Chemical] overdose. Then [long-QT syndrome|Disease] developed. We gave "
    "[5-fluorouracil|Chemical] for [renal failure|Disease]. The [long-QT syndrome|Disease] faded.",
    "A case after [5-fluorouracil|Chemical] overdose. Then [delirium|Disease] developed. We gave "
    "[valproic acid|Chemical] for [rashes|Disease]. The [delirium|Disease] faded.",
    "Nothing happened.",
]
SCHEMA = {
    "born_in": {"says": "{head} was born in {tail}.", "head": "PER", "tail": "LOC"},
    "works_for": {"says": "{head} works for {tail}.", "head": "PER", "tail": "ORG"},
}
ENCODER = {"width": 16, "hidden_width": 16, "embed_size": 256, "dilations": [1, 2]}
JOINT = {
    "tok2vec": {"width": 16, "embed_size": 512, "dilations": [1, 2]},
    "width": 16,
    "hidden_width": 16,
    "dilations": [1],
}
# The commands' configs, made small. The names are below components.relation_extractor.model.
SMALL = {"width": 16, "hidden_width": 16, "dilations": "[1]"}
SMALL_CNN = {"tok2vec.width": 16, "tok2vec.embed_size": 256, "tok2vec.dilations": "[1,2]"}


def describe(doc):
    """What a Doc says, as plain values."""

    def place(span):
        return f"{span.start_char}:{span.end_char} {span.text}|{span.label_}|{span.kb_id_}"

    def row(relation):
        return [place(relation.head), relation.label, place(relation.tail), relation.score]

    return {
        "entities": [[place(span)] for span in doc.spans.get("arguments", doc.ents)],
        "candidates": [[*row(c), *(c.scores or {}).values()] for c in doc._.relation_candidates],
        "relations": [row(relation) for relation in doc._.relations],
        "facts": [
            [f.head, f.label, f.tail, f.score, *(place(end) for pair in f.evidence for end in pair)]
            for f in getattr(doc._, "facts", ())
        ],
    }


def prepare(nlp, marked, *, entities):
    """Make the Doc of a marked text, with or without its entities."""
    doc = nlp.make_doc(MARKED.sub(r"\1", marked))
    if entities:
        starts = ((len(MARKED.sub(r"\1", marked[: m.start()])), m) for m in MARKED.finditer(marked))
        doc.set_ents([doc.char_span(start, start + len(m[1]), m[2], m[3]) for start, m in starts])
    return doc


def _shrink_tokenizer(nlp):
    nlp.tokenizer = Tokenizer(
        nlp.vocab,
        prefix_search=re.compile(r"^[(*]").search,
        suffix_search=re.compile(r"[).,*]$|'s$").search,
        infix_finditer=re.compile("-").finditer,
    )
    return nlp


def _start(lang="xx"):
    fix_random_seed(0)
    nlp = _shrink_tokenizer(spacy.blank(lang))
    nlp.add_pipe("sentencizer")
    return nlp


def _add_ruler(nlp, names=NAMES):
    ruler = nlp.add_pipe("entity_ruler", after="sentencizer")
    ruler.add_patterns([{"label": k, "pattern": n} for k, group in names.items() for n in group])
    return nlp


def _train_from_text(nlp, docs, steps):
    from spacy_relshift.corpus.reader import make_example

    return train(nlp, [make_example(nlp, doc, gold_entities=False) for doc in docs], steps)


def _calibrate(nlp, docs, **options):
    from spacy_relshift.corpus.io.corpora import write_corpus
    from spacy_relshift.workflows.calibrate import calibrate

    write_corpus(docs, Path("sample.jsonl"))
    calibrate(nlp, "sample.jsonl", "calibrated", **options)
    return spacy.load("calibrated")


def _save_bert(kind, **settings):
    """Save a tiny network with random weights, and a tokenizer."""
    import transformers

    from tests.models.encoder_util import save_tiny_transformer

    sizes = {"hidden_size": 16, "intermediate_size": 16, "max_position_embeddings": 128}
    config = transformers.BertConfig.from_pretrained(save_tiny_transformer(Path("bert")))
    config.update({**sizes, **settings})
    getattr(transformers, kind)(config).save_pretrained("bert")
    return "bert"


def _save_entailment():
    """Large weights make its answers differ by name and direction, which every constant weighs."""
    labels = {0: "entailment", 1: "other"}
    return _save_bert("BertForSequenceClassification", id2label=labels, initializer_range=0.8)


def make_extractor(encoder=ENCODER, steps=60):
    nlp = _start()
    nlp.add_pipe("relation_extractor", config={"model": {"encoder": encoder}})
    return _add_ruler(train(nlp, make_examples(nlp, make_docs(nlp.vocab)), steps))


def make_marker():
    transformer = {
        "@architectures": "spacy-transformers.TransformerModel.v3",
        "name": _save_bert("BertModel"),
        "get_spans": {"@span_getters": "spacy-transformers.sent_spans.v1"},
    }
    settings = {"transformer": transformer, "hidden_width": 16, "window": 64, "bfloat16": False}
    nlp = make_extractor({"@architectures": "spacy-relshift.MarkerTransformer.v1", **settings}, 50)
    # The versions differ where a token ends within a word piece.
    nlp.tokenizer.suffix_search = re.compile(r"[).,]$|(?<=birth)place$|(?<=visit)ed$").search
    return nlp


def make_joint():
    nlp = _start()
    nlp.add_pipe("joint_extractor", config={"model": JOINT})
    return _train_from_text(nlp, make_docs(nlp.vocab), 150)


def make_refitted():
    nlp = make_extractor()
    stricter = [(text, [] if "birthplace" in text else links) for text, links in TEMPLATES]
    nlp = _calibrate(nlp, make_docs(nlp.vocab, 90, 1, stricter))
    assert nlp.get_pipe("relation_extractor").is_refitted
    return nlp


def make_adapted():
    """The borrowed rules have other types, and take a title and "Ltd" as parts of a name."""
    names = {
        "PERSON": [title + name for name in NAMES["PER"] for title in ("", "Dr ")],
        "COMPANY": [name + form for name in NAMES["ORG"] for form in ("", " Ltd")],
        "GPE": NAMES["LOC"],
        "THING": ["harbour"],
    }
    nlp = make_extractor()
    titled = [(t.replace("PER", "Dr PER").replace("ORG", "ORG Ltd"), r) for t, r in TEMPLATES]
    docs = make_docs(nlp.vocab, 36, 1, [*TEMPLATES, *titled])
    nlp = _calibrate(nlp, docs, entities_from=_add_ruler(_start(), names), method="temperature")
    assert nlp.get_pipe("relshift_entity_adapter").words["drop_last"]
    return nlp


def make_zero_shot():
    nlp = _add_ruler(_start())
    people = {"head": "PER", "tail": "PER"}
    relations = {
        **SCHEMA,
        "reports_to": {"says": "{head} works for {tail}.", **people},
        "twin": {"says": "{head} was born in {tail}.", "symmetric": True, **people},
    }
    config = {"relations": relations, "encoder": _save_entailment()}
    nlp.add_pipe("zero_shot_relation_extractor", config=config)
    return nlp


def make_verified():
    nlp = make_extractor(steps=40)
    nlp.add_pipe("relation_verifier", config={"relations": SCHEMA, "encoder": _save_entailment()})
    return nlp


def _write_abstracts():
    rng, lines = random.Random(0), []
    for number in range(60):
        (cause, cure), (effect, other) = rng.sample([*DRUGS], 2), rng.sample([*ILLS], 2)
        title = f"A case after {cause} overdose."
        parts = rng.sample([f"Then {effect} developed.", f"We gave {cure} for {other}."], 2)
        abstract = " ".join([*parts, f"The {effect} faded."])
        lines += [f"{number}|t|{title}", f"{number}|a|{abstract}"]
        for m in re.finditer("|".join([*DRUGS, *ILLS]), f"{title} {abstract}"):
            kind = "Chemical" if m[0] in DRUGS else "Disease"
            lines.append("\t".join(map(str, (number, *m.span(), m[0], kind, (DRUGS | ILLS)[m[0]]))))
        # One disease is mostly passed over, so that precedents matter.
        if effect != "rashes" or number % 2:
            lines.append(f"{number}\tCID\t{DRUGS[cause]}\t{ILLS[effect]}")
        lines.append("")
    Path("abstracts.txt").write_text("\n".join(lines))
    return Path("abstracts.txt")


def make_facts():
    from spacy_relshift.corpus.annotations import read_labelled

    nlp = _start()
    pipe = nlp.add_pipe("fact_extractor", config={"model": JOINT})
    _train_from_text(nlp, list(read_labelled(_write_abstracts(), nlp)), 300)
    pipe.add_names([("acetylsalicylic acid", "", "D77")])
    return nlp


def _run_train(sizes, data=None, steps=300, **options):
    from spacy_relshift.corpus.io.corpora import write_corpus
    from spacy_relshift.workflows.train import command

    if data is None:
        write_corpus(make_docs(spacy.blank("en").vocab, 120), data := Path("train.jsonl"))
    flags = [f"--components.relation_extractor.model.{k} {v}" for k, v in (SMALL | sizes).items()]
    flags += ["--training.batcher.size 200", "--training.optimizer.learn_rate.peak_rate 0.01"]
    with patch.dict(os.environ, SPACY_CONFIG_OVERRIDES=" ".join(flags)):
        command.train(data, "trained", steps=steps, **options)
    return spacy.load("trained")


def _train_recogniser():
    """It takes a possessive as a part of a name, as spaCy's English pipelines do."""
    from spacy.training import Example

    nlp = _start("en")
    sizes = {"width": 16, "depth": 1, "embed_size": 200}
    nlp.add_pipe("ner", config={"model": {"hidden_width": 16, "tok2vec": sizes}})
    marked = [text.replace("|ORG]'s", "'s|ORG]") for text in (*TEXTS, *DOCUMENTS)]
    docs = [*make_docs(nlp.vocab, 18), *(prepare(nlp, text, entities=True) for text in marked)]
    return train(nlp, [Example(nlp.make_doc(doc.text), doc) for doc in docs], 120)


def make_accurate():
    sizes = {"tok2vec.layers": 1, "tok2vec.window": 64, "tok2vec.bfloat16": "false"}
    return _run_train(sizes, encoder=_save_bert("BertModel"))


def make_borrowed():
    from spacy_relshift.assembly.pipelines import load_pipeline

    nlp = load_pipeline(_run_train(SMALL_CNN, preset="fast"), _train_recogniser())
    assert nlp.get_pipe("relation_extractor").cfg["mentions"] == "given"
    return nlp


def make_calibrated():
    """The rules have other types and miss two people, whom the model must not find either."""
    names = {"PERSON": NAMES["PER"][2:], "COMPANY": NAMES["ORG"], "GPE": NAMES["LOC"]}
    nlp, finder = _run_train(SMALL_CNN, preset="fast"), _add_ruler(_start("en"), names)
    stricter = [(text, [] if "birthplace" in text else links) for text, links in TEMPLATES]
    return _calibrate(nlp, make_docs(nlp.vocab, 90, 1, stricter), entities_from=finder)


def make_described():
    from spacy_relshift.workflows.zero_shot import zero_shot

    Path("schema.json").write_text(json.dumps(SCHEMA))
    finder = _train_recogniser()
    nlp = zero_shot("schema.json", "described", entities_from=finder, encoder=_save_entailment())
    name, pipe = nlp.pipeline[-2]
    nlp.get_pipe_config(name)["bfloat16"] = False
    # A network with random weights would change the entities' types at random.
    pipe.tuning = pipe.tuning._replace(type_limits=(99.0, 99.0, 99.0, 10))
    return nlp


def make_linked():
    return _run_train(SMALL_CNN, _write_abstracts(), preset="fast")


def save(kind, folder):
    from spacy_relshift.corpus.io.corpora import write_corpus

    folder.mkdir(parents=True)
    # Relative names keep this machine's paths out of the config.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        nlp = globals()[f"make_{kind}"]()
        texts = ABSTRACTS if kind in ("facts", "linked") else TEXTS
        if nlp.has_pipe("relshift_layout"):
            from spacy_relshift.workflows.saving import write_pipeline

            write_pipeline(_shrink_tokenizer(nlp), folder / "pipeline")
            texts = [*texts, *DOCUMENTS] if texts is TEXTS else texts
        else:
            nlp.to_disk(folder / "pipeline")
    nlp, answers = spacy.load(folder / "pipeline"), []
    for entities in (False, True):
        docs = list(nlp.pipe(prepare(nlp, text, entities=entities) for text in texts))
        for text, doc in zip(texts, docs, strict=True):
            answers.append({"text": text, "given": entities, **describe(doc)})
        if kind in ("facts", "linked", "accurate") and not entities:
            for name in ("docs.spacy", "docs.jsonl"):
                write_corpus(docs, folder / name)
    lines = (json.dumps(answer) + "\n" for answer in answers)
    (folder / "answers.jsonl").write_text("".join(lines))
    shutil.rmtree(folder / ".relshift", ignore_errors=True)


if __name__ == "__main__":
    import spacy_relshift

    print(f"Written by {Path(spacy_relshift.__file__).parent}")
    for name in sys.argv[2:]:
        save(name, Path(sys.argv[1], name).absolute())
