"""The flow of rows, and the diagram of the splits."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from nestreport.record.descriptions import Strip
from nestreport.record.schema import Record
from nestreport.report.charts.style import (
    GREY,
    INK,
    PALE,
    WIDTH,
    Words,
    canvas,
    label,
    legend_above,
    number_ticks,
)

RESOLUTION = 300  # runs closer than this share of the axis are drawn as one


def flow(record: Record, words: Words) -> Figure:
    rows = record.rows
    boxes = {k: "\n".join(label(line, 60) for line in v.split("\n")) for k, v in words.items()}
    stages = [boxes.get(key, "") for key in ("read", "used", "scored")]
    exits = [boxes.get(key, "") for key in ("excluded", "unscored")]
    figure, axes = canvas(2.2 + 0.3 * max(exits[0].count("\n") - 2, 0))
    axes.set(xlim=(-0.06, 0.94), ylim=(2.3, -0.3))
    axes.set_axis_off()
    for k, text in enumerate(stages):
        box = Rectangle((0.08, k - 0.27), 0.4, 0.54, facecolor=PALE, edgecolor=INK, linewidth=0.6)
        axes.add_patch(box)
        axes.text(0.28, k, text, ha="center", va="center")
    frame = {"boxstyle": "square,pad=0.5", "linewidth": 0.6, "edgecolor": INK, "fill": False}
    arrow = {"arrowstyle": "-|>", "color": GREY, "linewidth": 0.7, "shrinkA": 0, "shrinkB": 0}
    for k, text in enumerate(exits):
        axes.annotate("", (0.28, k + 0.73), (0.28, k + 0.27), arrowprops=arrow)
        if not k or rows.scored < rows.used:
            axes.text(0.56, k + 0.46, text, va="center", bbox=frame)
            axes.annotate("", (0.55, k + 0.46), (0.28, k + 0.46), arrowprops=arrow)
    return figure


def _bars(runs: list[tuple[int, int]], length: int) -> list[tuple[float, float]]:
    """(start, width) of each run, wide enough to see and few enough to draw quickly."""
    least = length / RESOLUTION
    bars: list[tuple[int, int]] = []
    for start, stop in runs:
        if bars and start - bars[-1][1] < least / 2:
            start = bars.pop()[0]
        bars.append((start, stop))
    return [(start, max(stop - start, least)) for start, stop in bars]


def _panel(axes: Axes, record: Record, strips: list[Strip], title: str) -> None:
    diagram = record.diagram
    for k, strip in enumerate(strips):
        for runs, colour in ((strip.train, PALE), (strip.test, INK)):
            axes.broken_barh(
                _bars(runs, diagram.length), (k - 0.37, 0.74), color=colour, linewidth=0
            )
    axes.set_yticks(range(len(strips)), [str(int(strip.label) + 1) for strip in strips])
    axes.set(
        xlim=(0, diagram.length), ylim=(max(len(diagram.outer), len(diagram.inner)) - 0.3, -0.5)
    )
    if diagram.ticks:
        short = max(len(text) for _, text in diagram.ticks) <= 7
        ticks = diagram.ticks if short else diagram.ticks[1::3]
        axes.set_xticks([at + 0.5 for at, _ in ticks], [label(text, 19) for _, text in ticks])
    else:
        number_ticks(axes.xaxis, 5, whole=True)
    axes.set_title(label(title, 60), loc="left", fontweight="bold")
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0, labelsize=8)


def splits(record: Record, words: Words) -> Figure:
    diagram = record.diagram
    loops = [(diagram.outer, words["outer"])]
    loops += [(diagram.inner, words["inner"])] * bool(diagram.inner)
    lines = max(len(strips) for strips, _ in loops)
    figure = Figure(figsize=(WIDTH, 0.7 + min(0.22 * lines, 1.5)), layout="constrained")
    panels = figure.subplots(1, len(loops), squeeze=False, gridspec_kw={"wspace": 0.06})[0]
    for axes, (strips, title) in zip(panels, loops, strict=True):
        _panel(axes, record, strips, title)
        axes.set_xlabel(label(words["x"], 44))
    legend_above(
        panels[0],
        handles=[Patch(color=PALE, label=words["training"]), Patch(color=INK, label=words["test"])],
    )
    return figure
