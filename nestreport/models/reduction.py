"""Screening and principal components, learned from a training set like any other state."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Column, Floats, Rows
from nestreport.errors import RecordError, listing
from nestreport.families.base import Family
from nestreport.formula import Designer, Encoding, Piece
from nestreport.formula.training import Fills
from nestreport.models.base import Training
from nestreport.models.raw import RawEncoding
from nestreport.models.scaling import Scaling
from nestreport.record.base import Part
from nestreport.spec.models import ModelSpec


class Reduction(Part):
    """The columns passed on as they are, then components of those in `mixed`."""

    kept: list[int]
    screened: list[int] | None
    mixed: list[int] = []
    centre: list[float] = []
    loadings: list[list[float]] = []  # one row a component, on the columns' own scales


class ReducedEncoding(Encoding):
    large_factor = None

    def __init__(self, full: Encoding, reduction: Reduction) -> None:
        vars(self).update(vars(full), key=None)
        self._full, self._reduction = full, reduction

    def _named(self, names: tuple[str, ...]) -> tuple[str, ...]:
        components = (f"PC{k + 1}" for k in range(len(self._reduction.loadings)))
        return (*(names[at] for at in self._reduction.kept), *components)

    @property
    def names(self) -> tuple[str, ...]:
        return self._named(self._full.names)

    @property
    def readable_names(self) -> tuple[str, ...]:
        return self._named(self._full.readable_names)

    @property
    def width(self) -> int:
        return len(self._reduction.kept) + len(self._reduction.loadings)

    @property
    def term_of_column(self) -> tuple[int, ...]:
        terms = self._full.term_of_column
        return (*(terms[at] for at in self._reduction.kept), *[-1] * len(self._reduction.loadings))

    def matrix(self, rows: Rows) -> Floats:
        x, reduction = self._full.matrix(rows), self._reduction
        kept = x.take(reduction.kept, axis=1)
        if not reduction.loadings:
            return kept
        components = (x[:, reduction.mixed] - reduction.centre) @ np.transpose(reduction.loadings)
        return np.hstack([kept, components])

    def on(self, rows: Rows, given: Mapping[str, Column]) -> Encoding:
        return ReducedEncoding(self._full.on(rows, given), self._reduction)

    def written(self, slopes: Floats, rows: Rows) -> list[Piece]:
        reduction, full = self._reduction, np.zeros((self._full.width, slopes.shape[1]))
        full[reduction.kept], of_components = np.split(slopes, [len(reduction.kept)])
        if reduction.loadings:
            full[reduction.mixed] = np.transpose(reduction.loadings) @ of_components
        constant = Piece("", np.ones(len(rows)), -(reduction.centre @ full[reduction.mixed]))
        return [constant, *self._full.written(full, rows)]

    def filled(self, fills: Fills | None) -> Encoding:
        return ReducedEncoding(self._full.filled(fills), self._reduction)

    def state(self) -> dict[str, Any]:
        return {"full": self._full.state(), "reduction": self._reduction.model_dump()}

    def describe(self) -> list[tuple[str, str, str]]:
        names, reduction, lines = self._full.readable_names, self._reduction, self._full.describe()
        if reduction.screened is not None:
            lines.append(
                ("screen", "columns kept", listing((names[at] for at in reduction.screened), 30))
            )
        if reduction.loadings:
            mixed = listing((names[at] for at in reduction.mixed), 30)
            lines.append(("pca", "components", f"the first {len(reduction.loadings)} of {mixed}"))
        return lines


def restore_encoding(designer: Designer, state: Mapping[str, Any]) -> Encoding:
    if "raw" in state:
        return RawEncoding.restore(designer.table, state)
    if "reduction" not in state:
        return designer.restore(state)
    try:
        encoding = ReducedEncoding(
            designer.restore(state["full"]), Reduction.model_validate(state["reduction"])
        )
        encoding.matrix(np.empty(0, dtype=np.intp))
    except (KeyError, IndexError, ValueError) as error:
        raise RecordError(
            f"The stored model is damaged ({error!r:.100}). Run the study again."
        ) from None
    return encoding


def reduce(
    training: Training, settings: ModelSpec, family: Family, protected: NDArray[np.bool_] | None
) -> Encoding:
    """Screen, then take components. `protected` columns pass through both, and count in neither."""
    x, weight = training.x, training.outcomes.weight
    is_protected = np.zeros(x.shape[1], dtype=bool) if protected is None else protected
    fixed, free = is_protected.nonzero()[0].tolist(), (~is_protected).nonzero()[0]
    screened = None
    if settings.screen:
        # Rounded, so that columns that tie do so on every machine, and the first is kept.
        strength = _association(training, family)[free].round(12)
        free = np.sort(free[np.argsort(-strength, kind="stable")[: settings.screen]])
        screened = free.tolist()
    if not settings.pca or not len(free):
        return ReducedEncoding(
            training.encoding, Reduction(kept=sorted([*fixed, *free.tolist()]), screened=screened)
        )

    scaling = Scaling.learn(x[:, free], weight)
    _, sizes, axes = np.linalg.svd(
        scaling.apply(x[:, free]) * np.sqrt(weight)[:, None], full_matrices=False
    )
    axes = axes[: min(settings.pca, int(np.count_nonzero(sizes > 1e-10 * sizes[0])))]
    largest = np.abs(axes).round(10).argmax(axis=1)
    axes *= np.sign(axes[np.arange(len(axes)), largest])[:, None]
    reduction = Reduction(
        kept=fixed,
        screened=screened,
        mixed=free.tolist(),
        centre=scaling.centre.tolist(),
        loadings=(axes / scaling.scale).tolist(),
    )
    return ReducedEncoding(training.encoding, reduction)


def _association(training: Training, family: Family) -> Floats:
    """Each column's squared correlation with the response; for classes, its correlation ratio."""
    y, weight = family.screening(training.outcomes, training.offset)
    weight = weight / weight.sum()
    x = Scaling.learn(training.x, weight).apply(training.x)
    if family.classes:
        members = (y == np.unique(y)[:, None]) * weight
        return np.asarray(((members @ x) ** 2 / members.sum(axis=1)[:, None]).sum(axis=0))
    return np.asarray(((weight * Scaling.learn(y, weight).apply(y)) @ x) ** 2)
