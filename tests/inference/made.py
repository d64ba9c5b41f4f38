"""Outer predictions made by hand."""

import json
from pathlib import Path

import numpy as np

from nestreport.inference.outer import Fold, OuterPredictions, Rules
from nestreport.metrics.outcomes import Outcomes
from nestreport.splits.layout import Coded


def coded(codes):
    return (
        None if codes is None else Coded(np.array(codes), [f"c{k}" for k in range(max(codes) + 1)])
    )


def made(
    observed,
    predicted,
    *,
    folds=1,
    repeats=1,
    n_train=100,
    weight=None,
    extra=None,
    rows=None,
    keeps=(),
    groups=None,
    periods=None,
    steps=None,
    exposure=None,
    rules=None,
    **others,
):
    """`folds` is a number of equal folds in each repeat, or a list of every fold's size."""
    n = len(observed)
    if isinstance(folds, int):
        folds = [len(part) for part in np.array_split(np.arange(n), folds * repeats)]
    stops, each = np.cumsum(folds).tolist(), len(folds) // repeats
    return OuterPredictions(
        folds=[
            Fold(k // each, k % each, n_train, slice(stop - size, stop))
            for k, (stop, size) in enumerate(zip(stops, folds, strict=True))
        ],
        keeps=frozenset(keeps),
        rows=np.arange(n) if rows is None else np.array(rows),
        outcomes=Outcomes(
            np.array(observed, float),
            np.ones(n) if weight is None else np.array(weight, float),
            {name: np.array(values, float) for name, values in (extra or {}).items()},
        ),
        predicted={k: np.array(v, float) for k, v in {"procedure": predicted, **others}.items()},
        groups=coded(groups),
        periods=coded(periods),
        steps=None if steps is None else np.array(steps),
        exposure=None if exposure is None else np.array(exposure, float),
        rules=Rules(**rules or {}),
    )


def reference(part):
    path = Path(__file__).parents[1] / "reference" / "inference_values.json"
    return {name: np.array(value) for name, value in json.loads(path.read_text())[part].items()}
