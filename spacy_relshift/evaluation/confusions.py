"""What was predicted in place of each gold label."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import zip_longest

from ..doc import NO_RELATION
from .matching import MentionMatch, Place, reverse

NO_CANDIDATE = "(not a candidate)"
REVERSED = "(reversed)"


def count_confusions(matches: Iterable[MentionMatch]) -> Counter[tuple[str, str]]:
    """Count the errors in `doc._.relations` by their gold and their predicted label.

    A missed relation was predicted as another label, NO_RELATION, REVERSED or NO_CANDIDATE.
    """
    confusions: Counter[tuple[str, str]] = Counter()
    for match in matches:
        predicted, gold = match.predicted(), match.gold
        missed, spurious = gold - predicted, predicted - gold
        errors: dict[Place, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for place, label in sorted(missed):
            if (reverse(place), label) in spurious:
                spurious.remove((reverse(place), label))
                confusions[label, REVERSED] += 1
            else:
                errors[place][0].append(label)
        for place, label in sorted(spurious):
            errors[place][1].append(label)
        for place, labels in errors.items():
            is_scored = place in match.candidates or reverse(place) in match.candidates
            nothing = NO_RELATION if is_scored else NO_CANDIDATE
            confusions.update(zip_longest(*labels, fillvalue=nothing))
    return confusions
