"""Outer predictions to and from the run folder's tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nestreport.data.table import Floats, Rows
from nestreport.families.catalogue import family_of, outputs_of
from nestreport.inference.outer import Fold, OuterPredictions, Rules
from nestreport.metrics.outcomes import Outcomes
from nestreport.metrics.outputs import by_name
from nestreport.record.base import PROCEDURE
from nestreport.record.descriptions import ModelInfo
from nestreport.record.schema import Run
from nestreport.spec.study import StudySpec
from nestreport.splits.layout import Coded

_POSITION = {"model", "row", "repeat", "fold"}
_CONTEXT = {*_POSITION, "observed", "weight", "exposure", "step"}
_LABELLED = ("group", "period")


def _spelled(labels: Sequence[str], codes: Rows) -> Any:
    return pd.Index(labels).take(codes)


def to_tables(outer: OuterPredictions, study: StudySpec) -> dict[str, pd.DataFrame]:
    outputs, classes = outputs_of(study), family_of(study).classes
    sizes = [fold.entries.stop - fold.entries.start for fold in outer.folds]
    position = {
        "row": outer.rows,
        "repeat": np.repeat([fold.repeat for fold in outer.folds], sizes),
        "fold": np.repeat([fold.fold for fold in outer.folds], sizes),
    }
    observed = outer.outcomes.observed
    columns: dict[str, Any] = {
        **position,
        "observed": observed if classes is None else _spelled(classes, observed.astype(np.intp)),
        **by_name(outputs, outer.predicted[PROCEDURE]),
        "weight": outer.outcomes.weight,
        **outer.outcomes.extra,
        "exposure": outer.exposure,
        "step": outer.steps,
    }
    for name, coded in zip(_LABELLED, (outer.groups, outer.periods), strict=True):
        if coded:
            columns[name] = _spelled(coded.labels, coded.codes)
            columns[f"{name}_index"] = coded.codes
    others = {name: one for name, one in outer.predicted.items() if name != PROCEDURE}
    by_model = {
        "model": _spelled(list(others), np.arange(len(others)).repeat(len(outer.rows))),
        **{name: np.tile(values, len(others)) for name, values in position.items()},
        **by_name(outputs, np.concatenate(list(others.values()))),
    }
    return {
        "predictions": pd.DataFrame(
            {k: v for k, v in columns.items() if v is not None}, copy=False
        ),
        "model_predictions": pd.DataFrame(by_model, copy=False),
    }


def fixed_kinds(models: Mapping[str, ModelInfo]) -> dict[str, Any]:
    """`OuterPredictions.unfitted` and `ranks_only`."""
    candidates = [info for info in models.values() if info.role == "model"]
    every = dict(models) | ({} if candidates[1:] else {PROCEDURE: candidates[0]})
    return {
        "unfitted": frozenset(name for name, info in every.items() if not info.is_fitted),
        "ranks_only": frozenset(name for name, info in every.items() if info.ranks_only),
    }


def from_tables(run: Run) -> OuterPredictions:
    table, record = run.tables["predictions"], run.record
    outputs = [str(name) for name in run.tables["model_predictions"] if name not in _POSITION]

    def numbers(name: str) -> Floats:
        return table[name].to_numpy(np.float64)

    def predictions(frame: pd.DataFrame) -> Floats:
        values = frame[outputs].to_numpy(np.float64)
        return values if outputs[1:] else values[:, 0]

    def coded(name: str) -> Coded | None:
        if name not in table:
            return None
        codes = table[f"{name}_index"].to_numpy(np.intp)
        labels = np.full(codes.max() + 1, "", dtype=object)
        labels[codes] = table[name]
        return Coded(codes, labels.tolist())

    if classes := record.study["levels"]:
        observed = pd.Index(classes).get_indexer(pd.Index(table["observed"])).astype(np.float64)
    else:
        observed = numbers("observed")
    known = {*_CONTEXT, *outputs, *_LABELLED, *(f"{name}_index" for name in _LABELLED)}
    extra = {name: numbers(name) for name in table.columns if name not in known}
    stops = np.cumsum([fold.n_test for fold in record.outer_folds]).tolist()
    others = run.tables["model_predictions"].groupby("model", sort=False)
    return OuterPredictions(
        folds=[
            Fold(fold.repeat, fold.fold, fold.n_train, slice(stop - fold.n_test, stop))
            for fold, stop in zip(record.outer_folds, stops, strict=True)
        ],
        keeps=frozenset(record.protocol.outer.keeps),
        rows=table["row"].to_numpy(np.intp),
        outcomes=Outcomes(observed, numbers("weight"), extra),
        predicted={PROCEDURE: predictions(table)}
        | {str(name): predictions(frame) for name, frame in others},
        groups=coded("group"),
        periods=coded("period"),
        steps=table["step"].to_numpy(np.intp) if "step" in table else None,
        exposure=numbers("exposure") if "exposure" in table else None,
        **fixed_kinds(record.model_info),
        rules=Rules.of(record.study, record.standard_errors),
    )
