"""The `relation_verifier` component."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy
from spacy.tokens import Doc

from ...doc.blocks import CANDIDATES, Block, find_span, get_blocks, make_block
from ...pipeline.candidates import TypeTranslator
from ...pipeline.factories import EXTRACTOR_WEIGHTS, register_factory
from ...pipeline.flow import fill_scores, store_scores
from ...shift.adjustment import shift_logits
from ...shift.decisions import join_blocks
from ..base import ENTAILMENT_CONFIG, EntailmentPipe
from ..naming import End
from .questions import judge, make_claim


class Tuning(NamedTuple):
    """Set on dev data.

    plausible (float): A label is asked about if it scores above this.
    no (float): The log-odds of a clear no, and the answer to a question that isn't worth asking.
    weight (float), eagerness (float): How much an answer counts, and above what it is in favour.
    margin (int): The tokens that a premise keeps on each side of its pair.
    """

    plausible: float = 0.02
    no: float = -6.0
    weight: float = 0.5
    eagerness: float = 1.5
    margin: int = 15


@register_factory(
    "relation_verifier",
    requires=["doc._.relation_candidates"],
    assigns=["doc._.relations", "doc._.relation_candidates"],
    default_config=ENTAILMENT_CONFIG,
    default_score_weights=EXTRACTOR_WEIGHTS,
)
class RelationVerifier(EntailmentPipe):
    """Adds entailment's opinion to the raw scores of the extractor before it. A label with no
    description keeps its score."""

    tuning = Tuning()

    def _annotate(self, docs: Sequence[Doc]) -> None:
        tuning = self.tuning
        found = [(doc, block) for doc in docs if (block := _get_block(doc))]
        tables = [join_blocks([block]) for _, block in found]
        answers = [numpy.zeros(table.scores.shape) for table in tables]
        types = TypeTranslator(self.entity_map)
        claims, cells = [], []
        for (doc, block), table, said in zip(found, tables, answers, strict=True):
            spans: list[Any] = [find_span(doc, argument) for argument in block["arguments"]]
            for column, label in enumerate(block["header"]["labels"]):
                if (entry := self.schema.get(label)) is None:
                    continue
                said[:, column] = tuning.no - tuning.eagerness
                for row in numpy.flatnonzero(table.scores[:, column] > tuning.plausible):
                    pair = spans[table.rows["head"][row]], spans[table.rows["tail"][row]]
                    if claim := make_claim(entry, *(End(s, [types[s.label_]]) for s in pair)):
                        claims.append(claim)
                        cells.append((said, row, column))
        for (said, row, column), answer in zip(
            cells, judge(claims, self.load_model(), tuning.margin), strict=True
        ):
            said[row, column] = max(answer, tuning.no) - tuning.eagerness

        blocks = []
        for (_, block), table, said in zip(found, tables, answers, strict=True):
            rows, header = table.rows.copy(), block["header"]
            scores = shift_logits(table.scores, tuning.weight * said, table.layout.multilabel)
            fill_scores(rows, header, scores)
            blocks.append(block | make_block(header, block["arguments"], rows.tobytes()))
        store_scores([doc for doc, _ in found], blocks)


def _get_block(doc: Doc) -> Block | None:
    """The scores that an extractor has just stored, if there are any."""
    blocks = get_blocks(doc, CANDIDATES)
    return blocks[0][1] if blocks and blocks[0][1]["rows"] else None
