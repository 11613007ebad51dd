"""The grouping that makes one entity of a document's names for it, and of its pronouns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from spacy.attrs import LOWER, SENT_START
from spacy.strings import get_string_id
from spacy.tokens import Doc, Span
from spacy.util import registry

from ..doc.facts import UNLINKED, split_ids
from ..doc.names import ANAPHORS, get_anaphor, is_anaphor
from ..entities.origin import Origin
from .aliases import CUES, Entity, collect_entities, merge_aliases
from .anaphors import find_anaphors
from .contrasts import Contrasts

RESOLVER = {"@misc": "spacy-relshift.Resolver.v1"}
# How spaCy's coreference components name their span groups.
_CLUSTERS = "coref_clusters"
_ANAPHOR_ENDS = {get_string_id(words.split()[-1]) for words in ANAPHORS}
_MINOR = set(map(get_string_id, ("the", "of", "and", ",", ".", "-")))


@registry.misc("spacy-relshift.Resolver.v1")
def build_resolver(*, names: bool = True, pronouns: bool = True) -> "Resolver":
    """Build the grouping that resolves names and pronouns by rules."""
    return Resolver(names, pronouns)


class Resolver:
    """Gives an entity with several names, or with an anaphor, the id `unlinked:` and its fullest
    name. Ids and coreference clusters that the Doc has are believed."""

    def __init__(self, names: bool = True, pronouns: bool = True) -> None:
        self.names = names
        self.pronouns = pronouns

    def __call__(self, doc: Doc, mentions: Sequence[Span]) -> list[Span]:
        if not mentions:
            return []
        words, flags = doc.to_array([LOWER, SENT_START]).T.tolist()
        starts = [0, *(index for index, flag in enumerate(flags) if flag == 1 and index)]
        may_refer = len(starts) > 1 and not _ANAPHOR_ENDS.isdisjoint(words[starts[1] :])
        if not (may_refer or doc.spans or _may_be_aliases(doc, words, mentions)):
            return list(mentions)
        is_guess = Origin(doc).is_guess
        # A pronoun may be among the mentions: from an earlier run, or because the data marks them.
        short = (m for m in mentions if words[m.end - 1] in _ANAPHOR_ENDS)
        pronouns = {(m.start, m.end): m for m in short if get_anaphor(m.text)}
        names = [m for m in mentions if (m.start, m.end) not in pronouns]
        entities = collect_entities(names, is_guess)
        clusters = [group for key, group in doc.spans.items() if key.startswith(_CLUSTERS)]
        anaphors = []
        if clusters:
            anaphors = list(_follow_clusters(clusters, names, entities))
        elif self.names:
            merge_aliases(names, entities, Contrasts(doc, starts))
        named = [(mention, entity.root) for mention, entity in zip(names, entities, strict=True)]
        if self.pronouns and may_refer and not clusters and doc.lang_ == "en":
            anaphors = list(_follow_rules(doc, words, starts, named))
        settled = {place for place, mention in pronouns.items() if is_anaphor(mention)}
        anaphors = [(a, b, e.root) for a, b, e in anaphors if (a, b) not in settled]

        members = defaultdict(list)
        for mention, entity in named:
            members[entity].append(mention)
        referred = {entity for *_, entity in anaphors}
        resolved = pronouns
        for start, end, entity in anaphors:
            resolved[start, end] = Span(doc, start, end, entity.label, kb_id=_get_id(entity))
        for entity, own in members.items():
            if len(own) == 1 and entity not in referred:
                resolved[own[0].start, own[0].end] = own[0]
                continue
            has_id = entity in referred or entity.given or len({m.text for m in own}) > 1
            for m in own:
                label = entity.label if is_guess(m) else m.label_
                kb_id = _get_id(entity) if has_id and not split_ids(m.kb_id_) else m.kb_id_
                resolved[m.start, m.end] = Span(
                    doc, m.start, m.end, label, kb_id=kb_id, span_id=m.id
                )
        return [resolved[place] for place in sorted(resolved)]


def _may_be_aliases(doc: Doc, words: list[int], mentions: Sequence[Span]) -> bool:
    """False for most short texts, which then cost next to nothing."""
    places = [(span.start, span.end) for span in mentions]
    inside = [word for start, end in places for word in words[start:end] if word not in _MINOR]
    if len(set(inside)) < len(inside):
        return True
    if any(CUES.intersection(words[end:start]) for (_, end), (start, _) in pairwise(places)):
        return True
    short = [doc[start] for start, end in places if end - start == 1]
    if not (letters := {token.prefix for token in short if token.is_upper}):
        return False
    # A name may start with "the".
    firsts = (
        i for start, end in places if end - start > 1 for i in range(start, min(start + 2, end - 1))
    )
    return any(doc[index].prefix in letters for index in firsts)


def _get_id(entity: Entity) -> str:
    """A ruler's pattern ids, which start with "#" here, tell entities apart but are no `kb_id`."""
    is_given = entity.given and not entity.given.startswith("#")
    return entity.given if is_given else UNLINKED + entity.name.replace("|", "/")


def _follow_rules(
    doc: Doc, keys: list[int], starts: list[int], named: list[tuple[Span, Entity]]
) -> Iterator[tuple[int, int, Entity]]:
    words = list(map(doc.vocab.strings.__getitem__, keys))
    for span, _ in named:
        words[span.start : span.end] = [""] * len(span)
    for start, end, entity in find_anaphors(doc, words, starts, named):
        if get_anaphor(doc[start:end].text):
            yield start, end, entity


def _follow_clusters(
    clusters: list[Sequence[Span]], names: Sequence[Span], entities: Sequence[Entity]
) -> Iterator[tuple[int, int, Entity]]:
    """A cluster's span stands for the name that it ends in, or opens with before a comma."""
    by_end = {span.end: (span, entity) for span, entity in zip(names, entities, strict=True)}
    for cluster in clusters:
        found = []
        for span in cluster:
            stops = [t.i for t in span if t.lower_ in (",", "(", "of", "in", "at", "who")]
            for end in [span.end - (span[-1].lower_ in ("'s", "’s")), *stops[:1]]:
                if end in by_end and by_end[end][0].start <= min(stops, default=end):
                    found.append(by_end[end][1])
                    break
        if found:
            fullest = max(found, key=lambda entity: len(entity.root.name))
            for entity in found:
                fullest.take(entity)
            yield from ((s.start, s.end, fullest) for s in cluster if get_anaphor(s.text))
