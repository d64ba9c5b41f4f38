"""Where two pieces of plain data, or two tables, differ."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype, is_numeric_dtype

NUMBER = re.compile(r"(?:[−-](?<!\w.))?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?(?:e[−+-]?\d{1,3}(?!\w))?")
_DECIMAL = re.compile(r"(\d+\.\d+(?:e[-+]?\d+)?)")
_PLACE = ("row", "model", "repeat", "fold", "inner_split", "candidate")
ABSENT: Any = frozenset()  # false, and equal to no value of JSON


def shown(value: Any) -> str:
    if value is ABSENT:
        return "absent"
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 160 else f"{text[:160]}…"


def matches(path: tuple[str | int, ...], place: str) -> bool:
    """A place is keys joined by dots, where `*` stands for any one key or position."""
    keys = place.split(".") if place else []
    return len(keys) == len(path) and all(k in ("*", s) for k, s in zip(keys, path, strict=True))


class Difference(NamedTuple):
    path: tuple[str | int, ...]
    old: Any
    new: Any

    @property
    def place(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return f"`{''.join(steps).removeprefix('.')}`"

    def is_within(self, places: Iterable[str]) -> bool:
        return any(matches(self.path[: place.count(".") + 1], place) for place in places)

    def found_in(self, keys: Any) -> Any:
        """What other plain data hold at this place."""
        try:
            return reduce(getitem, self.path, keys)
        except (LookupError, TypeError):
            return ABSENT

    def sentence(self, source: str) -> str:
        return f"{self.place} is recorded as {shown(self.old)}, but {source} {shown(self.new)}."


@dataclass(frozen=True)
class Tolerance:
    """Floats agree within `relative` of the larger one, or of `floor` if both are smaller."""

    relative: float = 0.0
    floor: float = 0.0

    def differences(self, old: Any, new: Any, *path: str | int) -> Iterator[Difference]:
        if isinstance(old, dict) and isinstance(new, dict):
            for key in old | new:
                yield from self.differences(old.get(key, ABSENT), new.get(key, ABSENT), *path, key)
        elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            # An entry of a vector or a curve that should be zero is rounding error of the rest.
            entries = (
                item.get("y", item.get("predicted")) if isinstance(item, dict) else item
                for item in new
            )
            sizes = [abs(entry) for entry in entries if isinstance(entry, float)]
            within = Tolerance(self.relative, max([self.floor, *sizes]))
            for at, (first, second) in enumerate(zip(old, new, strict=True)):
                yield from within.differences(first, second, *path, at)
        elif not self.agree(old, new):
            yield Difference(path, old, new)

    def agree(self, old: Any, new: Any) -> bool:
        if old == new:
            return True
        if isinstance(old, float) and isinstance(new, float):
            return abs(old - new) <= self.relative * max(abs(old), abs(new), self.floor)
        if not (isinstance(old, str) and isinstance(new, str)):
            return False
        first, second = _DECIMAL.split(old), _DECIMAL.split(new)
        numbers = zip(first[1::2], second[1::2], strict=True)
        # Rounding error changes a value. What is only spelled otherwise is a name, as Q1.10 is.
        return first[::2] == second[::2] and all(
            a == b or (float(a) != float(b) and self.agree(float(a), float(b))) for a, b in numbers
        )

    def table_difference(self, name: str, old: pd.DataFrame, new: pd.DataFrame) -> str | None:
        """A sentence on the first line of a stored table that the rerun does not give."""
        if list(old) != list(new) or len(old) != len(new):
            return (
                f"{name}.csv has {len(old):,} lines of {shown(list(old))}, but the rerun gives "
                f"{len(new):,} of {shown(list(new))}."
            )
        unlike = np.array([self._unlike(old[column], new[column]) for column in new])
        if not unlike.any():
            return None
        line = int(unlike.any(axis=0).argmax())
        column = new.columns[int(unlike[:, line].argmax())]
        place = ", ".join(f"{key} {new[key].iloc[line]}" for key in _PLACE if key in new)
        return (
            f"In line {line + 2:,} of {name}.csv ({place}), `{column}` is stored as "
            f"{old[column].iloc[line]}, but the rerun gives {new[column].iloc[line]}."
        )

    def _unlike(self, old: "pd.Series[Any]", new: "pd.Series[Any]") -> Any:
        if not is_numeric_dtype(new):
            return old.to_numpy(str) != new.to_numpy(str)
        first, second = (
            pd.to_numeric(side, errors="coerce").to_numpy(float, na_value=np.nan)
            for side in (old, new)
        )
        relative, sizes = self.relative * is_float_dtype(new), np.abs(second[np.isfinite(second)])
        typical = float(np.median(sizes)) if len(sizes) else 0.0
        return ~np.isclose(first, second, relative, relative * typical, equal_nan=True)
