"""Test micro-F1 with gold entities, for some configs on the public data sets."""

import json
from statistics import mean

from common import get_splits, make_parser, predict, print_table, train

from spacy_relshift.evaluation.scorer import score_relations


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--configs", nargs="+", default=["default", "vectors", "tok2vec"])
    parser.add_argument("--sets", nargs="+", default=["conll04", "scierc", "semeval"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--vectors", default="en_core_web_lg", help="for vectors.cfg")
    args = parser.parse_args()

    rows = []
    for config in args.configs:
        overrides = {"paths.vectors": args.vectors} if config == "vectors" else {}
        for name in args.sets:
            splits = get_splits(args, name)
            models = [train(args, config, splits, seed, overrides) for seed in range(args.seeds)]
            scores = [score_relations(predict(model, splits.test)) for model in models]
            f1s = [100 * score["rel_micro_f"] for score in scores]
            costs = [json.loads((model.parent / "cost.json").read_text()) for model in models]
            rows.append(
                [
                    f"{config}, {name}",
                    mean(f1s),
                    " ".join(f"{f1:.1f}" for f1 in f1s),
                    round(mean(cost["seconds"] for cost in costs)),
                    round(max(cost["megabytes"] for cost in costs)),
                ]
            )
    print_table(["Run", "Mean F1", "By seed", "Training CPU s", "Peak MB"], rows)


if __name__ == "__main__":
    main()
