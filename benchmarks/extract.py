"""How `relshift extract` scales with its input and with workers, on CoNLL04's sentences.

The sentences come with their entities, and each gets a word that no other has, so that a
vocabulary that kept every word would show.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil
import spacy
from common import get_splits, make_parser, print_table, train

from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.corpus.io.native import record_to_json
from spacy_relshift.corpus.records import doc_to_record

N_SHARDS = 40


class Cost(NamedTuple):
    """`start_up` is the time until an output folder appears, once a model is loaded."""

    wall: float
    start_up: float
    cpu: float
    megabytes: float


def write_input(folder: Path, records: list[dict], n_docs: int, n_files: int) -> Path:
    folder.mkdir()
    numbered = enumerate(itertools.cycle(records))
    for index in range(n_files):
        with (folder / f"{index:03}.jsonl").open("w", encoding="utf8") as file:
            for number, record in itertools.islice(numbered, n_docs // n_files):
                text = f"{record['text']} word{number}"
                print(json.dumps({"text": text, "entities": record["entities"]}), file=file)
    return folder


def run_extract(model: Path, source: Path, output: Path, workers: int = 1) -> Cost:
    arguments = model, source, output, "--workers", workers
    command = [sys.executable, "-m", "spacy_relshift", "extract", *map(str, arguments)]
    start = time.perf_counter()
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    start_up = peak = 0.0
    # The system's own figure for a child's peak memory is never below its parent's.
    while process.status() != psutil.STATUS_ZOMBIE:
        peak = max(peak, process.memory_info().rss)
        if not output.exists():
            start_up = time.perf_counter() - start
        time.sleep(0.2)
    wall = time.perf_counter() - start
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(command)}")
    return Cost(wall, start_up, usage.ru_utime + usage.ru_stime, peak / 2**20)


def measure_input(args: argparse.Namespace, records: list[dict], folder: Path) -> None:
    """One file to one file, so that no shard boundary frees anything."""
    costs = {}
    for n_docs in (10, args.docs // 10, args.docs):
        source = write_input(folder / f"in-{n_docs}", records, n_docs, 1)
        costs[n_docs] = run_extract(args.model, source, folder / f"out-{n_docs}.jsonl")
    rows = [[f"{n_docs:,}", cost.cpu, round(cost.megabytes)] for n_docs, cost in costs.items()]
    print_table(["Documents", "CPU seconds", "Peak MB"], rows)
    idle, small, large = costs.values()
    print(
        f"Ten times the input: {large.cpu / small.cpu:.2f}x the time "
        f"({(large.cpu - idle.cpu) / (small.cpu - idle.cpu):.2f}x without start-up), "
        f"{large.megabytes / small.megabytes:.2f}x the memory"
    )


def measure_workers(args: argparse.Namespace, records: list[dict], folder: Path) -> None:
    source = write_input(folder / "shards", records, args.docs, N_SHARDS)
    costs = {n: run_extract(args.model, source, folder / f"out-{n}", n) for n in (1, 2)}
    for shard in source.iterdir():
        if len({(folder / f"out-{n}" / shard.name).read_bytes() for n in costs}) > 1:
            sys.exit(f"The two runs differ in {shard.name}.")
    rows = [[n, c.wall, c.start_up, f"{args.docs / c.wall:,.0f}"] for n, c in costs.items()]
    print_table(["Workers", "Seconds", "Of which start-up", "Documents a second"], rows)
    one, two = costs.values()
    print(
        f"Two workers: {one.wall / two.wall:.2f}x one "
        f"({(one.wall - one.start_up) / (two.wall - two.start_up):.2f}x without start-up), "
        "with the same output"
    )


def main() -> None:
    measures = {"input": measure_input, "workers": measure_workers}
    parser = make_parser(__doc__)
    parser.add_argument("--only", choices=measures, help="take one of the two measurements")
    parser.add_argument("--docs", type=int, default=120_000, help="the size of the large input")
    parser.add_argument("--model", type=Path, help="a CoNLL04 pipeline, in place of training one")
    args = parser.parse_args()
    splits = get_splits(args, "conll04")
    args.model = args.model or train(args, "default", splits)
    docs = read_corpus(splits.train, spacy.blank("en"))
    records = [record_to_json(doc_to_record(doc, tokens=False)) for doc in docs]
    for name in [args.only] if args.only else measures:
        with tempfile.TemporaryDirectory() as folder:
            measures[name](args, records, Path(folder))


if __name__ == "__main__":
    main()
