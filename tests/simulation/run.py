"""Measure the intervals, comparisons and checks, and print the tables of docs/coverage.md.

PYTHONPATH=tests python -m simulation.run
"""

import argparse
import sys

import numpy as np
import pandas as pd
from simulation import truth
from simulation.cells import CELLS, GRIDS, PUBLISHED, WIDE
from simulation.trials import CHECKS, REFITTING, stream, trial


def trials(name, seed, sets, refitted=0):
    return pd.DataFrame([trial(name, seed, turn, refitted) for turn in range(sets)])


def percent(flags):
    return f"{100 * flags.mean():.1f}"


def ends(found, name):
    return (found[f"{name} {end}"].astype(float) for end in ("lower", "upper"))


def covered(found, name, target):
    """A data set that got no interval counts as a miss."""
    lower, upper = ends(found, name)
    return (lower <= target) & (target <= upper)


def width(found, name):
    lower, upper = ends(found, name)
    return (upper - lower).median()


def entry(found, name, target, beside=None):
    """The coverage, with the median width over that of another interval."""
    if f"{name} lower" not in found:
        return ""
    ratio = f" ({width(found, name) / width(found, beside):.2f})" if beside else ""
    return percent(covered(found, name, target)) + ratio


def figure(value):
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}").replace("-", "−")


def of_the_loss(cell, found):
    risk = found["risk"].mean()
    return {
        "Expected loss": figure(risk),
        "Mean estimate": figure(found["value"].mean()),
        "Coverage": entry(found, "auto", risk),
        "Width": figure(width(found, "auto")),
        "Final model": entry(found, "auto", found["final risk"]),
        "AUC": entry(found, "auc", found["auc"].mean()),
        "Own `Metric`": entry(found, "own", risk, "auto"),
        "`corrected_t`": entry(found, "corrected_t", risk, "auto"),
        "Plain t": entry(found, "plain", risk, "auto"),
    }


def of_the_difference(cell, found):
    difference, ours = found["difference"].mean(), "auto difference"
    return {
        "Expected difference": figure(difference),
        "Coverage": entry(found, ours, difference),
        "Width": figure(width(found, ours)),
        "`corrected_t`": entry(found, "corrected_t difference", difference, ours)
        * (cell.world.unit != "periods"),
        "Format 1": entry(found, "format_1 difference", difference, ours),
    }


def of_every_method(suffix, target):
    def summary(cell, found):
        if "bates lower" not in found:
            return None
        some = found[found["bates lower"].notna() | found["conservative_z lower"].notna()]
        aim = some[target] if target == "final risk" else found[target].mean()
        return {
            f"`{method}`": entry(some, method + suffix, aim, "auto" + suffix)
            for method in ["auto", "corrected_t", *REFITTING]
        }

    return summary


def of_calibration(cell, found):
    expected = truth.calibration(cell.world, *np.hstack(found["pairs"].dropna().tolist()))
    return {
        f"{key.title()}: {what}": value
        for key in expected
        for what, value in {
            "procedure": entry(found, key, expected[key]),
            "final model": entry(found, key, found[f"final {key}"]),
            "width": figure(width(found, key)),
        }.items()
    }


def false_positives(cell, found):
    def rate(name):
        other = f" ({percent(found[f'{name} diebold_mariano'])})" * (cell.world.unit == "periods")
        return percent(found[f"{name} cosine"]) + other

    return {name.title(): rate(name) for name in ("similar", "distinct")} if cell.rivals else None


def warnings(cell, found):
    missed, warned = ~covered(found, "auto", found["risk"].mean()), found[CHECKS].any(axis=1)
    rates = {f"`{code}`": percent(found[code]) for code in CHECKS}
    return rates | {"Missed": percent(missed), "Missed unwarned": percent(missed & ~warned)}


TABLES = {
    "The loss": of_the_loss,
    "Every method: the loss": of_every_method("", "risk"),
    "Every method: the final model's loss": of_every_method("", "final risk"),
    "Every method: the difference": of_every_method(" difference", "difference"),
    "The difference from the benchmark": of_the_difference,
    "Calibration": of_calibration,
    "False positives": false_positives,
    "Warnings": warnings,
}


def optimism(models, seed, sets):
    """Every grid sees the same data sets."""
    found = []
    for turn in range(sets):
        data, last = WIDE.world.sample(rng := stream(seed, "grids", turn))
        result = WIDE.run(data, models)
        loops = result._source.loops  # the record holds the same score, and is slower to make
        found.append(
            {
                "Tuned score": loops.searches[-1].scores[loops.chosen(-1)],
                "Nested estimate": result.estimate.value,
                "True risk, 64 rows": WIDE.at_training_size(rng, 0, models)["risk"],
                "True risk, 80 rows": truth.loss(WIDE.world, *WIDE.fresh(result, rng, last)),
            }
        )
    return {
        name: f"{one.mean():.3f} ({one.sem():.3f})" for name, one in pd.DataFrame(found).items()
    }


def print_table(title, corner, rows):
    if not (rows := {name: row for name, row in rows.items() if row}):
        return
    head = [corner, *next(iter(rows.values()))]
    print(f"{title}\n")
    for line in [head, ["---"] * len(head), *([name, *row.values()] for name, row in rows.items())]:
        print(f"| {' | '.join(line)} |")
    print(flush=True)


def print_tables(cells):
    for title, summary in TABLES.items():
        print_table(title, "Cell", {k: summary(CELLS[k], found) for k, found in cells.items()})


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=200, help="data sets in each cell")
    parser.add_argument("--refitted", type=int, default=50, help="of them, for every method")
    parser.add_argument("--grid-sets", type=int, default=150, help="data sets for each grid")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--only", default="", help="run the cells and grids whose names hold this")
    parser.add_argument("--further", action="store_true", help="add the unpublished cells")
    options = parser.parse_args(arguments)
    cells, wanted = {}, CELLS if options.further else PUBLISHED
    for name in (name for name in wanted if options.only in name):
        print(name, file=sys.stderr)
        cells[name] = trials(name, options.seed, options.sets, options.refitted)
    print_tables(cells)
    grids = {
        k: optimism(v, options.seed, options.grid_sets)
        for k, v in GRIDS.items()
        if options.only in k
    }
    print_table("The tuned score", "Grid", grids)


if __name__ == "__main__":
    main()
