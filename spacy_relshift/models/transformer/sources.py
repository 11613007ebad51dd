"""Where a network's pretrained weights came from, and under which licence."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENTAILMENT_MODEL = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
SCREENING_MODEL = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"
MASKED_MODEL = "distilbert/distilroberta-base"
ENGLISH_ENCODER = SCREENING_MODEL

# A default's weights stay those that were measured, whatever its repository is given later.
REVISIONS = {
    SMALL_ENCODER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL_ENCODER: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    ENTAILMENT_MODEL: "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8",
    SCREENING_MODEL: "262ae02f29173eec1c250f90804dc7edc677dcff",
    MASKED_MODEL: "fb53ab8802853c8e4fbdbcd0529f21fc6f459b2b",
}
_LICENSES = {
    SMALL_ENCODER: "apache-2.0",
    MULTILINGUAL_ENCODER: "apache-2.0",
    ENTAILMENT_MODEL: "mit",
    SCREENING_MODEL: "mit",
    MASKED_MODEL: "apache-2.0",
}
# A key of the network's config, which every way of saving the network keeps.
_KEY = "relshift_source"
_COMMIT = re.compile(r"[0-9a-f]{40}")
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def get_source(network: Any, name: str) -> dict[str, str]:
    """Describe a network as an entry of spaCy's meta "sources". Nothing is downloaded.

    name (str): The Hugging Face name or the folder that it was first loaded from. A folder's path
        is no part of the entry.
    """
    if noted := getattr(network.config, _KEY, None):
        return dict(noted)
    local = {"name": f"local {type(network).__name__}", "url": "", "license": "unknown"}
    return describe_name(name) or local


def describe_name(name: str) -> dict[str, str] | None:
    """What can be said of a model before it is fetched. Of a folder, that is nothing."""
    if os.path.isdir(name) or not _HUB_NAME.fullmatch(name):
        return None
    url = f"https://huggingface.co/{name}"
    return {"name": name, "url": url, "license": _LICENSES.get(name, "unknown")}


def find_commit(name: str, revision: str | None = None) -> str:
    """The commit of a model whose config has been fetched, or else ""."""
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(name, "config.json", revision=revision)
    return Path(cached).parent.name if isinstance(cached, str) else ""


def is_downloaded(name: str, revision: str | None) -> bool:
    """Whether the cache holds a model at a fixed commit, of which the hub has no newer version."""
    import huggingface_hub as hub

    if not (revision and _COMMIT.fullmatch(revision) and _HUB_NAME.fullmatch(name)):
        return False
    files = ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors")
    return all(
        isinstance(hub.try_to_load_from_cache(name, f, revision=revision), str) for f in files
    )


def note_source(network: Any, name: str, revision: str | None = None) -> None:
    """Keep the licence and the revision of a network that has just been fetched."""
    import huggingface_hub as hub

    is_folder, revision = os.path.isdir(name), revision or REVISIONS.get(name)
    if not is_folder:
        setattr(network.config, _KEY, None)
    source = get_source(network, name)
    if not is_folder and (commit := find_commit(name, revision)):
        source["revision"] = commit
    if name not in _LICENSES:
        # A card that is missing, out of reach or badly written leaves the licence unknown.
        with suppress(Exception):
            card = hub.metadata_load(
                Path(name, "README.md")
                if is_folder
                else hub.hf_hub_download(name, "README.md", revision=revision)
            )
            found = card and (card.get("license_name") or card["license"])
            if found:
                source["license"] = ", ".join(found) if isinstance(found, list) else str(found)
    setattr(network.config, _KEY, source)
