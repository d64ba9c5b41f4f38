"""The fan chart, and results by step ahead."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from nestreport.record.base import NO_PREDICTORS
from nestreport.record.forecasts import Fan, Figures
from nestreport.record.schema import Record
from nestreport.report.charts.style import (
    GREY,
    GUIDE,
    HALF,
    INK,
    WIDTH,
    Words,
    canvas,
    floats,
    label,
    named_ticks,
    number_ticks,
)
from nestreport.words.filters import label as named
from nestreport.words.rounding import level

MOST_RIVALS = 6
_LINES = ("--", ":", "-.", (0, (6, 2)), (0, (3, 1, 1, 1, 1, 1)), (0, (1, 3)))


def _fan(axes: Axes, found: Fan, levels: list[float], words: Words, ticks: int) -> None:
    ahead = np.arange(len(found.periods))[-len(found.predicted) :]
    # A single step would have no area.
    across = ahead if len(ahead) > 1 else ahead + np.array([-0.4, 0.4])
    axes.plot(floats(found.observed), color="black", linewidth=0.9, label=words["observed"])
    axes.plot(ahead, floats(found.predicted), ".-", color=INK, label=words["predicted"])
    for at, depth in enumerate(np.linspace(0.4, 0.17, len(levels))):
        shade = tuple(1 - depth * (1 - np.array(to_rgb(INK))))
        lower, upper = (
            np.resize(floats(one[at]), len(across)) for one in (found.lower, found.upper)
        )
        band = f"{level(levels[at])} {words['limits']}"
        axes.fill_between(across, lower, upper, color=shade, linewidth=0, zorder=-at, label=band)
    named_ticks(axes.xaxis, found.periods, ticks, 19)
    number_ticks(axes.yaxis)
    axes.set_title(label(found.series or "", 40))


def fan(record: Record, words: Words) -> Figure:
    found = record.forecasts.fans if record.forecasts else []
    across = min(len(found), 2)
    down = -(-len(found) // across)
    figure = Figure(figsize=(WIDTH, 0.9 + 1.7 * down), layout="constrained")
    grid = figure.subplots(down, across, squeeze=False).ravel()
    for axes, one in zip(grid, found, strict=False):
        _fan(axes, one, record.study["prediction_intervals"], words, 6 // across)
    for axes in grid[len(found) :]:
        axes.remove()
    figure.supxlabel(label(words["x"], 70), size=9)
    figure.supylabel(label(words["y"], 30), size=9)
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper right", ncols=4)
    return figure


def _by_step(record: Record, words: Words, width: float) -> tuple[Figure, Axes, list[Figures]]:
    found = record.forecasts.scored.by_step if record.forecasts and record.forecasts.scored else []
    figure, axes = canvas(2.3, width)
    named_ticks(axes.xaxis, [one.label for one in found], 12)
    axes.set(xlabel=label(words["x"], 40), ylabel=label(words["y"], 30))
    return figure, axes, found


def loss_by_step(record: Record, words: Words) -> Figure:
    """Without the no-predictor model, which would flatten the rest."""
    figure, axes, found = _by_step(record, words, WIDTH)
    loss = floats(one.measures[record.estimate.measure] for one in found)
    axes.plot(loss, color=INK, linewidth=1.8, label=words["own"])
    alone = record.models if len(record.models) == 1 else ()
    rivals = [name for name in found[0].losses if name not in (NO_PREDICTORS, *alone)]
    styles = zip(rivals[:MOST_RIVALS], _LINES, cycle(["black", GREY]), strict=False)
    for name, line, colour in styles:
        losses = floats(one.losses[name] for one in found)
        axes.plot(losses, linestyle=line, color=colour, label=label(named(name), 24))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _by_level(record: Record, words: Words, *, of_coverage: bool) -> Figure:
    figure, axes, found = _by_step(record, words, HALF)
    for at, (one, marker) in enumerate(zip(record.study["prediction_intervals"], cycle("os^Dv"))):
        name = f"coverage@{100 * one:.10g}"
        values = floats(step.measures[name] if of_coverage else step.widths[at] for step in found)
        axes.plot(
            values * (100 if of_coverage else 1),
            color=INK,
            label=level(one),
            marker=marker * (len(found) <= 30),
            markerfacecolor=[INK, "white"][at % 2],
        )
        if of_coverage:
            axes.axhline(100 * one, **GUIDE)
    if not of_coverage:
        axes.set_ylim(bottom=0)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderpad=0)
    return figure


def coverage_by_step(record: Record, words: Words) -> Figure:
    return _by_level(record, words, of_coverage=True)


def width_by_step(record: Record, words: Words) -> Figure:
    return _by_level(record, words, of_coverage=False)
