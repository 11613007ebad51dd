"""Running a pipeline over batches of input in bounded memory, setting aside what fails."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from spacy.pipeline import Lemmatizer
from spacy.tokens import Doc
from thinc.api import get_current_ops, set_current_ops

from ...assembly.pipelines import choose_entities, import_code, load_pipeline, use_gpu
from ...corpus.io.native import to_line
from ...corpus.io.texts import Item, parse_record
from ...corpus.records import Record, record_to_doc
from ...corpus.tally import Tally
from ...doc import set_facts, set_relations
from ...doc.arguments import clear_arguments, get_arguments, has_arguments
from ...doc.blocks import CANDIDATES, FACTS, RELATIONS, Kind, get_blocks, read_rows
from ...doc.runs import tokenize
from ...entities.roles import get_entity_setters, get_spans_key
from ...errors import RelshiftError
from ...teachers.llm.failures import ServerError
from .outputs import encode_docs, open_writer

# spaCy's tokenizer caches no word that it meets in a memory zone, and is several times slower for
# it. So this many characters are first tokenized outside one, and their words are kept for good.
WARM_UP_CHARS = 200_000
# Up to this many in a batch may be the documents' own fault, however few succeed.
_MAX_CRASHES = 4
# PyTorch and CuPy have errors of their own for this.
_NO_MEMORY = re.compile("(?i)out ?of ?memory|can't allocate memory|CUDA error")
_AGAIN = "Fix the cause and run it again: finished shards are kept."


@dataclass(frozen=True)
class Job:
    """All that a process needs to do its share.

    fingerprint (str): A digest of the pipelines' files.
    entity_map (str): As JSON, so that a Job can be hashed.
    """

    model: str
    entities_from: tuple[str, ...]
    fingerprint: str
    entity_map: str
    entities: str
    output_format: str
    encoding: str
    text_unit: str
    text_key: str
    max_length: int
    threads: int
    gpu_id: int
    code: str | None = None


@dataclass
class Summary:
    """What was done. `given` counts the Docs that came with their entities, and `crashed` those
    of the failed that the pipeline raised an error on."""

    docs: int = 0
    given: int = 0
    entities: int = 0
    candidates: int = 0
    relations: int = 0
    facts: int = 0
    repaired: int = 0
    failed: int = 0
    crashed: int = 0
    shards: int = 0
    resumed: int = 0
    first_failure: str = ""

    def add(self, other: "Summary") -> None:
        for name, value in vars(other).items():
            if name != "first_failure":
                setattr(self, name, getattr(self, name) + value)
        self.first_failure = self.first_failure or other.first_failure


@dataclass
class Result:
    """What came of a batch: data for the output file, and lines for the error file."""

    outputs: list[Any] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    summary: Summary = field(default_factory=Summary)


class _Parsed(NamedTuple):
    item: Item
    record: Record | None


_Failure = tuple[_Parsed, str]


class BatchRunner:
    """A loaded pipeline. It must be used by one thread at a time."""

    def __init__(self, job: Job) -> None:
        import_code(job.code)
        use_gpu(job.gpu_id)
        self.job, self.ops = job, get_current_ops()
        self.nlp = load_pipeline(
            job.model,
            job.entities_from,
            entity_map=json.loads(job.entity_map),
            encoding=job.encoding,
        )
        self.nlp.max_length = job.max_length
        if job.entities == "predicted":
            choose_entities(self.nlp, job.entities)
        self.entity_setters = get_entity_setters(self.nlp)
        self.spans_key = get_spans_key(self.nlp)
        self.warm_up_left = WARM_UP_CHARS

    def run(self, batch: Sequence[Item]) -> Result:
        """Find the relations in a batch. No Doc, and none of its strings, outlives the call."""
        # A new thread or Dask task starts with the CPU's.
        set_current_ops(self.ops)
        result, tally = Result(), Tally()
        failures = []
        parsed = []
        for item in batch:
            try:
                record = (
                    None if item.kind == "doc" else parse_record(item, tally, self.job.text_key)
                )
                parsed.append(_Parsed(item, record))
            except RelshiftError as error:
                failures.append((_Parsed(item, None), str(error)))
        result.summary.repaired = tally.total("repaired")
        self._warm_up(entry.record.text for entry in parsed if entry.record)
        failures += self._run_or_halve(parsed, result)
        order = {item[:2]: place for place, item in enumerate(batch)}
        for entry, reason in sorted(failures, key=lambda failure: order[failure[0].item[:2]]):
            _note_failure(entry, reason, result)
        if result.summary.crashed > max(result.summary.docs, _MAX_CRASHES):
            raise RelshiftError(
                f"The pipeline fails on most documents, so the run stops here. {_AGAIN} The first "
                f"failure: {result.summary.first_failure}"
            )
        return result

    def _warm_up(self, texts: Iterable[str]) -> None:
        for text in texts:
            if self.warm_up_left <= 0:
                return
            with suppress(RelshiftError, UnicodeError):
                tokenize(self.nlp, text[: min(self.warm_up_left, self.job.max_length)])
            self.warm_up_left -= len(text)

    def _run_or_halve(self, entries: Sequence[_Parsed], result: Result) -> list[_Failure]:
        """Run entries together. If that fails, find the ones at fault and run the others."""
        with self.nlp.memory_zone():
            try:
                failures = self._run_together(entries, result)
                reason = None
            except ServerError:
                raise
            except Exception as error:
                # An error may hold a Doc, which can't be read once the zone is left.
                kind = "" if isinstance(error, RelshiftError) else f"{type(error).__name__}: "
                reason = f"{kind}{error}"
                machine = isinstance(error, MemoryError | OSError) or _NO_MEMORY.search(reason)
                crashed = not isinstance(error, RelshiftError | UnicodeError)
        for _, component in self.nlp.pipeline:
            if isinstance(component, Lemmatizer):
                # It would hold every word of the corpus in the end.
                component.cache.clear()
        if reason is None:
            return failures
        if len(entries) <= 1:
            if machine:
                places = "".join(f" at {item.file}, line {item.line}" for item, _ in entries)
                raise RelshiftError(f"The machine failed{places}, with {reason}. {_AGAIN}")
            result.summary.crashed += len(entries) * crashed
            return [(entry, reason) for entry in entries]
        halves = entries[: len(entries) // 2], entries[len(entries) // 2 :]
        return [failure for half in halves for failure in self._run_or_halve(half, result)]

    def _run_together(self, entries: Sequence[_Parsed], result: Result) -> list[_Failure]:
        tally = Tally()
        docs, given, keep_tokens, failures = [], [], [], []
        for entry in entries:
            try:
                doc, has_entities = self._make_doc(entry, tally)
            except RelshiftError as error:
                failures.append((entry, str(error)))
                continue
            docs.append(doc)
            given.append(has_entities)
            keep_tokens.append(entry.record is None or entry.record.tokens is not None)
        for has_entities, disabled in ((True, self.entity_setters), (False, [])):
            places = [i for i in range(len(docs)) if given[i] == has_entities]
            done = self.nlp.pipe([docs[i] for i in places], disable=disabled)
            for i, doc in zip(places, done, strict=True):
                docs[i] = doc
        output = encode_docs(docs, keep_tokens, self.job.output_format)
        summary = Summary(
            docs=len(docs),
            given=sum(given),
            entities=sum(len(get_arguments(doc, self.spans_key)) for doc in docs),
            candidates=_count_rows(docs, CANDIDATES),
            # A table has a row for each statement, which may be several relations.
            relations=len(output) if isinstance(output, list) else _count_rows(docs, RELATIONS),
            facts=sum(len(block["facts"]) for doc in docs for _, block in get_blocks(doc, FACTS)),
            repaired=tally.total("repaired"),
        )
        result.outputs.append(output)
        result.summary.add(summary)
        return failures

    def _make_doc(self, entry: _Parsed, tally: Tally) -> tuple[Doc, bool]:
        """Build a Doc with no relations, and say whether its entities are to be kept."""
        item, record = entry
        if (size := len(record.text if record else item.content["text"])) > self.job.max_length:
            raise RelshiftError(
                f"the text is too long: {size:,} characters, and the limit is "
                f"{self.job.max_length:,}. Split it, or raise `max_length`."
            )
        if record is None:
            doc = Doc(self.nlp.vocab).from_dict(item.content)
            doc.user_data.update(item.content["user_data"])
            has_entities = bool(get_arguments(doc, self.spans_key))
        else:
            doc = record_to_doc(record, self.nlp, tally)
            has_entities = bool(record.entities)
        doc.user_data.setdefault("id", f"{item.file.removesuffix('.gz')}:{item.line}")
        set_relations(doc, None)
        set_facts(doc, None)
        if self.job.entities == "gold" or (self.job.entities == "auto" and has_entities):
            if not has_arguments(doc, self.spans_key):
                doc.set_ents([])
            return doc, True
        return clear_arguments(doc, self.spans_key), False


def save_results(
    results: Iterable[Result], output: Path, errors: Path | None, output_format: str
) -> Summary:
    """Write results to a new output file and a new error file, as they come. With no error
    file, failures go to standard error."""
    summary = Summary()
    # The backslash form of a lone surrogate is also its JSON form.
    listing = errors and errors.open("w", encoding="utf8", errors="backslashreplace")
    with (
        listing or nullcontext(sys.stderr) as error_file,
        open_writer(output, output_format) as write,
    ):
        for result in results:
            for data in result.outputs:
                write(data)
            error_file.writelines(result.errors)
            summary.add(result.summary)
    return summary


def _count_rows(docs: Iterable[Doc], kind: Kind) -> int:
    return sum(len(read_rows(block)) for doc in docs for _, block in get_blocks(doc, kind))


def _note_failure(entry: _Parsed, reason: str, result: Result) -> None:
    item, record = entry
    if item.kind == "doc":
        doc_id, content = item.content["user_data"].get("id"), item.content["text"]
    else:
        doc_id, content = record and record.id, item.content
    line = {
        "file": item.file,
        "line": item.line,
        "id": doc_id,
        "reason": reason,
        "excerpt": None if item.kind == "unreadable" else content[:200],
    }
    result.errors.append(to_line(line))
    result.summary.add(Summary(failed=1, first_failure=f"{item.file}, line {item.line}: {reason}"))
