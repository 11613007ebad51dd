"""Discovery where most pairs are not related. The relations are hidden, and each cluster is then
named after its commonest gold label if that covers a third of it. Direction is ignored."""

from collections import Counter, defaultdict

import spacy
from common import get_splits, make_parser, print_table

from spacy_relshift import discover
from spacy_relshift.corpus.io.corpora import read_corpus


def measure(docs: list, **options) -> list:
    """RETURNS (list): F1, the clusters that are mostly one sentence, and those that get a name,
    of the ones that are called worth naming and of the others."""
    gold = defaultdict(set)
    for number, doc in enumerate(docs):
        for r in doc._.relations:
            gold[number, *sorted((s.start_char, s.end_char) for s in (r.head, r.tail))].add(r.label)
    hidden = [doc.copy() for doc in docs]
    for doc in hidden:
        doc._.relations = None
    result, members = discover(hidden, **options), defaultdict(list)
    for record in (record for record in result.records if not record["reversed"]):
        ends = sorted((record[end]["start"], record[end]["end"]) for end in ("head", "tail"))
        members[record["cluster"]].append((record["doc"], *ends))
    correct = predicted = one_sentence = 0
    named = {True: [], False: []}
    for number, pairs in members.items():
        most = max(Counter(label for p in pairs for label in gold.get(p, ())).values(), default=0)
        named[result.clusters[number].worth_naming].append(keep := 3 * most >= len(pairs))
        correct, predicted = correct + keep * most, predicted + keep * len(pairs)
        one_sentence += 2 * max(Counter(pair[0] for pair in pairs).values()) > len(pairs)
    f1 = 200 * correct / (predicted + sum(map(len, gold.values())))
    return [f1, one_sentence, *(f"{sum(found)} of {len(found)}" for found in named.values())]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=["conll04"])
    args = parser.parse_args()
    rows = []
    for name in args.sets:
        parts = get_splits(args, name)[1:]
        docs = [doc for part in parts for doc in read_corpus(part, spacy.blank("en"))]
        rows.append([name, *measure(docs, clusters=40)])
        rows.append([f"{name}, all pairs", *measure(docs, clusters=40, all_pairs=True)])
    print_table(["", "F1", "One sentence", "Named, of worth naming", "Of the others"], rows)


if __name__ == "__main__":
    main()
