"""How factors become columns. This is the only module that uses patsy."""

from collections.abc import Iterator

import numpy as np

from nestreport.data.table import Floats
from nestreport.formula.terms import Terms, is_factor


def contrast_matrix(n_levels: int, every_level: bool) -> Floats:
    """Return treatment coding, a row for each level: with a column for the first level, or not."""
    if n_levels == 1:
        return np.ones((1, int(every_level)))
    from patsy import Treatment

    code = Treatment().code_with_intercept if every_level else Treatment().code_without_intercept
    return np.asarray(code(list(range(n_levels))).matrix, dtype=np.float64)


def fully_coded(terms: Terms) -> Iterator[tuple[int, str]]:
    """Yield the term's position and the label of each factor that keeps a column for every level.

    This is R's rule, not patsy's, whose columns differ where margins are missing and would change
    a penalized fit: a factor loses its first level if an earlier term holds the rest of its term.
    """
    covered: set[frozenset[str]] = {frozenset()}
    needs_constant = not terms.intercept
    interacts = bool(terms.products) and len(terms.products[-1]) > 1
    if not terms.factors or not (interacts or needs_constant):
        return
    for position, term in enumerate(terms.products):
        labels = frozenset(label for label, _ in term)
        for label, expr in term:
            if is_factor(expr):
                if needs_constant or labels - {label} not in covered:
                    yield position, label
                needs_constant = False
        covered |= {labels, *(labels - {label} for label in labels)}
