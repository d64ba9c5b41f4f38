"""The simulation's designs, and the studies that are run on each data set."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from simulation import truth
from simulation.populations import Population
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
    world: World | Population
    outer: object = None  # 5-fold, by group where there are groups
    rivals: bool = False  # whether to measure the comparisons' false positives too
    tuned: bool = True  # a ridge, or else one unpenalized fit

    @property
    def ranks(self):
        return self.world.family in ("binomial", "cox")

    def run(self, data, models=None, **keys):
        roles = {"group": "groups", "time": "periods"}
        usual = {
            **self.world.keys,
            **{role: column for role, column in roles.items() if column in data},
            "models": models or {"model": ridge() if self.tuned else nr.GLM()},
            "outer": self.outer,
            "metrics": ["auc"] * self.ranks,
        }
        return nr.Study(**usual | keys).run(data)

    def run_rivals(self, data, **keys):
        models = {name: ridge(terms, [1, 0.1, 0.01]) for name, terms in RIVALS.items()}
        return self.run(data, models, metrics=[], **keys)

    def fresh(self, result, rng, last):
        """New rows' true means, and the final model's predictions of them."""
        data, mean = self.world.fresh(rng, last, getattr(self.outer, "horizon", 1))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*far outside its training range")
            return mean, result.predict(data)

    def at_training_size(self, rng, turn, models=None):
        """The procedure's true figures, run on new data of an outer training set's size.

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
        mean, predicted = self.fresh(self.run(data, models, metrics=[], **keys), rng, last)
        risk, step = truth.loss(world, mean, predicted), len(mean) // 1000
        return {
            "risk": risk,
            "difference": risk - truth.loss(world, mean, truth.without_predictors(data)),
            "auc": truth.auc(mean, predicted) if self.ranks else np.nan,
            "pairs": np.array([mean, predicted])[:, turn % step :: step].copy(),
        }


ONE_AHEAD = nr.RollingOrigin()
ORDINARY = {
    f"{name}, {label}": Cell(
        replace(world, family=family), outer, rivals=family == "gaussian" or world.size == 100
    )
    for name, world, outer in [
        ("100 rows", World("rows", 100), None),
        ("500 rows", World("rows", 500), None),
        ("20 groups", World("groups", 20), None),
        ("60 groups", World("groups", 60), None),
        ("Panel, ρ = 0.5", World("periods", 60), ONE_AHEAD),
    ]
    for family, label in [("gaussian", "Gaussian"), ("binomial", "binary")]
}
WIDE = Cell(World("rows", 80, predictors=60))
OTHER = {
    "80 rows × 60 predictors": WIDE,
    "200 rows, weak signal": Cell(World("rows", 200, strength=0.3)),
    "200 rows, no signal": Cell(World("rows", 200, strength=0)),
    "200 rows, survival": Cell(World("rows", 200, "cox")),
    "30 groups, survival": Cell(World("groups", 30, "cox"), tuned=False),
}
WAGES = Population("AER::CPS1988", "wage", "education experience smsa region parttime", 300)
VISITS = Population("AER::NMES1988", "visits", "health chronic gender school insurance", 300)
REAL = {
    "Log wages, 300 rows": Cell(replace(WAGES, response="log(wage)")),
    "Visits, Poisson, 300 rows": Cell(replace(VISITS, family="poisson"), tuned=False),
    "Deaths, binary, 300 rows": Cell(
        Population("survival::flchain", "death", "age sex kappa mgus", 300, "binomial"), tuned=False
    ),
    "Diamond prices, 300 rows": Cell(
        Population("ggplot2::diamonds", "price", "carat cut color", 300), tuned=False
    ),
}
HARD = {
    "Visits, squared error, 300 rows": Cell(VISITS, tuned=False),
    "Wages, 300 rows": Cell(WAGES, tuned=False),
    "Wages, 1,000 rows": Cell(replace(WAGES, size=1000), tuned=False),
    "100 rows, t₃ noise": Cell(World("rows", 100, heavy_tails=True)),
    "Panel, ρ = 0.9": Cell(World("periods", 60, rho=0.9), ONE_AHEAD, rivals=True),
}
FURTHER = {
    "500 rows, t₃ noise": Cell(World("rows", 500, heavy_tails=True)),
    "2,000 rows": Cell(World("rows", 2000)),
    "100 rows, 3 repeats": Cell(World("rows", 100), nr.KFold(repeats=3)),
    "500 rows, 7% events": Cell(World("rows", 500, "binomial", intercept=-3)),
    "Panel, 8 origins": Cell(World("periods", 24), ONE_AHEAD),
    "One series, horizon 3": Cell(
        World("periods", 108, series=1), nr.RollingOrigin(horizon=3), rivals=True
    ),
    "Panel, new groups": Cell(
        World("periods", 24, series=30, series_sd=0.7), nr.RollingOrigin(group_folds=2)
    ),
}
PUBLISHED = ORDINARY | OTHER | REAL | HARD
CELLS = PUBLISHED | FURTHER
REFITTED = [  # these also get the methods that run the procedure again
    "200 rows, weak signal",
    "30 groups, survival",
    "Visits, Poisson, 300 rows",
    "Deaths, binary, 300 rows",
    "Diamond prices, 300 rows",
    "Wages, 300 rows",
]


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
