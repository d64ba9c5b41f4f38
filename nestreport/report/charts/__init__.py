"""The figures, drawn without pyplot. All read in greyscale."""

from collections import defaultdict
from io import BytesIO

from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from nestreport.errors import ReportError, suggestion
from nestreport.report import blocks
from nestreport.report.charts import (
    agreement,
    design,
    drivers,
    forecasts,
    forest,
    losses,
    monitoring,
    survival,
    tuning,
)
from nestreport.report.charts.style import styled
from nestreport.report.source import ASSESSED, Source
from nestreport.words.names import labelled

CHARTS = {
    "flow": design.flow,
    "splits": design.splits,
    "folds": losses.folds,
    "by_group": losses.by_group,
    "by_period": losses.by_period,
    "forecasts": losses.forecasts,
    "loss_by_step": forecasts.loss_by_step,
    "coverage_by_step": forecasts.coverage_by_step,
    "width_by_step": forecasts.width_by_step,
    "fan": forecasts.fan,
    "calibration": agreement.calibration,
    "roc": agreement.roc,
    "decision_curve": agreement.decision_curve,
    "residuals": agreement.residuals,
    "residual_histogram": agreement.residual_histogram,
    "lorenz": agreement.lorenz,
    "risk_curves": survival.risk_curves,
    "forest": forest.forest,
    "tuning": tuning.tuning,
    "effects": drivers.effects,
    "importance": drivers.importance,
}
# Without dates, the same record gives the same file.
_METADATA = {
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "pdf": {"CreationDate": None},
}


def draw(source: Source, figure: blocks.Figure) -> Figure:
    name, words = figure.name, defaultdict(str, figure.words)
    if name.startswith(ASSESSED) and source.assessments:
        source, name = source.assessed(), name.removeprefix(ASSESSED)
    # Such as "calibration_at_1": that chart at the first of several risk times.
    for place, found in enumerate(source.record.diagnostics.earlier, 1):
        if name.endswith(suffix := f"_at_{place}"):
            record = source.record.model_copy(update={"diagnostics": found})
            source, name = source._replace(record=record), name.removesuffix(suffix)
    with styled(), labelled(source.labels):
        if name in CHARTS:
            return CHARTS[name](source.record, words)
        if name in ("monitoring", "by") and source.assessments:
            return monitoring.losses(source, words)
    raise ReportError(f"There is no chart `{name}`.{suggestion(name, CHARTS)}")


def saved(figure: Figure, kind: str, *, outlines: bool = False) -> bytes:
    """The figure as "svg", "pdf" or "png". An SVG's text stays text unless `outlines` is set."""
    file = BytesIO()
    with styled({"svg.fonttype": "path" if outlines else "none"}):
        if kind == "svg":  # `savefig` would draw it twice
            FigureCanvasSVG(figure).print_svg(file, metadata=_METADATA[kind])  # type: ignore[no-untyped-call]
        else:
            figure.savefig(file, format=kind, dpi=220, metadata=_METADATA.get(kind))
    return file.getvalue()
