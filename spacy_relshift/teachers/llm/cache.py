"""The answers that have been paid for, in a folder that only this user can read."""

import hashlib
import json
import os
import tempfile
from pathlib import Path
from typing import Any

from ...errors import import_extra


def make_key(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


class Cache:
    """One file for each answer, which is whole or absent. Processes can share it."""

    def __init__(self) -> None:
        # No setting moves it, so a pipeline can't have names written where others would read them.
        default = import_extra("platformdirs", "llm").user_cache_path("spacy-relshift")
        self.folder = Path(os.environ.get("RELSHIFT_CACHE") or default, "llm-answers")
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o700)

    def get(self, key: str) -> Any:
        try:
            return json.loads((self.folder / key[:2] / key).read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def put(self, key: str, answer: Any) -> None:
        (folder := self.folder / key[:2]).mkdir(0o700, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as file:
            json.dump(answer, file)
        os.replace(file.name, folder / key)
