"""The final model's loss in each of several assessments, or in each part of one."""

from matplotlib.figure import Figure

from nestreport.record.assessment import Scores
from nestreport.report.charts.style import (
    GUIDE,
    INK,
    Words,
    canvas,
    floats,
    is_wide,
    label,
    log_scale,
    named_ticks,
    upright,
)
from nestreport.report.scores import estimates_of
from nestreport.report.source import Source


def _labelled(source: Source) -> dict[str, Scores]:
    if source.about is None:
        return {str(number): one for number, one in enumerate(source.assessments, 1)}
    return {part.label or "": part for part in source.assessments[source.about].parts}


def losses(source: Source, words: Words) -> Figure:
    scores, developed = _labelled(source), source.complete.estimate
    found = estimates_of(list(scores.values()), developed.measure)
    figure, axes = canvas(1.9)
    lower, upper = floats(one.lower for one in found), floats(one.upper for one in found)
    axes.vlines(range(len(found)), lower, upper, color=INK, linewidth=0.8)
    axes.plot(floats(one.value for one in found), "o", color=INK)
    if developed.value is not None:
        axes.axhline(developed.value, **GUIDE)
    if is_wide(floats(one.value for one in found)):
        log_scale(axes, "y")
    named_ticks(axes.xaxis, list(scores), 12 if max(map(len, scores)) <= 7 else 6)
    axes.set(xlabel=label(words["x"], 70), ylabel=upright(words["y"], 28))
    axes.set_xlim(-0.5, len(found) - 0.5)
    return figure
