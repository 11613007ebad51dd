"""Relation F1 from strings when the same sentences are laid out as people have them.

Each layout rewrites the words of a data set, as texts of one sentence and of ten. A relation is
right if its label is, and both of its ends are at the gold offsets in the new text.
"""

import random
import re
import textwrap
from collections.abc import Callable

import spacy
from common import get_splits, make_parser, print_table
from plain_text import train_preset
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.doc import get_relations, pair_offsets
from spacy_relshift.layout.components import LAYOUT, RESTORE

# While a text is laid out, these stand before and after each entity.
OPEN, CLOSE = "\ue000", "\ue001"
NAME = re.compile(f"{OPEN}[^{CLOSE}]*{CLOSE}")
NOTES = ["[1]", "[2][3]", "[a]", "[citation needed]", "[14]"]


def wrap(lines: list[str], width: int = 72, end: str = "\n") -> str:
    return end.join(textwrap.wrap(" ".join(lines), width, break_long_words=False))


def hyphenate(lines: list[str]) -> str:
    """Wrap, and break the first word of a line if it is long."""
    return re.sub(f"\n({OPEN}?[A-Za-z][a-z]{{2}})(?=[a-z]{{4}})", r" \1-\n", wrap(lines))


def drop_stop(line: str) -> str:
    return line.removesuffix(".").rstrip()


def cite(line: str) -> str:
    return re.sub(r", |$", lambda end: end[0][:1] + random.choice(NOTES) + end[0][1:], line)


def mark_names(lines: list[str], *styles: str) -> list[str]:
    return [NAME.sub(lambda name: random.choice(styles).format(name[0]), x) for x in lines]


LAYOUTS: dict[str, Callable[[list[str]], str]] = {
    "Clean lines": "\n".join,
    "One paragraph": " ".join,
    "Hard-wrapped": wrap,
    "Wrapped narrowly, with CRLF": lambda lines: wrap(lines, 40, "\r\n"),
    "Each sentence wrapped": lambda lines: "\n\n".join(wrap([line], 60) for line in lines),
    "Wrapped, with hyphens": hyphenate,
    "Paragraphs with no full stop": lambda lines: "\n\n".join(map(drop_stop, lines)),
    "Lines with no full stop": lambda lines: "\n".join(map(drop_stop, lines)),
    "Bullets": lambda lines: "\n".join(f"- {drop_stop(line)}" for line in lines),
    "Citation marks": lambda lines: " ".join(map(cite, lines)),
    "Double spaces": lambda lines: " ".join(lines).replace(" ", "  "),
    "Non-breaking spaces": lambda lines: " ".join(lines).replace(" ", "\xa0"),
    "Names in bold": lambda lines: " ".join(mark_names(lines, "**{}**")),
    "Markdown links and italics": lambda lines: "\n\n".join(
        ["# News", *mark_names(lines, "[{}](https://example.org/a_b)", "_{}_", "*{}*", "`{}`")]
    ),
    "Table rows": lambda lines: "\n".join(f"| {line} |" for line in lines),
    "HTML": lambda lines: "".join(
        f"<p>{line}</p>" for line in mark_names(lines, '<a href="/x">{}</a>', "<b>{}</b>")
    ),
    "Capitals": lambda lines: " ".join(lines).upper(),
}


def lay_out(docs: list[Doc], layout: Callable[[list[str]], str]) -> tuple[str, set[tuple]]:
    """RETURNS (tuple): The text, and each gold relation's offsets in it and label."""
    lines, numbers, links = [], {}, []
    for doc in docs:
        line = doc.text
        for span in reversed(doc.ents):
            line = f"{line[: span.start_char]}{OPEN}{span.text}{CLOSE}{line[span.end_char :]}"
        lines.append(line.strip())
        numbers |= {(doc, span.start): len(numbers) + i for i, span in enumerate(doc.ents)}
        links += [((doc, r.head.start), (doc, r.tail.start), r.label) for r in get_relations(doc)]
    marked = layout(lines)
    edges = [m.start() - i for i, m in enumerate(re.finditer(f"[{OPEN}{CLOSE}]", marked))]
    places = {key: edges[2 * number : 2 * number + 2] for key, number in numbers.items()}
    gold = {(*places[head], *places[tail], label) for head, tail, label in links}
    return re.sub(f"[{OPEN}{CLOSE}]", "", marked), gold


def score(nlp: Language, cases: list[tuple[str, set[tuple]]], disable: list[str]) -> float:
    n_right = n_all = 0
    for doc, gold in nlp.pipe(cases, as_tuples=True, disable=disable):
        found = {(*pair_offsets(r.head, r.tail), r.label) for r in get_relations(doc)}
        n_right, n_all = n_right + len(found & gold), n_all + len(found) + len(gold)
    return 200 * n_right / n_all


def make_cases(docs: list[Doc], layout: Callable, size: int) -> list[tuple[str, set[tuple]]]:
    random.seed(0)
    return [lay_out(batch, layout) for batch in minibatch(docs, size)]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--set", default="conll04")
    parser.add_argument("--part", choices=["dev", "test"], default="test")
    parser.add_argument("--model", help="a pipeline, in place of training the fast preset")
    args = parser.parse_args()
    nlp = spacy.load(args.model or train_preset(args, args.set, "fast"))
    docs = list(read_corpus(getattr(get_splits(args, args.set), args.part), nlp))
    rows = []
    for name, layout in LAYOUTS.items():
        cases = [make_cases(docs, layout, size) for size in (1, 10)]
        rows.append([name, *(score(nlp, x, off) for x in cases for off in ([LAYOUT, RESTORE], []))])
    print_table(["Layout", "One sentence, off", "On", "Ten sentences, off", "On"], rows)


if __name__ == "__main__":
    main()
