"""A run's id, which follows from its study and its data."""

from typing import Any

from nestreport.record.descriptions import DataInfo
from nestreport.record.files import digest
from nestreport.record.migration import as_format_1

# Keys that cannot change a number, given the same values of the data.
PRESENTATION = frozenset({"data", "read", "title", "document"})


def _axes(grid: Any) -> list[Any]:
    return [list(one) for one in grid] if isinstance(grid, list) else list(grid)


def settings(keys: dict[str, Any]) -> dict[str, Any]:
    """Those of a study's keys that can change a number."""
    # The order of models and of axes decides ties, so it counts too.
    order = [[name, *_axes(spec.get("grid", {}))] for name, spec in keys.get("models", {}).items()]
    kept = {key: value for key, value in as_format_1(keys).items() if key not in PRESENTATION}
    return kept | {"order": order}


def run_id(keys: dict[str, Any], data: DataInfo) -> str:
    return digest([settings(keys), data.fingerprint])[:12]
