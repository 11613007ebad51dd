"""What every interface costs on Wikinews articles, and on a tenth of them.

Set OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1. Times are CPU time, except those of the workers,
which need two idle cores. Each is the least of some rounds, in which those compared take turns.
"""

import argparse
import csv
import html
import io
import itertools
import random
import re
import shlex
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import spacy
import srsly
import torch
from common import ROOT, make_parser, print_table
from plain_text import train_preset
from spacy.language import Language
from spacy.util import minibatch
from speed import race, read_all

from spacy_relshift import build_graph, to_rows
from spacy_relshift.assembly.pipelines import load_pipeline
from spacy_relshift.cli import app
from spacy_relshift.output.rows import COLUMNS

sys.path.append(str(ROOT / "scripts" / "ready"))
from passages import read_wikinews

NAME = re.compile(r"\b[A-Z][a-z]+(?: [A-Z][a-z]+)+")
ROWS_PER_ARTICLE = 500
# Each runs in a folder that `write_inputs` has filled. Training takes a fixed number of steps.
COMMANDS = {
    "--help": "--help",
    "init-config": "init-config fast {out}.cfg",
    "zero-shot": "zero-shot general {out}",
    "extract to JSONL": "extract {model} texts.jsonl {out}.jsonl",
    "extract to CSV": "extract {model} texts.jsonl {out}.csv",
    "graph of a corpus": "graph corpus.jsonl {out}.html",
    "graph of a table": "graph rows.csv {out}.csv",
    "convert": "convert corpus.jsonl {out}.spacy",
    "inspect": "inspect corpus.jsonl",
    "sample": "sample {model} texts.jsonl {out}.xlsx --size 50",
    "evaluate": "evaluate {model} corpus.jsonl",
    "calibrate": "calibrate {model} corpus.jsonl {out}",
    "train": "train corpus.jsonl {out} --preset fast --steps 10",
    "distil": "distil {model} texts.jsonl {out} --steps 10",
    "supervise": "supervise texts.jsonl facts.csv {out}.spacy",
    "discover": "discover corpus.jsonl {out} --clusters 20",
    "name-clusters": "name-clusters clusters names.csv {out}.spacy",
    "compare": "compare scores.csv",
}
NO_INPUT = ("--help", "init-config", "zero-shot")
_NUMBERS = itertools.count()


class Cost(NamedTuple):
    """The last two are those of the process itself, and `all_cpu` has its children's too."""

    wall: float
    all_cpu: float
    cpu: float
    megabytes: float


def list_paragraphs(articles: Sequence[str]) -> list[str]:
    return [line.strip() for text in articles for line in text.split("\n") if line.strip()]


def to_markdown(articles: Sequence[str]) -> str:
    styles = itertools.cycle(["**{}**", "[{}](https://example.org/a_b)", "_{}_"])
    text = "".join(f"## News\n\n{article}\n\n" for article in articles)
    return NAME.sub(lambda name: next(styles).format(name[0]), text)


def to_html(articles: Sequence[str]) -> str:
    body = "".join(f"<p>{html.escape(line)}</p>\n" for line in list_paragraphs(articles))
    return "<html><body>" + NAME.sub(r'<a href="/x">\g<0></a>', body)


def to_wrapped(articles: Sequence[str]) -> str:
    return "\n\n".join(map(textwrap.fill, list_paragraphs(articles)))


