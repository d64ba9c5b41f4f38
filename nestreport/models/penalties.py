"""What `glm`, `ridge`, `lasso` and `elastic_net` mean, whatever the family."""

from collections.abc import Sequence

import numpy as np

from nestreport.errors import StudyError, listing, suggestion
from nestreport.formula import Terms
from nestreport.models.base import Learner, Training
from nestreport.models.solvers.path import Flags, Penalty
from nestreport.spec.models import GridValue, ModelSpec, Penalized, Sparse
from nestreport.words import Text, say


def _descending(largest: float, smallest: float) -> list[GridValue]:
    # Three digits read well in a report, and hide the platform's last bit.
    return [float(f"{value:.3g}") for value in np.geomspace(largest, smallest, 33)]


RIDGE_PENALTIES = _descending(1e4, 1e-4)
PENALTY_FRACTIONS = _descending(1, 1e-4)


def penalty_of(point: ModelSpec) -> Penalty:
    """Translate a grid point for the solvers."""
    settings = vars(point)
    l1_ratio = settings.get("l1_ratio", float(point.type == "lasso"))
    if fraction := settings.get("penalty_fraction"):
        return Penalty(fraction, l1_ratio, relative=True)
    return Penalty(settings.get("penalty") or 0.0, l1_ratio)


def _terms_named(name: str, terms: Terms) -> list[int]:
    """The term with this label, and those that read only the column of this name."""
    label = name.replace(" ", "")
    pairs = enumerate(zip(terms.labels, terms.variables, strict=True))
    return [
        i for i, (text, columns) in pairs if columns == {name} or text.replace(" ", "") == label
    ]


class PathLearner(Learner[ModelSpec]):
    """A regression that may be penalized. Subclasses fit it; a macro names it by family."""

    @property
    def learned(self) -> tuple[Text, ...]:  # type: ignore[override]
        if not isinstance(self.spec, Penalized):
            return ()
        largest = (say("learned.largest_penalty"),) * self._is_relative()
        return (say("learned.standardization"), *largest)

    def _is_given(self, name: str) -> bool:
        return name in self.spec.grid or getattr(self.spec, name, None) is not None

    def _is_relative(self) -> bool:
        return isinstance(self.spec, Sparse) and not self._is_given("penalty")

    def default_grid(self) -> dict[str, list[GridValue]]:
        given = self._is_given("penalty") or self._is_given("penalty_fraction")
        if given or not isinstance(self.spec, Penalized):
            return {}
        if isinstance(self.spec, Sparse):
            return {"penalty_fraction": PENALTY_FRACTIONS}
        return {"penalty": RIDGE_PENALTIES}

    def check(self, terms: Terms, points: Sequence[ModelSpec]) -> None:
        super().check(terms, points)
        if not isinstance(self.spec, Penalized):
            return
        if self._is_given("penalty") and self._is_given("penalty_fraction"):
            raise StudyError("has both `penalty` and `penalty_fraction`. Keep one.")
        axis = "penalty_fraction" if self._is_relative() else "penalty"
        if any(getattr(point, axis) is None for point in points):
            raise StudyError(f"has None among its values of `{axis}`. Give numbers only.")
        if self._is_relative() and not all(penalty_of(point).l1_ratio for point in points):
            raise StudyError(
                "has `l1_ratio` 0, at which no penalty zeroes a coefficient, so there is no "
                "`penalty_fraction`. Give `penalty` values, or fit ridge as a separate model."
            )
        for name in self.spec.unpenalized:
            if not _terms_named(name, terms):
                hint = suggestion(name, terms.labels) or f" Its terms are {listing(terms.labels)}."
                raise StudyError(
                    f"lists `{name}` as `unpenalized`, but its formula has no such term."
                    + hint * bool(terms.labels)
                )

    def unpenalized(self, training: Training) -> Flags | None:
        """Flag the training set's columns that the penalty leaves alone."""
        if not (names := getattr(self.spec, "unpenalized", None)):
            return None
        free = [term for name in names for term in _terms_named(name, training.terms)]
        return np.isin(training.encoding.term_of_column, free)

    def describe(self) -> Text:
        regression = say(f"models.{self.family.name}", power=self.study.power)
        return say("models.regression", type=self.spec.type, regression=regression)

    def details(self) -> Text:
        if not isinstance(spec := self.spec, Penalized):
            return say("models.unpenalized")
        return say(
            "models.penalized",
            type=spec.type,
            unpenalized=spec.unpenalized,
            l1_ratio=None if "l1_ratio" in spec.grid else getattr(spec, "l1_ratio", None),
            relative=self._is_relative(),
            fixed={name: getattr(spec, name, None) for name in ("penalty", "penalty_fraction")},
        )
