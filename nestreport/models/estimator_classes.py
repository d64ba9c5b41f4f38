"""An estimator is fitted to numbered classes, while its parameters speak of the user's labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nestreport.data.table import Table
from nestreport.errors import StudyError, listing
from nestreport.formula import parse
from nestreport.models.estimator_parts import Setting, settings
from nestreport.spec.base import plain
from nestreport.spec.study import StudySpec

OF_THE_POSITIVE_CLASS = ("monotonic_cst", "monotone_constraints", "scale_pos_weight", "base_score")
SCORES_OF_THE_POSITIVE_CLASS = ("f1", "precision", "recall", "jaccard", "average_precision")


def _text(label: Any) -> str:
    """One spelling for 1, 1.0, True and the "1" or "TRUE" of a file."""
    text = str(plain(label)).removesuffix(".0")
    return {"TRUE": "1", "FALSE": "0"}.get(text.upper(), text)


@dataclass(frozen=True)
class Classes:
    labels: list[str]  # in the order of their numbers, so a binomial event is the second

    @classmethod
    def of(cls, study: StudySpec, table: Table) -> "Classes":
        response = parse(study.formula).response
        if study.levels:
            return cls([_text(level) for level in study.levels])
        if study.event is None or response is None:
            return cls(["0", "1"])
        event, seen = _text(study.event), response.evaluate(table, study.functions)[0].codes()[1]
        return cls([next((text for text in map(_text, seen) if text != event), ""), event])

    @property
    def in_sorted_order(self) -> list[int]:
        """Their numbers, in the order that scikit-learn would give the labels themselves."""
        try:
            order = np.argsort([float(label) for label in self.labels])
        except ValueError:
            order = np.argsort(self.labels)
        return [int(at) for at in order]

    @property
    def are_sorted(self) -> bool:
        return self.in_sorted_order == list(range(len(self.labels)))

    def _numbers(self, setting: Setting, named: Sequence[Any]) -> list[int]:
        texts = [_text(label) for label in named]
        if set(texts) <= set(self.labels):
            return [self.labels.index(text) for text in texts]
        # Inside an ensemble, scikit-learn itself calls the sorted classes 0, 1, 2, …
        positions = {str(at) for at in range(len(self.labels))} - set(self.labels)
        if self.are_sorted and set(texts) <= positions:
            return [int(text) for text in texts]
        raise StudyError(
            f"has `{setting.name}`, which names {listing(texts)}, but the response's classes are"
            f" {listing(self.labels)}. Name them as the data do."
        )

    def translate(self, estimator: Any, present: Sequence[int]) -> None:
        """Reword its parameters for a training set whose classes, `present`, are numbered anew."""
        for one in settings(estimator):
            key, value = one.key, one.value
            if value is None or one.is_within(
                "OneVs", "OutputCode"
            ):  # which make their own classes
                continue
            if key == "class_weight" and isinstance(value, dict):
                weights = dict(zip(self._numbers(one, list(value)), value.values(), strict=True))
                one.replace({at: weights.get(number, 1) for at, number in enumerate(present)})
            elif key in ("priors", "class_prior") and not isinstance(value, str):
                if len(value) != len(self.labels):
                    raise StudyError(
                        f"has {len(value)} `{one.name}` for {len(self.labels)} classes. Give one"
                        " for each, in the labels' sorted order."
                    )
                priors = np.array([value[self.in_sorted_order.index(k)] for k in present], float)
                one.replace(priors * (np.sum(value) / priors.sum()))
            elif key in ("constant", "outlier_label", "pos_label") and value != "most_frequent":
                if key == "outlier_label" and _text(value) not in self.labels:
                    raise StudyError(
                        f"has `{one.name}` = {value!r}, which is no class, so an outlier would have"
                        ' no probabilities. Name a class, or give "most_frequent".'
                    )
                number = self._numbers(one, [value])[0]
                one.replace(present.index(number) if number in present else -1)

    def check(self, estimator: Any) -> None:
        """Refuse what speaks of a positive class, where that is not the event."""
        if len(self.labels) > 2 or self.are_sorted:
            return
        for one in settings(estimator):
            if (one.key in OF_THE_POSITIVE_CLASS and one.value is not None) or (
                one.key == "scoring" and one.value in SCORES_OF_THE_POSITIVE_CLASS
            ):
                raise StudyError(
                    f"has `{one.name}`, which speaks of the positive class. To the estimator that"
                    f" is {self.labels[0]}, the later label, but the study predicts"
                    f" {self.labels[1]}. Write the response as a comparison that is true for the"
                    ' event, as in I(status == "dead").'
                )


def check_thresholds(estimator: Any) -> None:
    for one in settings(estimator):
        kind = type(one.owner).__name__
        is_threshold = (
            kind.startswith(("FixedThreshold", "TunedThreshold")) and "threshold" in one.key
        )
        if is_threshold and not (isinstance(one.value, str) and one.value == "auto"):
            raise StudyError(
                f"has `{one.name}`, but measures are computed from probabilities, which {kind}"
                " leaves as they are. Give the classifier alone, and list the thresholds to report"
                " in the study's `thresholds`."
            )