def list_calls(nlp: Language) -> dict[str, tuple[Callable, Callable]]:
    """For each interface, what makes its input of some articles, and what is timed."""
    from langchain_core.documents import Document
    from llama_index.core.schema import TextNode

    from spacy_relshift.integrations.langchain import RelshiftGraphTransformer
    from spacy_relshift.integrations.llama_index import RelshiftPathExtractor

    layouts = {"plain": "\n\n".join, "Markdown": to_markdown, "HTML": to_html, "wraps": to_wrapped}
    docs = {
        "articles": lambda articles: list(nlp.pipe(articles)),
        "one Doc of Markdown": lambda articles: nlp(to_markdown(articles)),
    }
    return {
        **{f"nlp(text), {k}": (make, lambda x: read_all([nlp(x)])) for k, make in layouts.items()},
        "nlp(text), each article": (list, lambda texts: read_all(map(nlp, texts))),
        "nlp.pipe, articles": (list, lambda texts: read_all(nlp.pipe(texts))),
        "nlp.pipe, paragraphs": (list_paragraphs, lambda texts: read_all(nlp.pipe(texts))),
        **{f"{f.__name__}, {k}": (docs[k], f) for f in (to_rows, build_graph) for k in docs},
        "LangChain": (
            lambda articles: list(map(Document, articles)),
            lambda documents: RelshiftGraphTransformer(nlp).convert_to_graph_documents(documents),
        ),
        "LlamaIndex": (
            lambda articles: [TextNode(text=text) for text in articles],
            lambda nodes: RelshiftPathExtractor(nlp)(nodes),
        ),
    }


def measure_library(args: argparse.Namespace, nlp: Language, articles: list[str]) -> None:
    """The small inputs are all ten tenths, so both sizes have the same words."""
    read_all(nlp.pipe(articles))
    tenths, n_words = [articles[n::10] for n in range(10)], sum(len(a.split()) for a in articles)
    seconds = {}
    for name, (make, call) in choose(list_calls(nlp), args.match):
        call(make(articles[:2]))
        runs = {
            "small": (partial(list_results, make, tenths), partial(list_results, call)),
            "large": (partial(make, articles), call),
        }
        seconds[name] = race(runs, args.rounds)
    rows = [
        [name, f"{n_words / s['large']:,.0f}", f"{10 * s['large'] / s['small']:.1f}×"]
        for name, s in seconds.items()
    ]
    print_table(["Interface", "Words a second", "Ten times the input"], rows)


def list_results(function: Callable, inputs: Sequence[Any]) -> list[Any]:
    return list(map(function, inputs))


def choose(items: dict[str, Any], pattern: str) -> Iterator[tuple[str, Any]]:
    return (item for item in items.items() if re.search(pattern, item[0]))


def measure_baseline(args: argparse.Namespace, nlp: Language, articles: list[str]) -> None:
    """A CNN is set against spaCy's recogniser, and a transformer against its own plain pass."""
    if encoder := nlp.config["paths"].get("transformer"):
        from transformers import AutoModel, AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(encoder)
        network = AutoModel.from_pretrained(encoder).eval()

        @torch.inference_mode()
        def baseline(texts: list[str]) -> None:
            for batch in minibatch(texts, 32):
                network(**tokenizer(batch, padding=True, return_tensors="pt"))
    else:
        recogniser = spacy.load(args.base, enable=["ner"])

        def baseline(texts: list[str]) -> None:
            sum(len(doc.ents) for doc in recogniser.pipe(texts))

    sentences = [sentence.text for doc in nlp.pipe(articles[1::8]) for sentence in doc.sents]
    inputs = {"Sentences": list_paragraphs(sentences)}
    rows = []
    for name, texts in (inputs if encoder else {"Articles": articles[::4], **inputs}).items():
        ours = texts.copy, lambda texts: read_all(nlp.pipe(texts))
        seconds = race({"ours": ours, "baseline": (texts.copy, baseline)}, args.rounds + 1)
        rows.append([name, f"{seconds['baseline'] / seconds['ours']:.2f}×"])
    print_table(["Input", f"Throughput against {encoder or 'the recogniser'}"], rows)


def write_table(path: str, header: str, rows: Any) -> None:
    with open(path, "w", encoding="utf8", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])


