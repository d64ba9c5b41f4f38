"""Observed risk over follow-up, by band of predicted risk."""

import numpy as np
from matplotlib.figure import Figure

from nestreport.record.schema import Record
from nestreport.report.charts.style import GREY, INK, WIDTH, Words, floats, label, number_ticks

LINES = [(GREY, ":"), (GREY, "-"), (INK, "--"), (INK, "-")]


def risk_curves(record: Record, words: Words) -> Figure:
    curves, end = record.diagnostics.risk_curves, record.diagnostics.risk_time or 0
    figure = Figure(figsize=(WIDTH, 3.5), layout="constrained")
    axes, table = figure.subplots(2, sharex=True, height_ratios=[15, len(curves)])
    grid = np.linspace(0, end, len(curves[0].observed))
    # Five intervals or six, whichever gives the rounder times.
    ticks = min(
        (np.arange(0, len(grid), (len(grid) - 1) // n) for n in (5, 6, 4)),
        key=lambda at: len(f"{grid[at[1]]:.4g}"),
    )
    names = [words[f"band{band}"] for band in range(1, len(curves) + 1)]
    for band, (curve, (colour, dashes)) in enumerate(
        zip(curves, LINES[-len(curves) :], strict=True)
    ):
        observed = floats(curve.observed)
        axes.step(grid, observed, where="post", color=colour, linestyle=dashes, label=names[band])
        axes.plot(end, curve.predicted, "D", color=colour, markerfacecolor="white", clip_on=False)
        for at in ticks:
            table.text(grid[at], band, f"{curve.at_risk[at]:,}", ha="center", va="center", size=8)
    number_ticks(axes.yaxis)
    axes.set_xticks(grid[ticks], [f"{time:,.6g}" for time in grid[ticks]])
    axes.tick_params(labelbottom=True)
    axes.set(xlabel=label(words["x"], 60), ylabel=label(words["y"], 40), ylim=(0, None))
    axes.legend(loc="upper left", reverse=True)
    table.set(ylim=(-0.5, len(curves) - 0.5), xlim=(-0.04 * end, 1.04 * end), frame_on=False)
    table.set_yticks(range(len(curves)), names, size=8)
    table.set_title(words["counts"], loc="left", size=8)
    table.tick_params(length=0, labelbottom=False)
    return figure
