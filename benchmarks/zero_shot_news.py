"""`zero-shot general` on news articles: its F1 and speed, beside its student's and an earlier
release's."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import news
import spacy
import srsly
from common import ROOT, make_parser, print_table
from spacy.tokens import DocBin

from spacy_relshift.teachers.schema import read_schema
from spacy_relshift.workflows.distil import distil
from spacy_relshift.workflows.zero_shot import zero_shot

N_TAUGHT = 150

# Each release runs this in its own Python. Making the pipeline and a first call are not timed.
RUN = """
import json, sys, time
from spacy.tokens import DocBin
from spacy_relshift.workflows.zero_shot import zero_shot

texts, source = json.load(sys.stdin)
nlp = zero_shot("general", "model", entities_from=source)
nlp("Ada Lovelace was born in London.")
start = time.process_time()
docs = list(nlp.pipe(texts))
print(time.process_time() - start)
DocBin(docs=docs, store_user_data=True).to_disk("docs.spacy")
"""


def run(python: str, source: str | None, articles: list[news.Article]) -> tuple[float, list]:
    """RETURNS (tuple): The CPU seconds on one thread, and the verdicts."""
    with tempfile.TemporaryDirectory() as folder:
        printed = subprocess.check_output(
            [os.path.abspath(python), "-c", RUN],
            input=json.dumps([[article.text for article in articles], source]),
            text=True,
            cwd=folder,
            env={**os.environ, "OMP_NUM_THREADS": "1"},
        )
        docs = DocBin().from_disk(Path(folder, "docs.spacy")).get_docs(spacy.blank("en").vocab)
        return float(printed), news.judge_docs(articles, docs, read_schema("general"))


def teach(args: argparse.Namespace, articles: list[news.Article]) -> tuple[float, list]:
    """Distil a student from articles that no test has, and that the ready model never saw."""
    parts = (ROOT / "assets" / "ready" / "news").glob("*.txt")
    used = {line for path in parts for line in path.read_text("utf8").splitlines()}
    used |= {a.id for split in ("dev", "test") for a in news.read_articles(args.data, split)}
    others = [text for key, text in news.read_wikinews(args.data).items() if key not in used]
    texts = args.runs / "news-texts.jsonl"
    srsly.write_jsonl(texts, ({"text": text} for text in random.Random(0).sample(others, N_TAUGHT)))
    zero_shot("general", teacher := args.runs / "news-teacher")
    distil(teacher, texts, args.runs / "news-student", say=print)
    nlp = spacy.load(args.runs / "news-student")
    nlp("Ada Lovelace was born in London.")
    start = time.process_time()
    docs = list(nlp.pipe(article.text for article in articles))
    return time.process_time() - start, news.judge_docs(articles, docs, read_schema("general"))


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--limit", type=int, help="read only the first so many articles")
    parser.add_argument("--earlier", metavar="PYTHON", help="one that has the earlier release")
    parser.add_argument(
        "--recogniser", default="en_core_web_sm", help="that one's, by name or absolute path"
    )
    parser.add_argument("--student", action="store_true", help="distil one, and score it too")
    args = parser.parse_args()
    articles = news.read_articles(args.data, args.split)[: args.limit]
    results = {"This release": run(sys.executable, None, articles)}
    news.report(results["This release"][1])
    if args.student:
        results["Its student"] = teach(args, articles)
    if args.earlier:
        results["The earlier one"] = run(args.earlier, args.recogniser, articles)
    n_words, (last, _) = sum(len(a.text.split()) for a in articles), [*results.values()][-1]
    rows = [
        [title, *news.measure(verdicts), seconds, n_words / seconds, f"{last / seconds:.2f}"]
        for title, (seconds, verdicts) in results.items()
    ]
    print_table(["", "Precision", "Recall", "F1", "CPU seconds", "Words a second", "Ratio"], rows)


if __name__ == "__main__":
    main()
