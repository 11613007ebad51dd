"""The layout of a project that INCEpTION or WebAnno exports.

annotation/DOCUMENT/USER.ext is one person's version, and curation/DOCUMENT/USER.ext the curator's.
exportedproject.json says who has finished what.
"""

from collections.abc import Mapping
from pathlib import Path

from ...errors import RelshiftError, located
from ..io.fields import get, get_list
from ..io.jsonstream import read_json
from ..records import Record, State
from ..repair.merging import UNTOUCHED
from ..tally import Tally

_FOLDERS = ("annotation", "curation")
_STATES: dict[str, State] = {"FINISHED": "finished", "NEW": "untouched", "IGNORE": "untouched"}


def drop_project_files(files: list[Path], tally: Tally) -> list[Path]:
    """Of a project's files, keep only the annotations. Documents with none are counted."""
    for root in {file.parent for file in files if file.match("exportedproject*.json")}:
        inside = {file: file.relative_to(root).parts for file in files if root in file.parents}
        documents = {parts[1] for parts in inside.values() if parts[0] in _FOLDERS and parts[1:]}
        if not documents:
            raise RelshiftError(
                f"The project {root} has no annotations that can be read. Export it again with "
                "WebAnno TSV 3 or UIMA CAS as the secondary format."
            )
        for file, parts in inside.items():
            if parts[0] == "source" and parts[-1] not in documents:
                tally.add("skipped", UNTOUCHED, str(file))
        files = [file for file in files if file not in inside or inside[file][0] in _FOLDERS]
    return files


def describe_versions(records: Mapping[Path, Record]) -> None:
    """Give the record of each file its document's name and its state, in place."""
    folders: dict[Path, dict[str, Record]] = {}
    for file, record in records.items():
        folders.setdefault(file.absolute().parent, {})[file.name] = record
    states: dict[Path, dict[tuple[str, str], str]] = {}
    for folder, versions in folders.items():
        kind, root = folder.parent.name, folder.parent.parent
        is_document = kind in _FOLDERS and len({r.text for r in versions.values()}) == 1
        is_source = folder.name == "source" and any(folder.with_name(n).is_dir() for n in _FOLDERS)
        if is_document and root not in states:
            states[root] = _read_states(root)
        for name, record in versions.items():
            user = Path(name.removesuffix(".gz")).stem
            if is_document:
                record.id = folder.name
                record.state = _STATES.get(states[root].get((folder.name, user), ""), "unknown")
            if user == "CURATION_USER" or "curation" in (kind, folder.name):
                record.state = "final"
            elif user == "INITIAL_CAS" or is_source:
                record.state = "untouched"


def _read_states(root: Path) -> dict[tuple[str, str], str]:
    states = {}
    for file in root.glob("exportedproject*.json"):
        for where, project in read_json(file):
            with located(where):
                for entry in get_list(project, "annotation_documents", dict):
                    key = get(entry, "name", str), get(entry, "user", str)
                    states[key] = get(entry, "state", str, "")
    return states
