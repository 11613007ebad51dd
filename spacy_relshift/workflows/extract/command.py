"""The `extract` command: texts to relations, at any scale."""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from ...corpus.io.sources import check_encoding
from ...corpus.io.texts import read_items
from ...errors import RelshiftError, suggest
from ...files import atomic_output, check_not_input, check_output
from ...pipeline.assembly import Sources, list_sources
from ...progress import progress
from ..entity_sources import list_tables
from .batches import Job, Summary, save_results
from .inputs import TEXT_UNITS, Source, describe_units, find_sources, make_batches
from .outputs import FORMATS, format_of
from .shards import clear_partial, find_unfinished, fingerprint_pipelines, plan_shards
from .workers import Workers, start_workers

ENTITY_MODES = ("auto", "gold", "predicted")
# How many failures for each success make a run a failure.
_MAX_FAILED = 9

Start = Callable[[], AbstractContextManager[Workers]]


def extract(
    model: str | Path,
    source: Path,
    output: Path,
    *,
    entities_from: Sources | None = None,
    entity_map: Mapping[str, str | None] | None = None,
    entities: str | None = None,
    output_format: str | None = None,
    errors: Path | None = None,
    encoding: str = "utf-8",
    text_unit: str = "auto",
    text_key: str = "text",
    max_length: int = 1_000_000,
    workers: int = 1,
    scheduler: str | None = None,
    threads: int = 1,
    gpu_id: int = -1,
    code: Path | None = None,
    say: Callable[[str], object] | None = None,
) -> Summary:
    """Find the relations in a file or a folder of texts, and save them.

    model (str | Path): A pipeline with a relation extractor: a folder or an installed package.
    source (Path): A .txt, .md, .html, .jsonl or .spacy file, or a folder of them.
    output (Path): A file, in the format of its suffix, or a folder for one shard per input file.
    entities_from (Sources | None): The pipelines, token classifiers or tables of terms that find
        the entities, by name or path.
    entity_map (Mapping[str, str | None] | None): Replaces the extractor's `entity_map`.
    entities (str | None): "gold" uses the input's, "predicted" the pipeline's, and "auto" a
        document's own if it has any. The default is "auto", or "predicted" with `entities_from`.
    output_format (str | None): The format of the shards in a folder. The default is "jsonl".
    errors (Path | None): Where to list the documents that failed. See `default_errors_path`.
    encoding (str): The encoding of text files.
    text_unit (str): What one document is in plain text: a "line", "paragraph" or "file".
        "auto" tells one text a line from wrapped prose, file by file.
    text_key (str): The field that holds the text in JSON input.
    max_length (int): Longer texts, in characters, are listed as errors.
    workers (int): The number of local processes.
    scheduler (str | None): The address of a Dask cluster to use instead.
    threads (int): The number of threads in each process.
    gpu_id (int): The GPU to use, or -1 for none.
    code (Path | None): A Python file that each process imports first.
    say (Callable[[str], object] | None): Is told what "auto" takes for one document.
    RETURNS (Summary): Counts for the whole input, resumed shards included.
    """
    if scheduler is not None and workers != 1:
        raise RelshiftError("Give `workers` for local processes or `scheduler`, not both.")
    sources = find_sources(source)
    errors = errors or default_errors_path(output)
    _check_paths(output, errors, source, *list_tables(entities_from))
    model, finders = _locate(model), tuple(_locate(str(x)) for x in list_sources(entities_from))
    script = None if code is None else _locate(code)
    job = Job(
        model=model,
        entities_from=finders,
        fingerprint=fingerprint_pipelines(model, finders, script),
        entity_map=json.dumps(dict(entity_map or {}), sort_keys=True),
        entities=_choose("`entities`", entities, ENTITY_MODES)
        or ("predicted" if finders else "auto"),
        output_format=_choose_format(output, output_format),
        encoding=check_encoding(encoding),
        text_unit=_choose("`text_unit`", text_unit, TEXT_UNITS) or "auto",
        text_key=text_key,
        max_length=max_length,
        threads=threads,
        gpu_id=gpu_id,
        code=script,
    )
    if say is not None and job.text_unit == "auto":
        for line in describe_units(sources, job.encoding):
            say(line)
    start = partial(start_workers, job, workers, scheduler)
    write = _write_file if format_of(output) else _write_folder
    return write(job, start, sources, output, errors)


