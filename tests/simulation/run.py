"""Measure the intervals, comparisons and checks, and print the tables of docs/statistics.md.

PYTHONPATH=tests python -m simulation.run
"""

import argparse
import sys
import zlib

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from simulation.cells import CELLS, GRIDS, PUBLISHED, WIDE

from nestreport.inference.estimates import Scoring
from nestreport.metrics.classes import LOG_LOSS
from nestreport.metrics.numeric import MSE

CHECKS = ["dominated", "serial_losses"]


def streams(seed, name, sets):
    return [np.random.default_rng([seed, zlib.crc32(name.encode()), k]) for k in range(sets)]


def textbook_margins(result, loss):
    """Half-widths of two usual intervals: a plain t over the units, and Nadeau and Bengio's."""
    outer = result._outer
    scoring = Scoring(outer, loss, "procedure")
    units = list(outer.sampling.units.values())[-1]
    totals = np.bincount(units.of_entry, scoring.mean("pooled").influence().values)
    folds = scoring.mean("fold_mean").by_block
    test_to_train = len(outer.rows) / sum(fold.n_train for fold in outer.folds)
    corrected_se = folds.std(ddof=1) * np.sqrt(1 / len(folds) + test_to_train)
    return {
        "plain": stdtrit(len(totals) - 1, 0.975) * totals.std(ddof=1) * np.sqrt(len(totals)),
        "corrected": stdtrit(len(folds) - 1, 0.975) * corrected_se,
    }


def trial(cell, rng, turn):
    data, last = cell.world.sample(rng)
    result = cell.run(data)
    checks, metrics = result.checks.set_index("code")["status"], result.metrics
    found = dict(metrics.loc[0, ["value", "lower", "upper"]])
    found |= textbook_margins(result, LOG_LOSS if cell.world.binary else MSE)
    found |= {code: checks[code] == "warning" for code in CHECKS}
    if cell.world.binary:
        found["auc_lower"], found["auc_upper"] = metrics.loc[1, ["lower", "upper"]]
    found["final_risk"], _ = cell.risks(result, rng, last)
    found["risk"], found["auc"] = cell.risks_at_training_size(rng, turn)
    if cell.rivals:
        rivals = cell.run_rivals(data)
        for name in ("similar", "distinct"):
            made = rivals.compare("first", name)
            found[name] = made.verdict in ("better", "worse")
            found[f"{name}_unqualified"] = found[name] and "persist" not in made.sentence
    return found


def trials(name, seed, sets):
    return pd.DataFrame(
        [trial(CELLS[name], rng, turn) for turn, rng in enumerate(streams(seed, name, sets))]
    )


def percent(flags):
    return f"{100 * flags.mean():.1f}"


def covered(found, truth, prefix=""):
    """A data set that got no interval counts as a miss."""
    return (found[f"{prefix}lower"] <= truth) & (truth <= found[f"{prefix}upper"])


def coverage(found):
    truth, width = found["risk"].mean(), (found["upper"] - found["lower"]).median()

    def textbook(name):
        hits = (found["value"] - truth).abs() <= found[name]
        return f"{percent(hits)} ({2 * found[name].median() / width:.2f})"

    return {
        "Expected loss": f"{truth:.3f}",
        "Mean estimate": f"{found['value'].mean():.3f}",
        "Coverage": percent(covered(found, truth)),
        "Median width": f"{width:.3f}",
        "Final model's risk": percent(covered(found, found["final_risk"])),
        "AUC": percent(covered(found, found["auc"].mean(), "auc_")) if "auc_lower" in found else "",
        "Plain t": textbook("plain"),
        "Corrected t": textbook("corrected"),
    }


def false_positives(found):
    def rate(name):
        every, unqualified = percent(found[name]), percent(found[f"{name}_unqualified"])
        return every if every == unqualified else f"{every} ({unqualified})"

    return {name.title(): rate(name) for name in ("similar", "distinct")}


def warnings(found):
    missed, warned = ~covered(found, found["risk"].mean()), found[CHECKS].any(axis=1)
    rates = {f"`{code}`": percent(found[code]) for code in CHECKS}
    return rates | {"Missed without a warning": percent(missed & ~warned)}


def optimism(models, seed, sets):
    """Every grid sees the same data sets."""
    found = []
    for rng in streams(seed, "grids", sets):
        data, last = WIDE.world.sample(rng)
        result = WIDE.run(data, models)
        loops = result._source.loops  # the record holds the same score, and is slower to make
        found.append(
            {
                "Tuned score": loops.searches[-1].scores[loops.chosen(-1)],
                "Nested estimate": result.estimate.value,
                "True risk, 64 rows": WIDE.risks_at_training_size(rng, 0, models)[0],
                "True risk, 80 rows": WIDE.risks(result, rng, last)[0],
            }
        )
    return {
        name: f"{one.mean():.3f} ({one.sem():.3f})" for name, one in pd.DataFrame(found).items()
    }


def print_table(corner, rows):
    head = [corner, *next(iter(rows.values()))]
    for line in [head, ["---"] * len(head), *([name, *row.values()] for name, row in rows.items())]:
        print(f"| {' | '.join(line)} |")
    print(flush=True)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=500, help="data sets in each cell")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="run the cells and grids whose names hold this")
    parser.add_argument("--further", action="store_true", help="add the unpublished cells")
    options = parser.parse_args(arguments)
    cells, wanted = {}, CELLS if options.further else PUBLISHED
    for name in (name for name in wanted if options.only in name):
        cells[name] = trials(name, options.seed, options.sets)
        print(f"{name}: coverage {coverage(cells[name])['Coverage']}", file=sys.stderr)
    rivals = {name: found for name, found in cells.items() if CELLS[name].rivals}
    for summary, among in [(coverage, cells), (false_positives, rivals), (warnings, cells)]:
        if among:
            print_table("Cell", {name: summary(found) for name, found in among.items()})
    if grids := [name for name in GRIDS if options.only in name]:
        print_table("Grid", {k: optimism(GRIDS[k], options.seed, options.sets) for k in grids})


if __name__ == "__main__":
    main()
