"""The simulation's designs, and the studies that are run on each data set."""

from dataclasses import dataclass, replace

import numpy as np
from simulation.worlds import World

import nestreport as nr

PENALTIES = [10, 1, 0.3, 0.1, 0.01]
# By symmetry these have exactly the same expected loss. The second differs from the first only in
# predictors that are noise; the third swaps x1 for x2, which is just as strong.
RIVALS = {
    "first": "~ x1 + x3 + x6 + x7",
    "similar": "~ x1 + x3 + x8 + x9",
    "distinct": "~ x2 + x3 + x6 + x7",
}


def ridge(formula=None, penalties=PENALTIES):
    return nr.Ridge(formula, grid={"penalty": penalties})


@dataclass(frozen=True)
class Cell:
    world: World
    outer: object = None  # 5-fold, by group where there are groups
    rivals: bool = False  # whether to measure the comparisons' false positives too

    def run(self, data, models=None, **keys):
        return nr.Study(
            "y ~ .",
            group="groups" if "groups" in data else None,
            time="periods" if "periods" in data else None,
            models=models or {"ridge": ridge()},
            **{"outer": self.outer, "metrics": ["auc"] if self.world.binary else []} | keys,
        ).run(data)

    def run_rivals(self, data):
        models = {name: ridge(terms, [1, 0.1, 0.01]) for name, terms in RIVALS.items()}
        return self.run(data, models, metrics=[])

    def risks(self, result, rng, last):
        """The final model's true loss and AUC."""
        data, mean = self.world.fresh(rng, last, getattr(self.outer, "horizon", 1))
        return self.world.risks(mean, result.predict(data))

    def risks_at_training_size(self, rng, turn, models=None):
        """Those of the procedure, run on new data of an outer training set's size.

        Only the final model is wanted, so the outer loop is the smallest possible.
        """
        world, outer = self.world, self.outer
        if world.unit == "periods":
            origin = turn % (world.size // 3 // outer.horizon)
            held_out = world.series // outer.group_folds if outer.group_folds else 0
            size = world.size - outer.horizon * (1 + origin)
            world = replace(world, size=size, series=world.series - held_out)
            keys = {"outer": outer.model_copy(update={"origins": 1}), "inner": outer}
        else:
            world = replace(world, size=world.size * 4 // 5)
            inner = nr.KFold() if world.unit == "rows" else nr.GroupKFold()
            keys = {"outer": nr.Holdout(), "inner": inner}
        data, last = world.sample(rng)
        return self.risks(self.run(data, models, metrics=[], **keys), rng, last)


ONE_AHEAD = nr.RollingOrigin()
ORDINARY = {
    f"{name}, {'binary' if binary else 'Gaussian'}": Cell(
        replace(world, binary=binary), outer, rivals=not binary or world.size == 100
    )
    for name, world, outer in [
        ("100 rows", World("rows", 100), None),
        ("500 rows", World("rows", 500), None),
        ("20 groups", World("groups", 20), None),
        ("60 groups", World("groups", 60), None),
        ("Panel, ρ = 0.5", World("periods", 60), ONE_AHEAD),
    ]
    for binary in (False, True)
}
WIDE = Cell(World("rows", 80, predictors=60))
FURTHER = {
    "500 rows, t₃ noise": Cell(World("rows", 500, heavy_tails=True)),
    "2,000 rows": Cell(World("rows", 2000)),
    "100 rows, 3 repeats": Cell(World("rows", 100), nr.KFold(repeats=3)),
    "500 rows, 7% events": Cell(World("rows", 500, binary=True, intercept=-3)),
    "Panel, 8 origins": Cell(World("periods", 24), ONE_AHEAD),
    "One series, horizon 3": Cell(
        World("periods", 108, series=1), nr.RollingOrigin(horizon=3), rivals=True
    ),
    "Panel, new groups": Cell(
        World("periods", 24, series=30, series_sd=0.7), nr.RollingOrigin(group_folds=2)
    ),
}
HARD = {
    "100 rows, t₃ noise": Cell(World("rows", 100, heavy_tails=True)),
    "Panel, ρ = 0.9": Cell(World("periods", 60, rho=0.9), ONE_AHEAD, rivals=True),
}
PUBLISHED = ORDINARY | {"80 rows × 60 predictors": WIDE} | HARD
CELLS = PUBLISHED | FURTHER


GRIDS = {
    **{
        f"{count} penalties": {"ridge": ridge(penalties=np.geomspace(100, 0.01, count).tolist())}
        for count in (3, 30)
    },
    "30 penalties × 6 screens": {
        "ridge": nr.Ridge(
            grid={"screen": [2, 4, 8, 15, 30, 60], "penalty": np.geomspace(100, 0.01, 30).tolist()}
        )
    },
}