def default_errors_path(output: Path) -> Path:
    """Name the error file: "out.errors.jsonl", beside "out.csv" or the folder "out"."""
    output = output if output.name not in ("", "..") else output.resolve()
    suffix = format_of(output)
    stem = output.name[: -len(suffix) - 1] if suffix else output.name
    return output.with_name(f"{stem}.errors.jsonl")


def _write_file(
    job: Job, start: Start, sources: Sequence[Source], output: Path, errors: Path
) -> Summary:
    items = (
        item
        for source in sources
        for item in read_items(*source, job.encoding, job.text_unit, job.text_key)
    )
    with start() as workers, atomic_output(output) as staged:
        failures = staged.with_name(f"{staged.name}.failed")
        results = workers.run_batches(make_batches(progress(items, "Extracting")))
        summary = save_results(results, staged, failures, job.output_format)
        _list_errors([failures] if summary.failed else [], errors, output)
        _check_found(summary, job, errors)
    return summary


def _write_folder(
    job: Job, start: Start, sources: Sequence[Source], output: Path, errors: Path
) -> Summary:
    shards = plan_shards(sources, output, job.output_format)
    unfinished = find_unfinished(shards, job)
    try:
        if unfinished:
            with start() as workers:
                finished = workers.write_shards(unfinished)
                for _ in progress(finished, "Extracting", total=len(unfinished), unit="shards"):
                    pass
    finally:
        clear_partial(output)
    summary = Summary(shards=len(shards), resumed=len(shards) - len(unfinished))
    for shard in shards:
        summary.add(shard.read_summary())
    _list_errors([shard.failures for shard in shards if shard.failures.exists()], errors, output)
    try:
        _check_found(summary, job, errors)
    except RelshiftError:
        # They would stand in the way of a run with better settings.
        for shard in shards:
            if shard in unfinished or shard.failures.exists():
                shard.remove()
        raise
    return summary


def _list_errors(parts: Sequence[Path], errors: Path, output: Path) -> None:
    """With no parts, this removes the list that an earlier run into the same output left."""
    with atomic_output(errors, owner=f"the errors of {output.resolve()}") as staged:
        for path in parts:
            with path.open("rb") as part, staged.open("ab") as joined:
                shutil.copyfileobj(part, joined)


def _check_found(summary: Summary, job: Job, errors: Path) -> None:
    """Refuse to call a run a success if it mostly failed, or no relation could have come of it."""
    if not summary.docs:
        why = "no document could be processed." if summary.failed else "the input is empty."
    elif summary.crashed > summary.docs or summary.failed >= _MAX_FAILED * summary.docs:
        why = f"only {summary.docs:,} document(s) could be processed."
    elif summary.candidates or summary.relations:
        return
    elif not summary.entities and job.entities == "gold":
        why = "the input has no entities. Leave out `entities=gold` to have them predicted."
    elif not summary.entities:
        why = (
            f"no entity was found in {summary.docs:,} document(s). Give entities in the input, "
            "or a pipeline that finds them, such as `entities_from=en_core_web_sm`."
        )
    else:
        why = (
            f"no two of the {summary.entities:,} entities made a candidate pair: none are within "
            "the suggester's limits (sentence_window, max_distance, type_pairs)."
        )
    if summary.failed:
        why += f" {summary.failed:,} failed, as {errors} lists. The first: {summary.first_failure}"
    raise RelshiftError(f"Nothing was saved, because {why}")


def _check_paths(output: Path, errors: Path, *inputs: Path) -> None:
    for path in (output, errors):
        check_not_input(path, *inputs)
    if errors.resolve() == output.resolve():
        raise RelshiftError(f"`errors` and the output can't both be {output}.")
    check_output(errors)
    if format_of(output):
        check_output(output)


def _choose_format(output: Path, asked: str | None) -> str:
    asked = _choose("`format`", asked, FORMATS)
    named = format_of(output)
    if named is None and output.suffix[1:].isalpha() and not output.is_dir():
        raise RelshiftError(
            f"Can't save relations as {output}. End the name in .{', .'.join(FORMATS)}, or give "
            "a folder with no suffix for shards."
        )
    if named and asked and named != asked:
        raise RelshiftError(f"`format` {asked} disagrees with the name {output}.")
    return named or asked or "jsonl"


def _choose(option: str, value: str | None, choices: Sequence[str]) -> str | None:
    if value is not None and value.lower() not in choices:
        raise RelshiftError(f"{option} can't be '{value}'. {suggest(value, choices)}")
    return value and value.lower()


def _locate(model: str | Path) -> str:
    """Make a pipeline's path absolute, since a worker may have another working directory."""
    return str(Path(model).absolute()) if Path(model).exists() else str(model)
