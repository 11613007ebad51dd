"""Telling a file's format from its content."""

import re
from itertools import islice
from pathlib import Path

from ...errors import RelshiftError, check_choice
from ..io import bioc, pubtator
from ..io.archives import list_members
from ..io.jsonstream import read_json
from ..io.parquet import PARQUET_SUFFIX
from ..io.sources import JSON_SUFFIXES, content_suffix, list_files, read_start
from ..io.tables import TABLE_SUFFIXES, UNREAD_WORKBOOKS, fold_name
from ..io.texts import TEXT_SUFFIXES
from . import (
    brat,
    cotype,
    ddi,
    docbin,
    doccano,
    docred,
    drugprot,
    label_studio,
    prodigy,
    semeval,
    spert,
    table,
    triples,
    uima,
    webanno,
    webnlg,
)
from .base import Context, Format
from .biomedical import BIOC, PUBTATOR
from .inception import drop_project_files
from .pairs import FEWREL, OPENNRE, TACRED
from .spans import CROSSRE, DYGIE, GLIREL
from .standoff import NATIVE, SPACY_LLM, UBIAI

# In the order in which they are tried on a JSON object.
_FORMATS = (
    *(triples.FORMAT, NATIVE, label_studio.FORMAT, SPACY_LLM, doccano.FORMAT, UBIAI, GLIREL),
    *(prodigy.FORMAT, spert.TAGGED, brat.FORMAT, webanno.FORMAT, uima.FORMAT, spert.FORMAT),
    *(cotype.FORMAT, semeval.FORMAT, TACRED, OPENNRE, FEWREL, DYGIE, CROSSRE, docred.FORMAT),
    *(ddi.FORMAT, webnlg.FORMAT, drugprot.FORMAT, PUBTATOR, BIOC, docbin.FORMAT, table.FORMAT),
)
FORMATS: dict[str, Format] = {known.name: known for known in _FORMATS}

_ALIASES = {
    **dict.fromkeys(("csv", "tsv", "xlsx"), "table"),
    **dict.fromkeys(("rebel", "scier", "gliner2"), "triples"),
    **{"jsonl": "native", "docbin": "spacy", "xmi": "uima", "chemprot": "drugprot"},
}
_DATA_SUFFIXES = (*TEXT_SUFFIXES, *TABLE_SUFFIXES, PARQUET_SUFFIX, ".ann", ".text", ".xmi", ".zip")
_MAX_ODD_RECORDS = 20
_JSON_START = re.compile(r"\s*(\{|\[\s*[\[\]{])")


def get_format(name: str) -> Format:
    return FORMATS[check_choice("`format`", _ALIASES.get(fold_name(name), name), FORMATS)]


def find_inputs(path: Path, context: Context) -> list[tuple[Path, Format]]:
    """List the files to read with their formats. A folder's other files are counted as skipped."""
    files, chosen = list_files(path), context.format
    if not path.is_dir():
        return [(path, chosen or _detect(path, context.encoding) or _fall_back(path, context))]
    inputs = []
    for file in drop_project_files(files, context.tally):
        suffix = content_suffix(file)
        if _is_read_with_another(file, context.encoding):
            continue
        try:
            found = _detect(file, context.encoding) if suffix in _DATA_SUFFIXES else None
        except RelshiftError as error:
            context.reject(error)
            continue
        if chosen and chosen.recognise and suffix in JSON_SUFFIXES:
            found = found or chosen
        if found is None:
            context.tally.add("skipped", "file in no known format", str(file))
        elif chosen not in (None, found):
            context.tally.add("skipped", f"file in another format ({found.name})", str(file))
        else:
            inputs.append((file, found))
    if not inputs and context.tally.faults:
        raise RelshiftError(context.tally.faults[0])
    if not inputs:
        kind = f"the format {chosen.name}" if chosen else "a known format"
        raise RelshiftError(f"No file in {path} is in {kind}. Give one file to see why.")
    return inputs


