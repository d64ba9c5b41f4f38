"""The run folder's tables of splits and inner scores."""

from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from nestreport.evaluation.loops import Loops
from nestreport.planning.plan import Plan
from nestreport.splits.rows import RowSet

FINAL = -1  # in place of an outer fold's repeat and number, for the final selection


def _searches(plan: Plan) -> list[tuple[int, int]]:
    return [*((split.repeat, split.fold) for split in plan.splits), (FINAL, FINAL)][
        : len(plan.searches)
    ]


def _spans(rows: RowSet) -> str:
    """Blocks as "0..3 5"."""
    runs = (
        [block for _, block in run]
        for _, run in groupby(enumerate(rows.blocks), lambda pair: pair[1] - pair[0])
    )
    return " ".join(f"{run[0]}..{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def split_tables(plan: Plan) -> dict[str, pd.DataFrame]:
    """`blocks` gives each row's block in each partition, and `splits` names blocks."""
    number = {split: at for at, split in enumerate(plan.inner_splits)}
    lines: list[tuple[Any, ...]] = [
        ("outer", split.repeat, split.fold, None, None, None, split) for split in plan.splits
    ]
    for position, search in zip(_searches(plan), plan.searches, strict=True):
        lines += [
            ("inner", *position, split.repeat, split.fold, number[split], split) for split in search
        ]
    sides = {side: None for line in lines for side in (line[-1].train, line[-1].test)}
    described = {side: (side.size, side.partition.name, _spans(side)) for side in sides}
    columns = ["loop", "repeat", "fold", "inner_repeat", "inner_fold", "inner_split"]
    for side in ("train", "test"):
        columns += [f"n_{side}", f"{side}_partition", f"{side}_blocks"]
    cells = [(*line[:-1], *described[line[-1].train], *described[line[-1].test]) for line in lines]
    splits: dict[str, Any] = dict(zip(columns, map(list, zip(*cells, strict=True)), strict=True))
    splits |= {name: pd.array(splits[name], "Int64") for name in columns[3:6]}
    rows = plan.problem.rows
    partitions = dict.fromkeys(side.partition for side in sides)
    return {
        "splits": pd.DataFrame(splits, copy=False),
        "blocks": pd.DataFrame(
            {"row": rows} | {one.name: one.block_of_row[rows] for one in partitions}, copy=False
        ),
    }


def score_tables(plan: Plan, loops: Loops) -> dict[str, pd.DataFrame]:
    """`inner_scores` has every distinct inner split's scores, and `tuning` every search's."""
    if not loops.searches:
        return {}
    count, results = len(loops.searches[0].scores), list(loops.inner.values())
    models = [candidate.model for candidate in loops.job.candidates[:count]]
    inner_scores = {
        "inner_split": np.repeat(np.arange(len(results)), count),
        "candidate": np.tile(np.arange(count), len(results)),
        "score": np.concatenate([np.asarray(result.scores) for result in results]),
        "weight": np.repeat([result.weight for result in results], count),
        "failure": [result.failures.get(at, "") for result in results for at in range(count)],
    }
    repeats, folds = np.repeat(_searches(plan), count, axis=0).T
    tuning = {
        "repeat": repeats,
        "fold": folds,
        "candidate": np.tile(np.arange(count), len(loops.searches)),
        "model": models * len(loops.searches),
        "score": np.concatenate([search.scores for search in loops.searches]),
        "standard_error": np.concatenate([search.standard_errors for search in loops.searches]),
    }
    return {
        "inner_scores": pd.DataFrame(inner_scores, copy=False),
        "tuning": pd.DataFrame(tuning, copy=False),
    }
