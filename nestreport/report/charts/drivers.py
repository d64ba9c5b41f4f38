"""Figures of what drives the predictions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from nestreport.record.drivers import Effect
from nestreport.record.schema import Record
from nestreport.report.charts.style import (
    GREY,
    GUIDE,
    INK,
    WIDTH,
    Words,
    canvas,
    floats,
    label,
    number_ticks,
)
from nestreport.words.filters import label as named

MOST_PANELS = 12
MOST_BARS = 20
_ACROSS = 4
_SLANT: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
_STYLES: list[dict[str, Any]] = [  # one for each output that is shown
    {"linestyle": line, "marker": marker, "color": GREY if k % 2 else INK}
    for k, (line, marker) in enumerate(
        zip(("-", "--", ":", "-.", (0, (6, 2))), "os^Dv", strict=True)
    )
]


def _reach(effect: Effect) -> float:
    return max(float(np.ptp(floats(values))) for values in effect.predicted.values())


def _panel(axes: Axes, effect: Effect) -> None:
    x = np.arange(len(effect.levels)) if effect.levels else np.array(effect.values)
    for values, style in zip(effect.predicted.values(), _STYLES, strict=False):
        drawn: dict[str, Any] = {**style, "linestyle" if effect.levels else "marker": ""}
        axes.plot(x, floats(values), **drawn)
    if effect.levels:
        names = [label(level, 16) for level in effect.levels]
        is_crowded = len(names) * max(map(len, names)) > 20
        axes.set_xticks(x, names, size=7.5, **_SLANT if is_crowded else {})
        axes.set_xlim(-0.5, len(x) - 0.5)
    elif effect.is_date:
        locator = AutoDateLocator(minticks=2, maxticks=4)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    else:
        number_ticks(axes.xaxis, 3)
    axes.set_xlabel(label(named(effect.predictor), 26))


def effects(record: Record, words: Words) -> Figure:
    """The panels share a scale, so that a flat one looks flat. The widest effects come first."""
    found = record.drivers.effects if record.drivers else []
    if record.outcome.scale == "mean":  # further outputs, such as a probability, have other units
        found = [
            one.model_copy(update={"predicted": dict([*one.predicted.items()][:1])})
            for one in found
        ]
    shown = sorted(found, key=_reach, reverse=True)[:MOST_PANELS]
    down = -(-len(shown) // _ACROSS)
    across = -(-len(shown) // down)
    figure = Figure(figsize=(WIDTH, 0.45 + 1.45 * down), layout="constrained")
    grid = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for axes, effect in zip(grid, shown, strict=False):
        _panel(axes, effect)
    for axes in grid[len(shown) :]:
        axes.remove()
    number_ticks(grid[0].yaxis, 5)
    figure.supylabel(label(words["y"], 26 * down), size=9)
    if (count := len(grid[0].lines)) > 1:
        names = [label(name.strip(), 20) for name in words["outputs"].split("\n")]
        keys = [Line2D([], [], **style) for style in _STYLES[:count]]
        figure.legend(keys, names[:count], loc="outside upper right", ncols=count, handlelength=3)
    return figure


def importance(record: Record, words: Words) -> Figure:
    found = record.drivers.importance if record.drivers else []
    shown = [one for one in found if one.value is not None][:MOST_BARS]
    figure, axes = canvas(0.65 + 0.17 * len(shown))
    places = np.arange(len(shown))
    axes.axvline(0, **GUIDE)
    lower, upper = floats(one.lower for one in shown), floats(one.upper for one in shown)
    axes.hlines(places, lower, upper, color=INK, linewidth=0.7)
    axes.plot(floats(one.value for one in shown), places, "o", color=INK)
    axes.set_yticks(places, [label(named(one.predictor), 32) for one in shown])
    axes.set(ylim=(len(shown) - 0.5, -0.5), xlabel=label(words["x"], 70))
    return figure
