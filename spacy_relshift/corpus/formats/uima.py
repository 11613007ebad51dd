"""A UIMA CAS, as INCEpTION exports it: XMI, alone or zipped with its TypeSystem.xml, or JSON."""

import json
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import Element, tostring

from ...errors import RelshiftError, import_extra
from ..io.archives import unpacking
from ..io.jsonstream import read_json
from ..io.roles import rank_role
from ..io.sources import content_suffix, list_files, read_start
from ..io.xmlstream import read_elements
from ..records import UNLABELLED, UNTYPED, Entity, Record
from .base import Context, Format, RecordBuilder
from .webanno import GRAMMAR, LABEL_FEATURES

if TYPE_CHECKING:
    from cassis import Cas, TypeSystem

NAMESPACE = "http:///uima/cas.ecore"
TYPE_SYSTEM = "typesystem.xml"

_ANNOTATION = "uima.tcas.Annotation"
_PLACE = ("xmi:id", "sofa", "begin", "end")
# The layers that come with the tools. Of these, only named entities are mentions.
_BUILT_IN = ("uima.", "de.tudarmstadt.", "org.dkpro.")


def _read(path: Path, context: Context) -> Iterator[Record]:
    with unpacking(path, context.tally) as unpacked:
        for file in list_files(unpacked, (".xmi",)):
            context.where = str(path)
            yield _to_record(_load(file, context.encoding), path.stem, context)


def _load(path: Path, encoding: str) -> "Cas":
    cassis = import_extra("cassis", "uima")
    try:
        with warnings.catch_warnings(action="ignore"):
            if content_suffix(path) != ".xmi" and read_start(path, encoding).lstrip()[:1] == "{":
                return cassis.load_cas_from_json(json.dumps(next(read_json(path, encoding))[1]))
            # cassis gets XML that is written afresh, and so has no entities to expand.
            for _, root in read_elements(path, encoding, "XMI"):
                types = _read_types(path, encoding)
                xmi = tostring(root, "unicode")
                return cassis.load_cas_from_xmi(xmi, types or _infer_types(root), not types)
    except RelshiftError:
        raise
    except Exception as error:
        # cassis lets through whatever a missing or misshapen part happens to raise.
        raise RelshiftError(f"{path} is not a readable UIMA CAS: {error!r:.200}") from None
    raise RelshiftError(f"{path} is not UIMA's XMI.")


def _read_types(path: Path, encoding: str) -> "TypeSystem | None":
    for name in ("TypeSystem.xml", TYPE_SYSTEM):
        if (file := path.with_name(name)).is_file():
            for _, root in read_elements(file, encoding, "typeSystemDescription"):
                return _load_types(tostring(root, "unicode"))
    return None


@lru_cache(1)
def _load_types(xml: str) -> "TypeSystem":
    import cassis

    return cassis.load_typesystem(xml)


def _infer_types(root: Element) -> "TypeSystem":
    """Declare the annotations that an XMI file has. All features but a relation's ends are text."""
    import cassis

    features: dict[str, dict[str, str]] = {}
    spans = {element.get("xmi:id"): element for element in root if "end" in element.attrib}
    for element in spans.values():
        prefix, _, name = element.tag.partition(":")
        package = root.attrib[f"xmlns:{prefix}"].removeprefix("http:///").removesuffix(".ecore")
        name = f"{package.replace('/', '.')}.{name}".removeprefix("uima.noNamespace.")
        known = features.setdefault(name, {})
        ends = [key for key in _find_ends(element.keys()) if element.attrib[key] in spans]
        for key in (key for key in element.attrib if key not in _PLACE):
            known.setdefault(key, _ANNOTATION if key in ends else "uima.cas.String")
        known.update((child.tag, "uima.cas.StringArray") for child in element)
    types = cassis.TypeSystem()
    for name, ranges in features.items():
        if not types.contains_type(name, True):
            kind = types.create_type(name)
            for key, value in ranges.items():
                types.create_feature(kind, key, value)
    return types


def _find_ends(features: Iterable[str]) -> list[str]:
    """The head's and the tail's feature, such as Governor and Dependent. None in a span's type."""
    ranked = {rank_role(name): name for name in features}
    return [ranked[1], ranked[2]] if 1 in ranked and 2 in ranked else []


def _to_record(cas: "Cas", name: str, context: Context) -> Record:
    record = Record(cas.sofa_string or "", id=name, where=context.where)
    layers: dict[str, list[Any]] = {}
    for annotation in cas.select(_ANNOTATION):
        if not GRAMMAR.search(annotation.type.name) and ".dependency." not in annotation.type.name:
            layers.setdefault(annotation.type.name, []).append(annotation)
    links = []
    for kind, annotations in list(layers.items()):
        features = annotations[0].type.all_features
        references = (f.name for f in features if not cas.typesystem.is_primitive(f.rangeType))
        if ends := _find_ends(references):
            links += [(link, link[ends[0]], link[ends[1]]) for link in layers.pop(kind)]
    related = {end.type.name for _, *pair in links for end in pair if hasattr(end, "type")}
    mentions = [k for k in layers if k.endswith(".NamedEntity") or not k.startswith(_BUILT_IN)]
    builder = RecordBuilder(record, context)
    for span in (span for kind in layers if kind in (related or mentions) for span in layers[kind]):
        label = next(iter(_read_labels(span)), UNTYPED)
        kb_id = str(getattr(span, "identifier", None) or "")
        builder.add(id(span), Entity(span.begin or 0, span.end or 0, label, kb_id))
    for link, head, tail in links:
        for label in _read_labels(link) or [UNLABELLED]:
            builder.link(id(head), id(tail), label)
    return record


def _read_labels(annotation: Any) -> list[str]:
    """The values of the feature with a usual name, or else of the first that holds text."""
    texts = {
        feature.name.casefold().rstrip("_"): annotation[feature.name]
        for feature in annotation.type.all_features
        if feature.name not in (*_PLACE, "identifier") and "String" in feature.rangeType.name
    }
    value = next((texts[k] for k in (*LABEL_FEATURES, *texts) if texts.get(k)), None)
    return [label for label in getattr(value, "elements", [value]) or () if label]


FORMAT = Format("uima", _read, lambda item: "%FEATURE_STRUCTURES" in item, annotators=True)
