"""What was predicted in place of each gold label."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial
from itertools import zip_longest

from spacy.training import Example

from ..doc import NO_RELATION, get_candidates
from ..doc.blocks import scores_facts
from .scorer import Offsets, get_triples, make_aligner, match_local_ids, name_entities, reverse

NO_CANDIDATE = "(not a candidate)"
REVERSED = "(reversed)"


def count_confusions(examples: Iterable[Example]) -> Counter[tuple[str, str]]:
    """Count the errors in `doc._.relations` by their gold and their predicted label.

    A missed relation was predicted as another label, NO_RELATION, REVERSED or NO_CANDIDATE.
    """
    confusions: Counter[tuple[str, str]] = Counter()
    for example in examples:
        predicted, gold = get_triples(example)
        missed, spurious = gold - predicted, predicted - gold
        errors: dict[Offsets, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for place, label in sorted(missed):
            if (reverse(place), label) in spurious:
                spurious.remove((reverse(place), label))
                confusions[label, REVERSED] += 1
            else:
                errors[place][0].append(label)
        for place, label in sorted(spurious):
            errors[place][1].append(label)
        if errors:
            to_offsets = make_aligner(example.predicted, example.reference)
            if scores_facts(example.predicted):
                to_offsets = partial(name_entities, names=match_local_ids(example))
            scored = {to_offsets(c.head, c.tail) for c in get_candidates(example.predicted)}
            for place, labels in errors.items():
                nothing = NO_RELATION if {place, reverse(place)} & scored else NO_CANDIDATE
                confusions.update(zip_longest(*labels, fillvalue=nothing))
    return confusions
