"""The rows of a Parquet file, as JSON objects."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...errors import RelshiftError, import_extra
from .sources import open_binary

PARQUET_SUFFIX = ".parquet"

_BATCH_ROWS = 256


def read_rows(path: Path) -> Iterator[str]:
    """YIELDS (str): Each row as JSON, with a Hugging Face data set's class labels by name."""
    arrow, parquet = (import_extra(name, "parquet") for name in ("pyarrow", "pyarrow.parquet"))
    with open_binary(path) as stream:
        try:
            file = parquet.ParquetFile(stream)
            about = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
            features = about.get("info", {}).get("features")
            for batch in file.iter_batches(_BATCH_ROWS):
                for row in batch.to_pylist():
                    yield json.dumps(_name_labels(row, features), default=str)
        except (arrow.ArrowException, OSError, ValueError, AttributeError, TypeError) as error:
            raise RelshiftError(f"{path} is not a readable Parquet file: {error}") from None


def _name_labels(value: Any, feature: Any) -> Any:
    """feature (Any): What the `datasets` library says of the value. A list's is its items'."""
    if not feature:
        return value
    if isinstance(feature, list):
        return _name_labels(value, feature[0])
    if "_type" in feature and "feature" in feature:
        return _name_labels(value, feature["feature"])
    if isinstance(value, list):
        return [_name_labels(item, feature) for item in value]
    if isinstance(value, dict):
        return {key: _name_labels(item, feature.get(key)) for key, item in value.items()}
    if isinstance(value, int) and (names := feature.get("names")):
        # A test set's withheld labels are -1.
        return names[value] if 0 <= value < len(names) else None
    return value