def _is_read_with_another(path: Path, encoding: str) -> bool:
    if content_suffix(path) == ".txt" and brat.find_partner(path, ".ann"):
        return True
    abstracts = drugprot.find_tables(path, encoding).get("abstracts", path)
    return abstracts != path or path.name.lower() == uima.TYPE_SYSTEM


def _detect(path: Path, encoding: str) -> Format | None:
    suffix = content_suffix(path)
    if suffix == ".spacy":
        return docbin.FORMAT
    if suffix in (".xlsx", *UNREAD_WORKBOOKS):
        return table.FORMAT
    if suffix == PARQUET_SUFFIX:
        return _detect_json(path, encoding) or table.FORMAT
    if suffix == ".ann" or (suffix == ".txt" and brat.find_partner(path, ".ann")):
        return brat.FORMAT
    if suffix == ".zip":
        names = (member.filename.lower() for member in list_members(path))
        return uima.FORMAT if any(name.endswith(".xmi") for name in names) else None
    if drugprot.find_tables(path, encoding):
        return drugprot.FORMAT
    # XML may declare another encoding.
    start = read_start(path, encoding, "replace" if suffix in (".xml", ".xmi") else "strict")
    if suffix in JSON_SUFFIXES or _JSON_START.match(start):
        return _detect_json(path, encoding)
    if start.lstrip().startswith(webanno.START):
        return webanno.FORMAT
    if bioc.is_xml(start):
        return BIOC
    if start.lstrip().startswith("<") and webnlg.START.search(start):
        return webnlg.FORMAT
    if start.lstrip().startswith("<") and (uima.NAMESPACE in start or ddi.START.search(start)):
        return uima.FORMAT if uima.NAMESPACE in start else ddi.FORMAT
    if pubtator.is_pubtator(start):
        return PUBTATOR
    lines = [line.strip().lower() for line in start.splitlines() if line.strip()]
    first = next((number for number, line in enumerate(lines) if "<e1>" in line), None)
    if first is not None:
        # In a table with tags, every row has them. In SemEval's layout, a label comes between.
        label = "".join(lines[first + 1 : first + 2])
        alone = first == 0 and suffix not in TABLE_SUFFIXES
        if alone or (label and "<e1>" not in label and semeval.SENTENCE_LINE.match(lines[first])):
            return semeval.FORMAT if first < 5 else None
    return table.FORMAT if suffix in TABLE_SUFFIXES else None


def _detect_json(path: Path, encoding: str) -> Format | None:
    # A record with no annotations may fit several formats, so read on to one that decides.
    plain, n_odd = False, 0
    for _, item in read_json(path, encoding, reject=lambda error: None):
        for known in FORMATS.values():
            if known.recognise and known.recognise(item):
                return known
        if (n_odd := n_odd + ("text" not in item)) > _MAX_ODD_RECORDS:
            break
        plain = plain or ("text" in item and "entities" in item)
    return NATIVE if plain else None


def _fall_back(path: Path, context: Context) -> Format:
    """Take a file that nothing recognised for a table if it may be one, or say what it holds."""
    start = read_start(path, context.encoding, "strict")
    if not start.strip(" \t\r\n[]"):
        raise RelshiftError(f"{path} is empty.")
    hint = ""
    if content_suffix(path) in JSON_SUFFIXES or _JSON_START.match(start):
        if context.columns:
            return table.FORMAT
        for _, item in islice(read_json(path, context.encoding), 1):
            hint = f" Its first record has the fields {', '.join(list(item)[:8]) or 'none'}."
    elif (
        context.columns
        or "\0" in start
        or re.search(r"(?i)(text|sentence)\W*[\t,;|]", start)
        or all(line.count("\t") > 2 for line in start.splitlines()[:5] if line.strip())
    ):
        return table.FORMAT
    raise RelshiftError(
        f"Can't tell the format of {path}, or it has no entities.{hint} Name the format with "
        f"`format`: {', '.join(FORMATS)}. For text without annotations, see `relshift supervise`."
    )
