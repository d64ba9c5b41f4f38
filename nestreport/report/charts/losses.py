"""The loss in each fold, group and period, and forecasts against outcomes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nestreport.record.diagnostics import Slice
from nestreport.record.schema import Record
from nestreport.report.charts.style import (
    GREY,
    GUIDE,
    INK,
    PALE,
    Words,
    canvas,
    floats,
    is_wide,
    label,
    legend_above,
    log_scale,
    named_ticks,
    upright,
)
from nestreport.report.formatting import fold_labels

MOST_NAMED_GROUPS = 30
MOST_MARKERS = 60


def _marker(points: int) -> str:
    return "o" if points <= MOST_MARKERS / 2 else ""


def folds(record: Record, words: Words) -> Figure:
    found, estimate = record.outer_folds, record.estimate
    figure, axes = canvas(1.9)
    if estimate.lower is not None and estimate.upper is not None:
        axes.axhspan(estimate.lower, estimate.upper, color=PALE, linewidth=0)
    if estimate.value is not None:
        axes.axhline(estimate.value, color=INK, linewidth=0.8)
    style = "o" if len(found) <= MOST_MARKERS else "." if len(found) <= 1000 else "-"
    axes.plot(floats(fold.loss for fold in found), style, color="black", linewidth=0.4)
    named_ticks(axes.xaxis, fold_labels(record), 15)
    axes.set(xlabel=label(words["x"], 70), ylabel=upright(words["y"], 28))
    axes.margins(y=0.12)
    return figure


def by_group(record: Record, words: Words) -> Figure:
    found = [one for one in record.diagnostics.by_group if one.value is not None]
    found.sort(key=lambda one: one.value or 0)
    values, positions = floats(one.value for one in found), np.arange(len(found))
    named = len(found) <= MOST_NAMED_GROUPS
    figure, axes = canvas(0.6 + 0.155 * len(found) if named else 2.4)
    if named:
        lower, upper = floats(one.lower for one in found), floats(one.upper for one in found)
        axes.hlines(positions, lower, upper, color=INK, linewidth=0.8)
        axes.plot(values, positions, "s", color=INK)
        axes.set_yticks(positions, [f"{label(one.label, 30)} (n = {one.rows:,})" for one in found])
        axes.set_ylim(len(found) - 0.4, -0.6)
        axes.tick_params(axis="y", length=0)
    else:
        axes.step(values, positions + 1, where="post", color=INK)
        axes.set_ylabel(upright(words["y"], 40))
    if record.estimate.value is not None:
        axes.axvline(record.estimate.value, **GUIDE)
    if is_wide(values, 50):
        log_scale(axes, "x")
    axes.set_xlabel(label(words["x"], 70))
    return figure


def _over_periods(words: Words, axes: Axes, found: list[Slice]) -> None:
    longest = max(len(one.label) for one in found)
    named_ticks(axes.xaxis, [one.label for one in found], 10 if longest <= 6 else 6, 19)
    axes.set_xlabel(label(words["x"], 70))
    legend_above(axes)


def by_period(record: Record, words: Words) -> Figure:
    found = record.diagnostics.by_period
    figure, axes = canvas(2.1)
    own = words["own"]
    axes.plot(floats(one.value for one in found), color=INK, marker=_marker(len(found)), label=own)
    if any(one.benchmark is not None for one in found):
        axes.plot(floats(one.benchmark for one in found), label=words["benchmark"], **GUIDE)
    typical = floats(np.median(np.asarray(line.get_ydata())) for line in axes.lines)
    if is_wide(typical, 8) and axes.dataLim.y0 > 0:
        log_scale(axes, "y")
    axes.set_ylabel(upright(words["y"], 28))
    _over_periods(words, axes, found)
    return figure


def forecasts(record: Record, words: Words) -> Figure:
    found = record.diagnostics.by_period
    figure, axes = canvas(2.2)
    marker = _marker(len(found))
    observed, predicted = floats(o.observed for o in found), floats(o.predicted for o in found)
    axes.plot(observed, color=GREY, marker=marker, markerfacecolor="white", label=words["observed"])
    axes.plot(
        predicted, color=INK, marker=marker, linestyle=(0, (3, 1.5)), label=words["predicted"]
    )
    axes.set_ylabel(upright(words["y"], 30))
    _over_periods(words, axes, found)
    return figure
