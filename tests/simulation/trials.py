"""One data set: its intervals by each method, and the true figures that they aim at."""

import zlib
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
from scipy.special import stdtrit
from simulation import truth
from simulation.cells import CELLS, REFITTED

import nestreport as nr
from nestreport.inference.calibration import calibration
from nestreport.inference.comparisons import compare
from nestreport.inference.estimates import Scoring, estimate
from nestreport.inference.outer import Rules

CHECKS = ["dominated", "serial_losses"]
REFITTING = ["conservative_z", "bates"]


def stream(seed, name, turn):
    return np.random.default_rng([seed, zlib.crc32(name.encode()), turn])


def limits(name, found):
    return {f"{name} {end}": getattr(found, end, None) for end in ("lower", "upper")}


def under(result, pair=("procedure", "no_predictors"), **rules):
    """The estimate and a comparison, as these keys would give them from the same fits."""
    outer, loss = replace(result._outer, rules=Rules(**rules)), result._source.plan.problem.loss
    [difference] = compare(outer, loss, [pair], "pooled", 0.95)
    return estimate(outer, loss, "procedure", "pooled", 0.95), difference


def plain_t(result):
    """The textbook interval over rows, groups or periods."""
    outer, loss = result._outer, result._source.plan.problem.loss
    mean = Scoring(outer, loss, "procedure").mean("pooled")
    units = list(outer.sampling.units.values())[-1]
    totals = np.bincount(units.of_entry, mean.influence().values)
    margin = stdtrit(len(totals) - 1, 0.975) * totals.std(ddof=1) * np.sqrt(len(totals))
    return SimpleNamespace(lower=mean.value - margin, upper=mean.value + margin)


def intervals(cell, data, result, methods):
    made = {
        "auto": (result.estimate, result.compare("procedure", "no_predictors")),
        "corrected_t": under(result, confidence_method="corrected_t"),
        "format_1": under(result, comparison_method="format_1", forecast_test="diebold_mariano"),
    }
    for method in methods:
        again = cell.run(data, metrics=[], confidence_method=method)
        made[method] = again.estimate, again.compare("procedure", "no_predictors")
    found = limits("plain", plain_t(result))
    for method, (loss, difference) in made.items():
        found |= limits(method, loss) | limits(f"{method} difference", difference)
    for name, one in list(result._found.metrics.items())[1:]:
        found |= limits(name, one)
    [one] = calibration(result._outer, result._study)
    return (
        found
        | limits("slope", one.slope)
        | limits("level", one.actual_to_expected or one.intercept)
    )


def false_positives(cell, data):
    rivals, found = cell.run_rivals(data), {}
    for name in ("similar", "distinct"):
        for test in ("cosine", "diebold_mariano"):
            _, made = under(rivals, ("first", name), forecast_test=test)
            found[f"{name} {test}"] = made.verdict in ("better", "worse")
    return found


def trial(name, seed, turn, refitted):
    """Every second turn also measures the procedure on a data set of the outer training size."""
    cell, rng = CELLS[name], stream(seed, name, turn)
    world, metrics = cell.world, ["auc"] * cell.ranks
    if world.family != "cox":  # the loss again, as a user's own function
        observed = SimpleNamespace(family=world.family, noise=0)
        metrics.append(nr.Metric(partial(truth.loss, observed), higher_is_better=False, name="own"))
    data, last = world.sample(rng)
    result = cell.run(data, metrics=metrics)
    warned = {one.code for one in result._found.checks if one.status == "warning"}
    found = {"value": result.estimate.value} | {code: code in warned for code in CHECKS}
    found |= intervals(cell, data, result, REFITTING * (name in REFITTED and turn < refitted))
    final = cell.fresh(result, rng, last)
    found["final risk"] = truth.loss(world, *final)
    found |= {f"final {key}": value for key, value in truth.calibration(world, *final).items()}
    if turn % 2 == 0:
        found |= cell.at_training_size(rng, turn // 2)
    return found | (false_positives(cell, data) if cell.rivals else {})
