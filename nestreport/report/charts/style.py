"""The look that the figures share."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from textwrap import wrap
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.mathtext import MathTextParser
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from numpy.typing import NDArray

from nestreport.report.text import clip, printable_text

Words = Mapping[str, str]  # a chart's, from its <figure> in a section's template

WIDTH, HALF = 6.3, 3.05  # inches
INK, GREY, PALE = "#1f3a5f", "#6b6b6b", "#d5dce6"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.7, "linestyle": (0, (4, 3)), "zorder": 1}
_CJK = ("Noto Serif CJK JP", "Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei")
_INSTALLED = {font.name for font in fontManager.ttflist}
_STYLE = {
    "font.family": ["STIXGeneral", "DejaVu Sans", *(name for name in _CJK if name in _INSTALLED)],
    "font.size": 9,
    "text.parse_math": False,  # a label's dollar signs are dollar signs
    "mathtext.fontset": "stix",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.titlesize": 9,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "svg.hashsalt": "nestreport",
    "pdf.fonttype": 42,
}


@contextmanager
def styled(extra: dict[str, Any] | None = None) -> Iterator[None]:
    """Our settings in place of the user's, which return afterwards."""
    with matplotlib.style.context(["default", _STYLE, extra or {}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a viewer has other fonts for SVG
        yield


def canvas(height: float, width: float = WIDTH) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.add_subplot()
    for axis in (axes.xaxis, axes.yaxis):
        number_ticks(axis)
    return figure, axes


def number_ticks(axis: Axis, most: int = 6, *, whole: bool = False) -> None:
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole))
    axis.set_major_formatter(
        lambda value, _: _tick_label(value, np.abs(axis.get_view_interval()).max())
    )


def _tick_label(value: float, size: float) -> str:
    text = (
        f"{value:z,.9f}".rstrip("0").rstrip(".")
        if not value or 1e-4 <= size < 1e6
        else f"{value:.6e}"
    )
    mantissa, _, power = text.partition("e")
    return (f"{float(mantissa):g}e{int(power)}" if power else text).replace("-", "−")


def named_ticks(axis: Axis, names: Sequence[str], most: int, letters: int = 14) -> None:
    """Label positions 0, 1, … at even steps."""
    positions = range(0, len(names), -(-len(names) // most))
    axis.set_ticks(positions, [label(names[k], letters) for k in positions])


def label(text: str, most: int) -> str:
    return printable_text(clip(text, most))


def upright(text: str, most: int) -> str:
    """A vertical axis's label, on two lines if one is too short."""
    return "\n".join(wrap(label(text, 2 * most - 8), most))


def floats(values: Iterable[float | None]) -> NDArray[np.float64]:
    """None becomes NaN, which is not drawn."""
    return np.array(list(values), dtype=np.float64)


def equation(tex: str) -> Figure | None:
    """None if matplotlib cannot typeset it."""
    # mathtext has no display style, and crowds a sum's limits unless they are set beside it.
    text = "$" + tex.replace(r"\frac", r"\dfrac").replace(r"\sum", r"\,{\sum}") + "$"
    with styled({"font.size": 11}):
        try:
            width, height, depth, *_ = MathTextParser("path").parse(text, dpi=72)
        except ValueError:
            return None
        figure = Figure(figsize=((width + 4) / 72, (height + 4) / 72))
        figure.text(2 / (width + 4), (depth + 2) / (height + 4), text, parse_math=True)
    return figure


def log_scale(axes: Axes, which: str, most: int = 7) -> None:
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = axis.get_data_interval()
    axis.set_major_locator(LogLocator(subs=(1,) if high > 30 * low else (1, 2, 5), numticks=most))
    axis.set_major_formatter(lambda value, _: _tick_label(value, value))
    axis.set_minor_locator(NullLocator())


def legend_above(axes: Axes, **entries: Any) -> None:
    spacing = {"borderpad": 0, "borderaxespad": 0.5, "columnspacing": 1.2, "handletextpad": 0.5}
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, **spacing, **entries)


def is_wide(values: NDArray[np.float64], ratio: float = 12) -> bool:
    """Whether a few large values would squeeze the rest against the axis of a linear scale."""
    known = values[np.isfinite(values)]
    return bool(len(known) and 0 < ratio * known.min() < known.max())
