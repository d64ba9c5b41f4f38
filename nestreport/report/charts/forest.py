"""Each group's discrimination and calibration, above their random-effects summary."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from nestreport.record.diagnostics import AcrossGroups
from nestreport.record.schema import Record
from nestreport.report.charts.style import (
    GREY,
    GUIDE,
    INK,
    WIDTH,
    Words,
    floats,
    label,
    number_ticks,
)
from nestreport.words import filters

MOST_GROUPS, MOST_PANELS = 30, 4
_MARKS = [("s", INK, INK), ("o", GREY, "white"), ("^", GREY, GREY)]  # shape, line and fill


def _draw(axes: Axes, found: AcrossGroups, names: list[str], place: int, count: int) -> None:
    marker, colour, fill = _MARKS[place]
    shift, groups = (place - (count - 1) / 2) * 0.28, [g for g in found.groups if g.label in names]
    y = np.array([names.index(one.label) for one in groups]) + shift
    lower, upper = floats(one.lower for one in groups), floats(one.upper for one in groups)
    axes.hlines(y, lower, upper, color=colour, linewidth=0.7)
    axes.plot(floats(one.value for one in groups), y, marker, color=colour, markerfacecolor=fill)
    at, half = len(names) + 0.4 + shift, 0.13 if count > 1 else 0.25
    corners = floats([found.lower, found.value, found.upper, found.value])
    axes.fill(corners, [at, at - half, at, at + half], facecolor=fill, edgecolor=colour, lw=0.7)
    reach = floats([found.prediction_lower, found.prediction_upper])
    axes.plot(reach, [at + 1, at + 1], color=colour, linewidth=2.2, solid_capstyle="butt")


def _scale(axes: Axes, every: list[AcrossGroups]) -> None:
    """With few groups a prediction interval can be vast, and must not crowd them together."""
    is_log = every[0].scale == "log"
    forth, back = (np.log, np.exp) if is_log else (np.asarray, np.asarray)
    if is_log:
        axes.set_xscale("log", base=2)
    ends = forth(floats(x for one in every for g in one.groups for x in (g.lower, g.upper)))
    least, most = np.nanmin(ends), np.nanmax(ends)
    left, right = back([least - (most - least) / 2, most + (most - least) / 2])
    left, right = max(left, axes.get_xlim()[0]), min(right, axes.get_xlim()[1])
    axes.set_xlim(left, right)
    number_ticks(axes.xaxis, 4)
    if is_log and right > 4 * left:
        axes.xaxis.set_major_locator(LogLocator(2, numticks=6))


def forest(record: Record, words: Words) -> Figure:
    own = record.diagnostics.across_groups[:MOST_PANELS]
    rivals = [
        (filters.label(name), one.across_groups)
        for name, one in record.diagnostics.by_model.items()
        if one.across_groups
    ]
    shown = [(words["own"], own), *rivals][: len(_MARKS)]
    sizes = {
        group.label: group.rows
        for one in sorted(own, key=lambda one: -len(one.groups))
        for group in one.groups
    }
    largest = sorted(sizes, key=lambda name: -sizes[name])[:MOST_GROUPS]
    names = [name for name in sizes if name in largest]
    height = min(0.9 + (0.1 + 0.07 * len(shown)) * (len(names) + 2.4), 7.5)
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    panels = figure.subplots(1, len(own), sharey=True, squeeze=False)[0]
    for axes, measure in zip(panels, own, strict=True):
        for place, (_, every) in enumerate(shown):
            for found in (one for one in every if one.measure == measure.measure):
                _draw(axes, found, names, place, len(shown))
        if measure.ideal is not None:
            axes.axvline(measure.ideal, **GUIDE)
        axes.axhline(len(names) - 0.3, color="black", linewidth=0.4)
        axes.set_xlabel(label(filters.capital(str(measure.label)), 130 // len(own)))
        _scale(axes, [x for _, every in shown for x in every if x.measure == measure.measure])
        axes.tick_params(axis="y", length=0)
    ticks = [*(label(name, 18) for name in names), words["mean"], words["new"]]
    panels[0].set_yticks([*range(len(names)), len(names) + 0.4, len(names) + 1.4], ticks)
    panels[0].set(ylim=(len(names) + 2.1, -0.7), ylabel=label(words["y"], 30))
    if rivals:
        keys = [Line2D([], [], marker=m, color=c, markerfacecolor=f, lw=0.7) for m, c, f in _MARKS]
        titles = [label(name, 30) for name, _ in shown]
        figure.legend(keys[: len(shown)], titles, loc="outside upper right", ncols=len(shown))
    return figure
