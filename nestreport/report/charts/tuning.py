"""Tuning curves, one panel for each model."""

from collections import Counter
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nestreport.record.results import Candidate, CandidateScores
from nestreport.record.schema import Record
from nestreport.report import formatting
from nestreport.report.charts.style import (
    GREY,
    INK,
    PALE,
    WIDTH,
    Words,
    floats,
    is_wide,
    label,
    log_scale,
    named_ticks,
    number_ticks,
    upright,
)
from nestreport.report.formatting import axis_name
from nestreport.words import filters

MOST_PANELS = 6
MOST_CURVES = 4
Scored = list[tuple[Candidate, CandidateScores]]


def tuning(record: Record, words: Words) -> Figure:
    wins = Counter(fold.model for fold in record.outer_folds)
    ranked = sorted(record.models, key=lambda name: (name != record.final.model, -wins[name]))
    models = [name for name in record.models if name in ranked[:MOST_PANELS]]
    rows = 1 if len(models) <= 4 else 2
    columns = -(-len(models) // rows)
    widths = [3 if rows > 1 or record.model_info[m].candidates > 1 else 1.2 for m in models]
    figure = Figure(figsize=(WIDTH, 0.3 + 2 * rows), layout="constrained")
    panels = figure.subplots(
        rows, columns, sharey=True, squeeze=False, width_ratios=widths[:columns]
    )
    for axes, model in zip(panels.flat, models, strict=False):
        _panel(axes, record, model, words)
        axes.set_title(label(filters.label(model), 64 // columns))
    for axes in panels.flat[len(models) :]:
        axes.remove()
    first = panels[0, 0]
    number_ticks(first.yaxis)
    scores = floats(one.final for one in record.tuning)
    if is_wide(scores, 8) and all(one.low is None or one.low > 0 for one in record.tuning):
        first.update_datalim([(0, np.nanmin(scores)), (0, np.nanmax(scores))], updatex=False)
        log_scale(first, "y")
    for axes in panels[:, 0]:
        axes.set_ylabel(upright(words["y"], 34))
    return figure


def _panel(axes: Axes, record: Record, model: str, words: Words) -> None:
    pairs = zip(record.candidates, record.tuning, strict=True)
    scored = [(one, scores) for one, scores in pairs if one.model == model]
    grid = formatting.axes(record, model)
    shared = [key for key in grid if all(key in one.params for one, _ in scored)]
    along = max(shared, key=lambda key: len(grid[key]), default=None)
    x = _positions(axes, scored, along, grid.get(along or "", []))
    curves: dict[str, list[int]] = {}
    for k in np.argsort(x, kind="stable").tolist():
        others = {key: value for key, value in scored[k][0].params.items() if key != along}
        curves.setdefault(formatting.settings(others), []).append(k)
    final, low, high = (
        floats(getattr(s, key) for _, s in scored) for key in ("final", "low", "high")
    )
    if len(curves) > MOST_CURVES:  # too many to tell apart: the best at each value stands out
        higher = record.measure_info[record.estimate.measure].higher_is_better
        ranked = np.argsort(-final if higher else final, kind="stable")
        curves = {"": ranked[np.unique(x[ranked], return_index=True)[1]].tolist()}
        axes.set_xlabel(f"{axes.get_xlabel()} {words['best']}")
    joined = along and formatting.is_numeric(grid[along])
    if not joined:
        axes.set_xlim(-0.5, x.max() + 0.5)
        for k, at in enumerate(curves.values()):  # side by side, or they would hide each other
            x[at] += 0.15 * (k - (len(curves) - 1) / 2)
    looks = zip(cycle([INK, GREY]), ["-", "--", ":", "-."], "os^D", strict=False)
    for (name, at), (colour, line, marker) in zip(curves.items(), looks, strict=False):
        if joined:
            axes.fill_between(x[at], low[at], high[at], color=PALE, linewidth=0)
        else:
            axes.vlines(x[at], low[at], high[at], color=PALE, linewidth=5)
        marker = marker if len(at) <= 12 or not joined else ""
        look = {"color": colour, "marker": marker, "linestyle": line if joined else ""}
        axes.plot(x[at], final[at], label=f" {label(name, 26)}")[0].set(**look)
    if len(curves) > 1:
        axes.legend(fontsize=7.5)
    for k, (one, _) in enumerate(scored):
        if record.final.is_same(one):
            axes.plot(x[k], final[k], "o", markersize=9, fillstyle="none", color="black")
    axes.margins(x=0.08, y=0.08)


def _positions(axes: Axes, scored: Scored, along: str | None, values: list[object]) -> np.ndarray:
    """Place the candidates along the longest axis of their grid, and label it."""
    if along is None:
        axes.set_xticks([])
        return np.zeros(len(scored))
    axes.set_xlabel(label(axis_name(along), 24))
    settings = [one.params[along] for one, _ in scored]
    if not formatting.is_numeric(values):
        named_ticks(axes.xaxis, [formatting.setting(value) for value in values], 4, 10)
        position = {repr(value): k for k, value in enumerate(values)}
        return floats(position[repr(setting)] for setting in settings)
    x = np.array(settings, dtype=np.float64)
    number_ticks(axes.xaxis, 4)
    if is_wide(x):
        axes.update_datalim([(x.min(), 1), (x.max(), 1)], updatey=False)
        log_scale(axes, "x", 4)
    elif len(values) <= 6:
        axes.set_xticks(np.unique(x))
    return x
