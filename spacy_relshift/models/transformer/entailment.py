"""A pretrained model that says whether a hypothesis follows from a premise."""

import re
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import NamedTuple

import numpy
import torch
from numpy import ndarray

from ...errors import RelshiftError
from ...files import scratch_folder
from .backend import ONE_PASS_AT_A_TIME, Backend, get_max_pieces
from .loading import Checkpoint, quietly
from .sources import ENTAILMENT_MODEL

DEFAULT_ENCODER = ENTAILMENT_MODEL

_SCREEN = "screen"
_MAX_PIECES = 512
_MAX_REMEMBERED = 100_000


class Question(NamedTuple):
    premise: str
    hypothesis: str


class Entailment:
    """Answers questions, and remembers the latest so that none is asked twice.

    screen (Entailment | None): A smaller model that is asked first, and saved with this one.
    """

    def __init__(self, source: str | Path, *, bfloat16: bool = True) -> None:
        """
        source (str | Path): A Hugging Face name or a folder, with safetensors weights.
        bfloat16 (bool): Use less precision where that is faster.
        """
        checkpoint = Checkpoint(source, "entailment model")
        self.column = _find_column(checkpoint.config.id2label, source)
        self.tokenizer = checkpoint.tokenizer
        self.network = checkpoint.load_network().requires_grad_(False)
        self.bfloat16 = bfloat16
        self.max_pieces = get_max_pieces(self.network, _MAX_PIECES)
        self.answers: dict[Question, float] = {}
        has_screen = Path(source, _SCREEN).is_dir()
        self.screen = Entailment(Path(source, _SCREEN), bfloat16=bfloat16) if has_screen else None

    def __call__(self, questions: Sequence[Question]) -> ndarray:
        """RETURNS (ndarray): For each question, the log-odds that its hypothesis follows."""
        with ONE_PASS_AT_A_TIME:
            if len(self.answers) > _MAX_REMEMBERED:
                self.answers = {}
            if new := [q for q in dict.fromkeys(questions) if q not in self.answers]:
                self._answer(new)
            return numpy.array([self.answers[question] for question in questions])

    def ask_if_unsure(self, questions: Sequence[Question], low: float, high: float) -> ndarray:
        """Take the screen's answer where it lies outside some limits, and ask this model the rest.
        A no is moved down by `low`, since this model's are that much firmer."""
        if self.screen is None:
            return self(questions)
        answers = self.screen(questions)
        rows = numpy.flatnonzero((low < answers) & (answers < high))
        answers[answers <= low] += low
        answers[rows] = self([questions[row] for row in rows.tolist()])
        return answers

    def _answer(self, questions: list[Question]) -> None:
        premises, hypotheses = map(list, zip(*questions, strict=True))
        # A "[SEP]" in a user's text is text.
        encoded = self.tokenizer(
            premises,
            hypotheses,
            truncation=True,
            max_length=self.max_pieces,
            split_special_tokens=True,
        )
        pads_left = self.tokenizer.padding_side == "left"
        for group, output in Backend(
            self.network, self.tokenizer, self.bfloat16, pads_left=pads_left
        ).run(
            encoded["input_ids"],
            types=encoded.get("token_type_ids"),
            title=f"Asking {len(questions):,} questions",
        ):
            logits = output.logits.float()
            others = [column for column in range(logits.shape[1]) if column != self.column]
            answers = (logits[:, self.column] - logits[:, others].logsumexp(dim=1)).tolist()
            self.answers.update(zip([questions[i] for i in group], answers, strict=True))

    def to_disk(self, path: Path) -> None:
        """Weights that were published in half precision are saved in it."""
        weights = list(self.network.parameters())
        half = all(torch.equal(values.half().float(), values) for values in weights)
        with quietly():
            (deepcopy(self.network).half() if half else self.network).save_pretrained(path)
        self.tokenizer.save_pretrained(path)
        if self.screen is not None:
            self.screen.to_disk(path / _SCREEN)

    def to_files(self) -> dict[str, bytes]:
        with scratch_folder() as folder:
            self.to_disk(folder)
            files = sorted(filter(Path.is_file, folder.rglob("*")))
            return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}

    @classmethod
    def from_files(cls, files: dict[str, bytes], **options: bool) -> "Entailment":
        with scratch_folder() as folder:
            for name, content in files.items():
                parent = folder / _SCREEN if name.startswith(f"{_SCREEN}/") else folder
                parent.mkdir(exist_ok=True)
                (parent / Path(name).name).write_bytes(content)
            return cls(folder, **options)


def _find_column(labels: dict[int, str], source: str | Path) -> int:
    found = [int(key) for key, name in labels.items() if re.match("entail", name, re.IGNORECASE)]
    if len(found) != 1 or len(labels) < 2:
        raise RelshiftError(
            f"'{source}' is not an entailment model: its labels are {list(labels.values())[:5]}. "
            f"Give `encoder` one whose config has 'entailment' in id2label, as {DEFAULT_ENCODER}."
        )
    return found[0]
