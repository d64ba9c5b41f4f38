"""Half-width figures of how predictions and outcomes agree."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nestreport.record.base import AUTOMATIC
from nestreport.record.diagnostics import ModelDiagnostics, Point
from nestreport.record.schema import Record
from nestreport.report.charts.style import (
    GREY,
    GUIDE,
    HALF,
    INK,
    PALE,
    Words,
    canvas,
    floats,
    label,
)
from nestreport.words import filters

MOST_CLASSES = 5
_RIVALS = [("o", (0, (5, 1.5))), ("^", (0, (1, 1.2))), ("s", (0, (5, 1.5, 1, 1.5)))]  # mark, line
RIVAL = "#b4651a"


def _rivals(record: Record, part: str) -> Iterator[tuple[ModelDiagnostics, str, dict[str, Any]]]:
    """The first benchmarks that have this part, the author's before the others, and their looks."""
    found = [(k, one) for k, one in record.diagnostics.by_model.items() if getattr(one, part)]
    found.sort(key=lambda pair: pair[0] in AUTOMATIC)
    for (name, one), (marker, dashes) in zip(found, _RIVALS, strict=False):
        title = label(filters.label(name).replace("_", " " if name in AUTOMATIC else "_"), 20)
        yield one, marker, {"color": RIVAL, "linestyle": dashes, "linewidth": 1, "label": title}


def _legend(axes: Axes, where: Literal["best", "upper left", "lower right"]) -> None:
    """Given its entries, as matplotlib would pass over a name that starts with `_`."""
    lines = [line for line in axes.lines if not str(line.get_label()).startswith("_child")]
    axes.legend(lines, [str(line.get_label()) for line in lines], loc=where)


def _square(words: Words) -> tuple[Figure, Axes]:
    figure, axes = canvas(2.5, HALF)
    axes.set(xlabel=label(words["x"], 42), ylabel=label(words["y"], 38))
    return figure, axes


def _curve(axes: Axes, points: list[Point], color: str = INK, **look: Any) -> None:
    axes.plot(floats(p.x for p in points), floats(p.y for p in points), color=color, **look)


def calibration(record: Record, words: Words) -> Figure:
    found = record.diagnostics
    figure, axes = _square(words)
    classes = list(dict.fromkeys(band.outcome for band in found.bands))[:MOST_CLASSES]
    for outcome, marker, colour in zip(classes, "os^Dv", cycle([INK, GREY]), strict=False):
        bands = [band for band in found.bands if band.outcome == outcome]
        x, y = floats(b.predicted for b in bands), floats(b.observed for b in bands)
        if outcome is None:
            lower, upper = floats(b.lower for b in bands), floats(b.upper for b in bands)
            axes.vlines(x, lower, upper, color=INK, linewidth=0.7)
            for summary in found.calibration:
                _curve(axes, summary.curve, color="#9aa8bb")
        axes.plot(x, y, marker=marker, color=colour, linewidth=0 if outcome is None else 0.6)
    if classes != [None]:
        axes.legend(axes.lines, [label(name or "", 16) for name in classes], loc="upper left")
    elif rivals := list(_rivals(record, "bands")):
        axes.lines[-1].set_label(words["own"])
        for one, marker, look in rivals:
            x, y = floats(b.predicted for b in one.bands), floats(b.observed for b in one.bands)
            axes.plot(x, y, marker=marker, markerfacecolor="white", zorder=1.5, **look)
        _legend(axes, "upper left")
    ends = [*axes.get_xlim(), *axes.get_ylim()]
    limits = min(ends), max(ends)
    axes.plot(limits, limits, **GUIDE)
    axes.set(xlim=limits, ylim=limits)
    return figure


def _against_diagonal(points: list[Point], words: Words) -> Figure:
    figure, axes = _square(words)
    axes.plot([0, 1], [0, 1], **GUIDE)
    _curve(axes, points)
    axes.margins(0.01)
    return figure


def roc(record: Record, words: Words) -> Figure:
    figure = _against_diagonal(record.diagnostics.roc, words)
    if rivals := list(_rivals(record, "roc")):
        axes = figure.axes[0]
        axes.lines[-1].set_label(words["own"])
        for one, _, look in rivals:
            _curve(axes, one.roc, **look)
        _legend(axes, "lower right")
    return figure


def lorenz(record: Record, words: Words) -> Figure:
    return _against_diagonal(record.diagnostics.lorenz, words)


def decision_curve(record: Record, words: Words) -> Figure:
    found = record.diagnostics.decision_curve
    figure, axes = _square(words)
    thresholds = [one.threshold for one in found]
    own, everyone = floats(one.model for one in found), floats(one.treat_all for one in found)
    axes.plot(thresholds, own, color=INK, label=words["own"])
    for rival, _, look in _rivals(record, "decision_curve"):
        axes.plot(thresholds, floats(one.model for one in rival.decision_curve), **look)
    axes.plot(thresholds, everyone, label=words["all"], **GUIDE)
    axes.axhline(0, color="black", linewidth=0.6, label=words["none"])
    top = max(0.01, *own, *everyone)
    # Past the last threshold that any prediction exceeds, the curve is flat at zero.
    last = max((at for at, benefit in zip(thresholds, own, strict=True) if benefit), default=1)
    axes.set(xlim=(0, min(last + 0.05, 1)), ylim=(-0.2 * top, 1.15 * top))
    _legend(axes, "best")
    return figure


def residuals(record: Record, words: Words) -> Figure:
    bands = [band for band in record.diagnostics.bands if band.residual_quantiles]
    figure, axes = _square(words)
    x = floats(band.predicted for band in bands)
    low, middle, high = (floats(band.residual_quantiles[k] for band in bands) for k in range(3))
    axes.axhline(0, **GUIDE)
    axes.vlines(x, low, high, color=INK, linewidth=0.7)
    axes.plot(x, middle, "o", color=INK)
    return figure


def residual_histogram(record: Record, words: Words) -> Figure:
    points = record.diagnostics.residuals
    figure, axes = _square(words)
    centres = floats(point.x for point in points)
    half = (centres[1] - centres[0]) / 2
    edges = [*(centres - half), centres[-1] + half]
    shares = floats(point.y for point in points)
    axes.stairs(shares, edges, fill=True, facecolor=PALE, edgecolor=INK, linewidth=0.7)
    axes.axvline(0, **GUIDE)
    return figure