def make_rows(names: Sequence[str], n_rows: int) -> Iterator[list[Any]]:
    """Made-up rows of `extract`'s table, ten to a document, with an entity for every three."""
    draw = random.Random(0)
    people = [" ".join(draw.sample(names, 2)) for _ in range(n_rows // 4)]
    firms = [f"{draw.choice(names)} {draw.choice(names)} Inc." for _ in range(n_rows // 12)]
    for number in range(n_rows):
        head, tail = draw.choice(people), draw.choice(firms)
        sentence = f"{head} works for {tail}, as {draw.choice(names)} was the first to report."
        row = [number // 10, head, "works_for", tail, round(draw.uniform(0.5, 1), 6)]
        for name, kind, start in (head, "PERSON", 0), (tail, "ORG", len(head) + 11):
            row += kind, start, start + len(name), ""
        yield [*row, sentence, "", head, tail, head, tail]


def write_rows(articles: list[str]) -> None:
    names = sorted({word for name in NAME.findall(" ".join(articles)) for word in name.split()})
    write_table("rows.csv", " ".join(COLUMNS), make_rows(names, ROWS_PER_ARTICLE * len(articles)))


def write_inputs(model: str, articles: list[str]) -> None:
    """The annotations are the pipeline's own findings."""
    srsly.write_jsonl("texts.jsonl", ({"text": text} for text in articles))
    run_here(f"extract {model} texts.jsonl corpus.jsonl")
    run_here("graph corpus.jsonl found.csv")
    with open("found.csv", encoding="utf8", newline="") as file:
        write_table("facts.csv", "head relation tail", [row[:3] for row in csv.reader(file)][1:])
    run_here("discover corpus.jsonl clusters --clusters 20")
    write_table("names.csv", "cluster name", ([n, f"relation_{n % 5}"] for n in range(1, 11)))
    write_rows(articles)
    scores = (
        [f"set {n}", *(random.random() + i / 9 for i in range(5))] for n in range(len(articles))
    )
    write_table("scores.csv", "data a b c d e", scores)


def run_here(command: str) -> None:
    """Run a command in this process, which has paid for its start-up."""
    with redirect_stdout(output := io.StringIO()), redirect_stderr(output):
        failed = app(shlex.split(command), standalone_mode=False)
    if failed:
        sys.exit(f"relshift {command}\n{output.getvalue()}")


def run_python(python: str, arguments: str) -> Cost:
    start, peak, before = time.perf_counter(), 0, psutil.Process().cpu_times()
    with tempfile.TemporaryFile() as log:
        process = psutil.Popen([python, *shlex.split(arguments)], stdout=log, stderr=log)
        # The system's own figure for a child's peak memory is never below its parent's.
        while process.status() != psutil.STATUS_ZOMBIE:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        wall, own = time.perf_counter() - start, process.cpu_times()
        if process.wait():
            log.seek(0)
            sys.exit(f"{python} {arguments}\n{log.read().decode()}")
    after = psutil.Process().cpu_times()
    return Cost(wall, sum(after[2:4]) - sum(before[2:4]), sum(own[:2]), peak / 2**20)


def run_apart(command: str, python: str = sys.executable) -> Cost:
    return run_python(python, f"-m spacy_relshift {command}")


def fill_in(args: argparse.Namespace, command: str) -> str:
    """Each run gets an output of its own, so that none resumes another."""
    return command.format(model=shlex.quote(args.model), out=f"output{next(_NUMBERS)}")


def measure_commands(args: argparse.Namespace, nlp: Language, articles: list[str]) -> None:
    """Start-up would hide a cost that grows too fast, so the two sizes are timed without it."""
    sizes = {"small": articles[::10], "large": articles}
    for size, texts in sizes.items():
        Path(size).mkdir()
        with chdir(size):
            write_inputs(shlex.quote(args.model), texts)

    def run_in(size: str, command: str) -> None:
        with chdir(size):
            run_here(fill_in(args, command))

    unit = min(run_python(sys.executable, "-c 'import spacy'").cpu for _ in range(args.rounds))
    n_small, n_large = (sum(map(len, texts)) for texts in sizes.values())
    rows = []
    for name, command in choose(COMMANDS, args.match):
        with chdir("small"):
            cost = min(run_apart(fill_in(args, command)).cpu for _ in range(args.rounds))
        rows.append([name, f"{cost / unit:.2f}×", "", ""])
        if name not in NO_INPUT:
            run_in("small", command)
            runs = {size: (partial(str, command), partial(run_in, size)) for size in sizes}
            seconds = race(runs, args.rounds)
            growth = 10 if name in ("graph of a table", "compare") else n_large / n_small
            rows[-1][2:] = (
                seconds["large"],
                f"{10 * seconds['large'] / seconds['small'] / growth:.1f}×",
            )
    header = ["Command", "Small, against import spacy", "Large, seconds", "Ten times the input"]
    print_table(header, rows)


def measure_earlier(args: argparse.Namespace, nlp: Language, articles: list[str]) -> None:
    """Against an earlier release, which must have saved the pipeline. `extract` is timed without
    its start-up, which a run on one article gives."""
    write_rows(articles)
    for name, texts in ("one", articles[:1]), ("all", articles):
        srsly.write_jsonl(f"{name}.jsonl", ({"text": text} for text in texts))
    commands = [f"extract {{model}} {name}.jsonl {{out}}.csv" for name in ("all", "one")]
    seconds = []
    for python in sys.executable, args.against:
        whole, start_up, graph = (
            min(run_apart(fill_in(args, command), python).cpu for _ in range(args.rounds))
            for command in (*commands, COMMANDS["graph of a table"])
        )
        seconds.append([whole - start_up, graph])
    names = "extract", f"graph on {ROWS_PER_ARTICLE * len(articles):,} rows"
    rows = [[name, a, b, f"{b / a:.2f}×"] for name, a, b in zip(names, *seconds, strict=True)]
    print_table(["Command", "Seconds", "In the earlier release", "Ratio"], rows)


def measure_workers(args: argparse.Namespace, nlp: Language, articles: list[str]) -> None:
    """Each text gets a word that no other has, so that a growing vocabulary would show."""
    for size, copies in ("small", args.copies // 10), ("large", args.copies):
        numbered = enumerate(articles * max(copies, 1))
        srsly.write_jsonl(f"{size}.jsonl", ({"text": f"{t} word{n}"} for n, t in numbered))
    model, costs = shlex.quote(args.model), {}
    for size, n in ("small", 1), ("large", 1), ("large", 2):
        costs[size, n] = run_apart(f"extract {model} {size}.jsonl {size}-{n}.csv --workers {n}")
    one, two = (Path(f"large-{n}.csv").read_text("utf8") for n in (1, 2))
    if one != two:
        sys.exit("One worker and two wrote different rows.")
    rows = [[*key, *cost[:3], round(cost.megabytes)] for key, cost in costs.items()]
    print_table(["Input", "Workers", "Seconds", "CPU", "The parent's CPU", "Its peak MB"], rows)
    print(f"Two workers: {costs['large', 1].wall / costs['large', 2].wall:.2f}× one")


def main() -> None:
    parts = {
        "baseline": measure_baseline,
        "library": measure_library,
        "commands": measure_commands,
        "workers": measure_workers,
    }
    parser = make_parser(__doc__)
    parser.add_argument("--model", help="a pipeline, in place of training fast on CoNLL04")
    parser.add_argument("--base", default="en_core_web_sm")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--match", default="", help="a pattern for the interfaces to time")
    parser.add_argument("--articles", type=int, default=200, help="the size of the large input")
    parser.add_argument("--copies", type=int, default=60, help="of the articles, for the workers")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--against", metavar="PYTHON", help="time only against this one's release")
    args = parser.parse_args()
    torch.set_num_threads(1)
    model = Path(args.model or train_preset(args, "conll04", "fast"))
    args.model = str(model.resolve() if model.exists() else model)
    nlp = load_pipeline(args.model)
    texts = list(read_wikinews(args.data).values())
    articles = random.Random(0).sample(texts, args.articles)
    print(f"{len(articles)} articles, {sum(len(text.split()) for text in articles):,} words")
    for measure in [measure_earlier] if args.against else map(parts.__getitem__, args.only):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            measure(args, nlp, articles)


if __name__ == "__main__":
    main()
