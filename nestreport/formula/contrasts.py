"""How factors become columns. patsy supplies the matrices."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from nestreport.data.table import Floats
from nestreport.errors import FitError
from nestreport.formula.expression import Expr
from nestreport.formula.terms import Terms, is_factor

_TRENDS = {1: (".L", "linear"), 2: (".Q", "quadratic"), 3: (".C", "cubic")}
_MOST_POLYNOMIAL_LEVELS = 95  # R's limit: the higher degrees are rounding error


class Contrast(NamedTuple):
    """A coding of whichever levels a training set holds."""

    scheme: str = "Treatment"  # patsy's Treatment, Sum, Helmert, Diff or Poly, "scored" or "own"
    reference: str | None = None  # the level without a column, if training has it
    position: int = 0  # of that level otherwise
    scores: tuple[float, ...] | None = None  # the levels' spacing, for polynomials
    given: tuple[tuple[float, ...], ...] = ()  # the author's own matrix, with a row for each level
    most: int | None = None  # of the columns to keep
    as_patsy: bool = False  # which keeps its contrasts, beside a constant, where R has indicators

    def width(self, n_levels: int, full: bool) -> int:
        if self.given:  # patsy takes it as it is, with or without an intercept
            return len(self.given[0])
        return n_levels if full else min(n_levels - 1, self.most or n_levels)

    def omitted(self, levels: Sequence[str]) -> int:
        if self.reference in levels:
            return levels.index(self.reference)
        return self.position % len(levels) if abs(self.position) < len(levels) else 0

    def _indicates(self, full: bool) -> bool:
        return full and (self.scheme == "Treatment" or not self.as_patsy)

    def matrix(self, levels: Sequence[str], full: bool) -> Floats:
        """A row for each level. A `full` coding has a column for each, too."""
        if self.given:
            if len(self.given) != len(levels):
                raise FitError(f"a contrast has {len(self.given)} rows for {len(levels)} levels")
            return np.array(self.given)
        if self._indicates(full) or len(levels) == 1:
            return np.eye(len(levels), self.width(len(levels), full))
        if self.scheme == "scored":
            return np.column_stack([np.array(levels, dtype=float), np.eye(len(levels))[:, 2:]])
        if self.scores and len(self.scores) != len(levels):
            raise FitError(f"`Poly` has {len(self.scores)} scores for {len(levels)} levels.")
        if self.scheme == "Poly" and len(levels) > _MOST_POLYNOMIAL_LEVELS:
            raise FitError(f"{len(levels)} levels are too many for polynomials. Use `poly(x, 3)`.")
        import patsy

        omitted = [self.omitted(levels)]
        options: dict[str, list[Any]] = {
            "Treatment": omitted,
            "Sum": omitted,
            "Poly": [self.scores],
        }
        coder = getattr(patsy, self.scheme)(*options.get(self.scheme, ()))
        code = coder.code_with_intercept if full else coder.code_without_intercept
        matrix = np.asarray(code(list(range(len(levels)))).matrix, dtype=np.float64)
        return matrix[:, : self.width(len(levels), full)]

    def names(self, levels: Sequence[str], full: bool) -> list[tuple[str, str]]:
        """What R appends to each column's name, and what a reader is told."""
        if self.given:
            return [(str(j), f"contrast {j}") for j in range(1, len(self.given[0]) + 1)]
        if self._indicates(full):
            return [(level, level) for level in levels]
        others = list(levels)
        omitted = others.pop(self.omitted(levels))
        if self.scheme == "Treatment":
            names = [(level, f"{level} (vs {omitted})") for level in others]
        elif self.scheme == "scored":
            names = [("", "linear"), *((level, level) for level in levels[2:])]
        elif self.scheme == "Poly":
            names = [_TRENDS.get(j, (f"^{j}", f"degree {j}")) for j in range(1, len(levels))]
        else:
            pairs = {
                "Sum": [(level, "mean") for level in others],
                "Helmert": [(level, "earlier levels") for level in others],
                "Diff": [(level, before) for before, level in pairwise(levels)],
            }[self.scheme]
            names = [(str(j), f"{level} (vs {base})") for j, (level, base) in enumerate(pairs, 1)]
        return ([("0", "mean")] * full + names)[: self.width(len(levels), full)]


def contrast_of(factor: Expr) -> Contrast:
    return factor.detail if factor.op == "coded" else Contrast()


def fully_coded(terms: Terms) -> Iterator[tuple[int, str]]:
    """Yield the term's position and the label of each factor that keeps a column for every level.

    This is R's rule, not patsy's, whose columns differ where margins are missing and would change
    a penalized fit: a factor loses its first level if an earlier term holds the rest of its term.
    """
    covered: set[frozenset[str]] = set()
    needs_constant = not terms.intercept
    interacts = bool(terms.products) and len(terms.products[-1]) > 1
    if not terms.factors or not (interacts or needs_constant):
        return
    for position, term in enumerate(terms.products):
        labels = frozenset(label for label, _ in term)
        strata = {label for label, expr in term if expr.op == "strata"}  # the baselines hold these
        for label, expr in term:
            if is_factor(expr):
                rest = labels - {label}
                if needs_constant or not (rest <= strata or rest in covered):
                    yield position, label
                needs_constant = False
        covered |= {labels, *(labels - {label} for label in labels)}
