"""A folder of output shards that a killed run can resume.

Each shard has a receipt in a hidden folder, saying what it was made from and how. Moving the shard
into place comes last, so a shard is finished exactly when it and its receipt both exist.
"""

import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import spacy

from ... import files
from ...assembly.sources import get_kind
from ...corpus.io.texts import read_items
from ...errors import RelshiftError, warn
from ...models.transformer.loading import Checkpoint
from ...models.transformer.sources import find_commit
from ...models.transformer.tagging import KIND
from ...progress import progress
from .batches import BatchRunner, Job, Summary, save_results
from .inputs import Source, make_batches

# The fields of a Job that can change a shard's contents, as the user knows them.
_SETTINGS = {
    "fingerprint": "model, `entities_from` or `code`",
    "entity_map": "`entity_map`",
    "entities": "`entities`",
    "output_format": "`format`",
    "encoding": "`encoding`",
    "text_unit": "`text_unit`",
    "text_key": "`text_key`",
    "max_length": "`max_length`",
}


class Shard(NamedTuple):
    """An input file and its place in the output folder."""

    source: Source
    folder: Path
    name: str

    @property
    def path(self) -> Path:
        return self.folder / self.name

    @property
    def receipt(self) -> Path:
        return self.folder / files.STATE / "receipts" / f"{self.name}.receipt"

    @property
    def failures(self) -> Path:
        return self.folder / files.STATE / "receipts" / f"{self.name}.failed"

    def read_summary(self) -> Summary:
        return Summary(**files.read_receipt(self.receipt)["summary"])

    def remove(self) -> None:
        files.discard(self.path, files.read_receipt(self.receipt).get("output", {}))
        for path in (self.receipt, self.failures):
            path.unlink(missing_ok=True)


def fingerprint_pipelines(model: str, entities_from: Sequence[str], code: str | None) -> str:
    """Digest the files of a pipeline, its sources of entities and its code, wherever they are.
    Retraining changes it, and so does an edit to a table or a new commit on the hub."""
    digest = hashlib.sha256(files.digest_file(Path(code)).encode() if code else b"")
    for name, kind in [(model, "pipeline"), *((name, get_kind(name)) for name in entities_from)]:
        # An installed package comes before a folder of the same name, as in `spacy.load`.
        installed = name.isidentifier() and spacy.util.is_package(name)
        root = spacy.util.get_package_path(name) if installed else Path(name)
        if root.is_file():
            digest.update(files.digest_file(root).encode())
        elif kind == "classifier" and not root.is_dir():
            digest.update(f"{name}:{find_commit(name, Checkpoint(name, KIND).revision)}".encode())
        elif kind == "pipeline" and not (root / "meta.json").is_file():
            digest.update(name.encode())
            continue
        for file in sorted(root.rglob("*")):
            parts = file.relative_to(root).parts
            if file.is_file() and not any(part.startswith((".", "__pycache__")) for part in parts):
                digest.update(f"{'/'.join(parts)}:{files.digest_file(file)}".encode())
    return digest.hexdigest()


def plan_shards(sources: Sequence[Source], folder: Path, output_format: str) -> list[Shard]:
    files.check_folder(folder, f"{files.STATE}/receipts")
    shards: dict[str, Shard] = {}
    for source in sources:
        name = PurePosixPath(source.name)
        name = name.with_suffix("") if name.suffix.lower() == ".gz" else name
        shard = Shard(source, folder.absolute(), f"{name.with_suffix('')}.{output_format}")
        other = shards.setdefault(shard.name.casefold(), shard)
        if other is not shard:
            raise RelshiftError(
                f"{other.source.path} and {source.path} would both be saved as {shard.name}. "
                "Rename one, or move it out of the input."
            )
    return list(shards.values())


def find_unfinished(shards: Sequence[Shard], job: Job) -> list[Shard]:
    """Find the shards that are missing, have new input or met a crash. Refuse to mix two runs."""
    folder = shards[0].folder
    receipts = dict(_read_finished(folder))
    for receipt in receipts.values():
        for field, setting in _SETTINGS.items():
            used = receipt["settings"][field]
            if used != getattr(job, field):
                value = "" if field == "fingerprint" else f" ({used})"
                raise RelshiftError(
                    f"Can't resume: {folder} was started with another {setting}{value}. Use the "
                    "same model and settings, or give a new output folder."
                )
    unfinished = []
    for shard in progress(shards, "Checking", unit="shards"):
        found = receipts.pop(shard.name, None)
        if found and found["digest"] == files.digest_file(shard.source.path):
            if not found["summary"].get("crashed"):
                continue
        elif found and Path(found["source"]) != shard.source.path.resolve():
            raise RelshiftError(
                f"Can't resume: {shard.path} was made from {found['source']}, and "
                f"{shard.source.path} would replace it. Give a new output folder."
            )
        unfinished.append(shard)
    if receipts:
        warn(
            f"{folder} also holds {len(receipts):,} shard(s), such as {min(receipts)}, whose input "
            "is gone. They are kept, and not counted. If an input was renamed, delete its shard."
        )
    return unfinished


def write_shard(runner: BatchRunner, shard: Shard, *, show_progress: bool = False) -> None:
    """Read one input file and save its shard. Doing it twice leaves the same files."""
    job = runner.job
    receipt: dict[str, Any] = {
        "source": str(shard.source.path.resolve()),
        "digest": files.digest_file(shard.source.path),
        "settings": {field: getattr(job, field) for field in _SETTINGS},
    }
    items = read_items(*shard.source, job.encoding, job.text_unit, job.text_key)
    batches = make_batches(progress(items, shard.name) if show_progress else items)
    for folder in (shard.receipt.parent, _partial(shard.folder), shard.path.parent):
        folder.mkdir(parents=True, exist_ok=True)
    with files.scratch_folder(_partial(shard.folder) / shard.path.name, private=False) as staging:
        output, failures = staging / shard.path.name, staging / ".failed"
        summary = save_results(map(runner.run, batches), output, failures, job.output_format)
        receipt.update(summary=asdict(summary), output=files.digest_files(output))
        for path in (output, failures) if summary.failed else (output,):
            # Or a power cut could leave an empty file under the name of a finished one.
            with path.open("ab") as file:
                os.fsync(file.fileno())
        if shard.path.exists():
            shutil.copymode(shard.path, output)
        if files.digest_files(shard.path) != receipt["output"]:
            shard.remove()
        shard.failures.unlink(missing_ok=True)
        if summary.failed:
            failures.replace(shard.failures)
        files.write_receipt(shard.receipt, output, **receipt)
        output.replace(shard.path)


def clear_partial(folder: Path) -> None:
    """Delete what killed processes had half written."""
    shutil.rmtree(_partial(folder), ignore_errors=True)


def _partial(folder: Path) -> Path:
    return folder / files.STATE / "partial"


def _read_finished(folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    receipts = folder / files.STATE / "receipts"
    for path in sorted(receipts.rglob("*.receipt")):
        name = path.relative_to(receipts).as_posix().removesuffix(".receipt")
        if (folder / name).is_file() and (receipt := files.read_receipt(path)):
            yield name, receipt
