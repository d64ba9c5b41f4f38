"""The figures, drawn without pyplot. All read in greyscale."""

from collections import defaultdict
from io import BytesIO

from matplotlib.figure import Figure

from nestreport.errors import ReportError, suggestion
from nestreport.record.schema import Record
from nestreport.report import blocks
from nestreport.report.charts import agreement, design, drivers, losses, tuning
from nestreport.report.charts.style import styled

CHARTS = {
    "flow": design.flow,
    "splits": design.splits,
    "folds": losses.folds,
    "by_group": losses.by_group,
    "by_period": losses.by_period,
    "forecasts": losses.forecasts,
    "calibration": agreement.calibration,
    "roc": agreement.roc,
    "decision_curve": agreement.decision_curve,
    "residuals": agreement.residuals,
    "residual_histogram": agreement.residual_histogram,
    "lorenz": agreement.lorenz,
    "tuning": tuning.tuning,
    "effects": drivers.effects,
    "importance": drivers.importance,
}
# Without dates, the same record gives the same file.
_METADATA = {
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "pdf": {"CreationDate": None},
}


def draw(record: Record, figure: blocks.Figure) -> Figure:
    if figure.name not in CHARTS:
        raise ReportError(f"There is no chart `{figure.name}`.{suggestion(figure.name, CHARTS)}")
    with styled():
        return CHARTS[figure.name](record, defaultdict(str, figure.words))


def saved(figure: Figure, kind: str, *, outlines: bool = False) -> bytes:
    """The figure as "svg", "pdf" or "png". An SVG's text stays text unless `outlines` is set."""
    file = BytesIO()
    with styled({"svg.fonttype": "path" if outlines else "none"}):
        figure.savefig(file, format=kind, dpi=220, metadata=_METADATA.get(kind))
    return file.getvalue()
