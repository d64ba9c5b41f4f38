"""The flow of rows, and the diagram of the splits."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from nestreport.errors import counted
from nestreport.record.descriptions import Strip
from nestreport.record.schema import Record
from nestreport.report.charts.style import GREY, INK, PALE, canvas, label
from nestreport.report.text import capital

RESOLUTION = 300  # runs closer than this share of the axis are drawn as one


def flow(record: Record) -> Figure:
    rows, extent = record.rows, record.extent
    held = [counted(extent.groups, "group")] if extent.groups else []
    held += [counted(round(extent.events), "event")] if extent.events is not None else []
    reasons = [f"{label(reason, 44)}: {n:,}" for reason, n in rows.excluded.items() if n]
    stages = [
        f"Read\n{counted(rows.read, 'row')}",
        f"Used for development\n{', '.join([counted(rows.used, 'row'), *held])}",
        f"Scored in an outer test set\n{counted(rows.scored, 'row')}",
    ]
    exits = [
        "\n".join([f"Excluded: {rows.read - rows.used:,}", *reasons]),
        f"Used for training only: {rows.used - rows.scored:,}",
    ]
    figure, axes = canvas(2.3 + 0.2 * max(len(reasons) - 2, 0))
    axes.set(xlim=(0, 1), ylim=(2.3, -0.3))
    axes.set_axis_off()
    box = {"boxstyle": "square,pad=0.5", "linewidth": 0.6, "edgecolor": INK, "facecolor": PALE}
    arrow = {"arrowstyle": "-|>", "color": GREY, "linewidth": 0.7, "shrinkA": 0, "shrinkB": 0}
    boxes = [
        axes.text(0.28, k, text, ha="center", va="center", bbox=box)
        for k, text in enumerate(stages)
    ]
    for k, text in enumerate(exits[: 1 + (rows.scored < rows.used)]):
        axes.text(0.58, k + 0.5, text, va="center", bbox=box | {"facecolor": "white"})
        axes.annotate("", (0.57, k + 0.5), (0.28, k + 0.5), arrowprops=arrow)
    for k in range(2):
        ends = {"patchA": boxes[k].get_bbox_patch(), "patchB": boxes[k + 1].get_bbox_patch()}
        axes.annotate("", (0.28, k + 1), (0.28, k), arrowprops=arrow | ends)
    return figure


def _bars(runs: list[tuple[int, int]], length: int) -> list[tuple[float, float]]:
    """(start, width) of each run, wide enough to see and few enough to draw quickly."""
    least, bars = length / RESOLUTION, []
    for start, stop in runs:
        if bars and start - bars[-1][1] < least / 2:
            start = bars.pop()[0]
        bars.append((start, stop))
    return [(start, max(stop - start, least)) for start, stop in bars]


def _strips(axes: Axes, strips: list[Strip], top: float, length: int) -> list[float]:
    for k, strip in enumerate(strips):
        for runs, colour in ((strip.train, PALE), (strip.test, INK)):
            axes.broken_barh(_bars(runs, length), (top + k - 0.36, 0.72), color=colour, linewidth=0)
    return [top + k for k in range(len(strips))]


def splits(record: Record) -> Figure:
    diagram = record.diagram
    outer, inner = diagram.outer, diagram.inner
    lines = len(outer) + (len(inner) + 1.5 if inner else 0)
    figure, axes = canvas(0.75 + lines * (0.17 if lines < 16 else 0.135))
    positions = _strips(axes, outer, 0, diagram.length)
    positions += _strips(axes, inner, len(outer) + 1.5, diagram.length)
    loops = (("Outer", outer), ("Inner", inner))
    names = [f"{loop} {int(strip.label) + 1}" for loop, strips in loops for strip in strips]
    axes.set_yticks(positions, names)
    if inner:
        axes.get_yticklabels()[diagram.opened].set_fontweight("bold")
        opened = f"Inside the training set of {names[diagram.opened].lower()}"
        axes.text(0, len(outer) + 0.45, opened, va="center", fontweight="bold")
    axes.set(xlim=(0, diagram.length), ylim=(lines - 0.3, -0.5))
    if diagram.ticks:
        axes.set_xticks(
            [at + 0.5 for at, _ in diagram.ticks], [label(t, 19) for _, t in diagram.ticks]
        )
    else:
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    column = record.study.get({"period": "time", "group": "group"}.get(diagram.unit, ""))
    axes.set_xlabel(capital(f"{diagram.unit}s") + (f" ({label(column, 50)})" if column else ""))
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    keys = [Patch(color=PALE, label="Training"), Patch(color=INK, label="Test")]
    axes.legend(
        handles=keys,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=2,
        borderpad=0,
        borderaxespad=0.2,
    )
    return figure
