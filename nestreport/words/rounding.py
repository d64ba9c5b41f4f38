"""Numbers as a report prints them, with decimals matched to their uncertainty."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol, Self

ABSENT = "–"


class Interval(Protocol):
    @property
    def value(self) -> float | None: ...
    @property
    def lower(self) -> float | None: ...
    @property
    def upper(self) -> float | None: ...


def _exponent(value: float) -> int:
    return int(f"{value:.9e}".partition("e")[2])


@dataclass(frozen=True)
class Rounding:
    """Rounds to the digit worth 10 ** `place`, so that numbers read together line up."""

    place: int
    scientific: bool

    @classmethod
    def of(cls, values: Iterable[float | None], digits: int = 3) -> Self:
        """Give the middle one of `values` this many significant digits."""
        sizes = sorted(abs(value) for value in values if value) or [1.0]
        middle = _exponent(sizes[len(sizes) // 2])
        return cls(middle - digits + 1, not -5 < middle < 8)

    @classmethod
    def matching(cls, interval: Interval) -> Self:
        return cls.around(interval.value, interval.lower, interval.upper)

    @classmethod
    def around(
        cls, value: float | None, lower: float | None = None, upper: float | None = None
    ) -> Self:
        """Keep two digits of the interval's width, and from three to six of the value."""
        if lower is None or upper is None or lower >= upper:
            return cls.of([value], 4)
        width = upper - lower
        usual = cls.of([max(abs(value or 0), width / 2)])
        place = max(min(usual.place, _exponent(width) - 1), usual.place - 3)
        return cls(place, usual.scientific)

    def __call__(self, value: float | None) -> str:
        if value is None or not math.isfinite(value):
            return ABSENT
        if value and (self.scientific or abs(value) >= 1e10):
            decimals = min(max(_exponent(value) - self.place, 1), 5)
            mantissa, _, power = f"{value:.{decimals}e}".partition("e")
            text = f"{mantissa}e{int(power)}"
        else:
            text = f"{value:z,.{0 if self.scientific else max(-self.place, 0)}f}"
        return text.replace("-", "−")

    def limits(self, interval: Interval) -> str:
        if interval.lower is None or interval.upper is None:
            return ABSENT
        return f"{self(interval.lower)} to {self(interval.upper)}"


def level(confidence: float) -> str:
    return f"{100 * confidence:g}%"
