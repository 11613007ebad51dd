"""The `extract` command: texts to relations, at any scale."""

import json
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from ...assembly.pipelines import ENTITIES
from ...assembly.sources import Sources, list_sources, list_tables, locate_pipeline
from ...corpus.io.sources import STANDARD, check_encoding
from ...corpus.io.texts import read_items
from ...errors import RelshiftError, check_choice
from ...files import atomic_output, check_not_input, check_output, scratch_folder
from ...progress import progress
from .batches import Job, Summary, save_results
from .inputs import TEXT_UNITS, Source, describe_units, find_sources, make_batches, mark_pauses
from .outputs import FORMATS, format_of
from .shards import clear_partial, find_unfinished, fingerprint_pipelines, plan_shards
from .workers import Workers, start_workers

# How many failures for each success make a run a failure.
_MAX_FAILED = 9
_UNSAVED = "Nothing was saved"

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

    The arguments are those of `relshift extract`, and a path that is "-" is standard input or
    output.

    say (Callable[[str], object] | None): Is told what "auto" takes for one document.
    RETURNS (Summary): Counts for the whole input, resumed shards included.
    """
    if scheduler is not None and workers != 1:
        raise RelshiftError("Give `workers` for local processes or `scheduler`, not both.")
    source, output = (STANDARD if path == STANDARD else path for path in (source, output))
    sources = find_sources(source)
    errors = errors or default_errors_path(output)
    _check_paths(output, errors, source, *list_tables(entities_from))
    model = locate_pipeline(model)
    finders = tuple(locate_pipeline(str(source)) for source in list_sources(entities_from))
    script = None if code is None else str(Path(code).absolute())
    default = "predicted" if finders else "auto"
    job = Job(
        model=model,
        entities_from=finders,
        fingerprint=fingerprint_pipelines(model, finders, script),
        entity_map=json.dumps(dict(entity_map or {}), sort_keys=True),
        entities=check_choice("`entities`", entities or default, ("auto", *ENTITIES)),
        output_format=_choose_format(output, output_format),
        encoding=check_encoding(encoding),
        text_unit=check_choice("`text_unit`", text_unit, TEXT_UNITS),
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
    if output is STANDARD or errors is None or format_of(output):
        return _write_file(job, start, sources, output, errors)
    return _write_folder(job, start, sources, output, errors)


def default_errors_path(output: Path) -> Path | None:
    """Name the error file: "out.errors.jsonl", beside "out.csv" or the folder "out"."""
    if output == STANDARD:
        return None
    output = output if output.name not in ("", "..") else output.resolve()
    suffix = format_of(output)
    stem = output.name[: -len(suffix) - 1] if suffix else output.name
    return output.with_name(f"{stem}.errors.jsonl")


def _write_file(
    job: Job, start: Start, sources: Sequence[Source], output: Path, errors: Path | None
) -> Summary:
    items: Iterable[Any] = (
        item
        for source in sources
        for item in read_items(*source, job.encoding, job.text_unit, job.text_key)
    )
    piped = output is STANDARD
    # A bar would break up the lines of a stream that goes to the same terminal.
    if not piped:
        items = progress(items, "Extracting")
    elif sources[0].path is STANDARD:
        items = mark_pauses(items)
    with (
        start() as workers,
        nullcontext(output) if piped else atomic_output(output) as staged,
        scratch_folder() as scratch,
    ):
        failures = scratch / "failed"
        results = workers.run_batches(make_batches(items))
        summary = save_results(results, staged, errors and failures, job.output_format)
        if errors:
            _list_errors([failures] if summary.failed else [], errors, output)
        _check_found(summary, job, errors, "The run failed" if piped else _UNSAVED)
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


def _check_found(summary: Summary, job: Job, errors: Path | None, outcome: str = _UNSAVED) -> None:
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
            "or a pipeline that finds them, such as `entities_from=en`."
        )
    else:
        why = (
            f"no two of the {summary.entities:,} entities made a candidate pair: none are within "
            "the suggester's limits (sentence_window, max_distance, type_pairs)."
        )
    if summary.failed:
        listed = f", as {errors} lists" if errors else ""
        why += f" {summary.failed:,} failed{listed}. The first: {summary.first_failure}"
    raise RelshiftError(f"{outcome}, because {why}")


def _check_paths(output: Path, errors: Path | None, source: Path, *tables: Path) -> None:
    inputs = tables if source is STANDARD else (source, *tables)
    if source is STANDARD and not (output is STANDARD or format_of(output)):
        raise RelshiftError(
            f"Standard input can't be saved as shards. End {output} in .{', .'.join(FORMATS)}, "
            "or give - for standard output."
        )
    if errors == STANDARD:
        raise RelshiftError("`errors` must be a file. Standard output holds only the data.")
    if errors is None:
        return
    for path in [errors] if output is STANDARD else [output, errors]:
        check_not_input(path, *inputs)
    if errors.resolve() == output.resolve():
        raise RelshiftError(f"`errors` and the output can't both be {output}.")
    check_output(errors)
    if format_of(output):
        check_output(output)


def _choose_format(output: Path, asked: str | None) -> str:
    asked = asked and check_choice("`format`", asked, FORMATS)
    if output is STANDARD and asked not in (None, "jsonl"):
        raise RelshiftError(f"Standard output gets JSONL. For `format={asked}`, name a file.")
    named = format_of(output)
    if named is None and output.suffix[1:].isalpha() and not output.is_dir():
        raise RelshiftError(
            f"Can't save relations as {output}. End the name in .{', .'.join(FORMATS)}, or give "
            "a folder with no suffix for shards."
        )
    if named and asked and named != asked:
        raise RelshiftError(f"`format` {asked} disagrees with the name {output}.")
    return named or asked or "jsonl"
