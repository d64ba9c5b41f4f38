"""The end of section 5: how predictions and outcomes agree."""

from nestreport.record.diagnostics import Diagnostics
from nestreport.record.rounding import Rounding
from nestreport.record.schema import Record
from nestreport.report.blocks import Block, Figure, Heading, Paragraph, in_pairs
from nestreport.report.references import cite
from nestreport.report.table import Column, Table, intervals, labels, numbers, unprinted
from nestreport.report.text import Text, ref

# Attribute → its label, and its value for perfect calibration.
CALIBRATION = {
    "slope": ("Calibration slope", 1),
    "intercept": ("Calibration intercept", 0),
    "actual_to_expected": ("Actual ÷ expected", 1),
}


def diagnostics(record: Record) -> list[Block]:
    found = record.diagnostics
    figures = _figures(found)
    tables = [*_calibration(record), *_thresholds(found)]
    if not figures and not tables:
        return []
    shown = [ref("figure", figure.name) for figure in figures]
    text: Text = [
        [shown[0], [" to ", shown[-1]] if shown[1:] else ""] if shown else "",
        f" compare{'s' * (len(shown) == 1)} predictions with outcomes. " * bool(shown),
        "A band holds rows with similar predictions. " * bool(found.bands),
        "All held-out predictions are pooled here, each from its own outer fold’s fit.",
    ]
    return [
        Heading("Calibration and discrimination" if found.roc else "Predictions against outcomes"),
        Paragraph(text),
        *in_pairs(figures),
        *tables,
        *_plotted_values(found),
    ]


def _figures(found: Diagnostics) -> list[Figure]:
    figures = []

    def add(name: str, title: str, reading: str) -> None:
        figures.append(Figure(name, f"{title}. {reading}", f"{title}."))

    if found.bands:
        bars = ", with intervals" if any(band.lower is not None for band in found.bands) else ""
        curve = " and smoothed" if any(one.curve for one in found.calibration) else ""
        reading = (
            f"Means by band{bars}{curve and ',' + curve}. The dashed line is perfect agreement."
        )
        add("calibration", "Observed against predicted", reading)
    if found.roc:
        add("roc", "Receiver operating characteristic", "The dashed line is chance.")
    if found.decision_curve:
        reading = (
            "Net benefit of acting on predictions above each threshold, against acting on all or "
            f"none{cite(['vickers2006'])}."
        )
        add("decision_curve", "Decision curve", reading)
    if any(band.residual_quantiles for band in found.bands):
        add("residuals", "Residuals by band", "The median, and the 10th to 90th percentiles.")
    if found.residuals:
        add("residual_histogram", "Distribution of residuals", "Observed minus predicted.")
    if found.lorenz:
        gini = (
            "" if found.gini is None else f" The Gini index is {Rounding(-3, False)(found.gini)}."
        )
        reading = f"Rows are ordered by prediction; the dashed line is no ranking at all.{gini}"
        add("lorenz", "Lorenz curve", reading)
    return figures


def _calibration(record: Record) -> list[Table]:
    found = [
        (one.outcome, key, interval)
        for one in record.diagnostics.calibration
        for key in CALIBRATION
        if (interval := getattr(one, key))
    ]
    columns = [
        labels("outcome", "Class", (outcome for outcome, _, _ in found)),
        labels("statistic", None, (key for _, key, _ in found)),
        labels(None, "Statistic", (CALIBRATION[key][0] for _, key, _ in found)),
        *intervals("value", "Estimate", [one for _, _, one in found], record.estimate.confidence),
        Column(None, "Ideal", [CALIBRATION[key][1] for _, key, _ in found], numeric=True),
    ]
    note = "A slope below 1 means that predictions are too extreme."
    if any(key == "intercept" for _, key, _ in found):
        note += " The intercept is estimated with the slope held at 1."
    return [Table("calibration", "Calibration.", columns, note, 24)] if found else []


def _thresholds(found: Diagnostics) -> list[Table]:
    headers = {
        "sensitivity": "Sensitivity",
        "specificity": "Specificity",
        "positive_predictive_value": "Positive predictive value",
        "negative_predictive_value": "Negative predictive value",
    }
    rows, show = found.thresholds, Rounding(-3, False)
    columns = [Column("threshold", "Threshold", [row.threshold for row in rows], "{:g}".format)]
    columns += [
        numbers(k, text, (getattr(r, k) for r in rows), show) for k, text in headers.items()
    ]
    caption = "Classification at the study’s thresholds of predicted probability."
    return [Table("thresholds", caption, columns, most=20)] if rows else []


def _plotted_values(found: Diagnostics) -> list[Table]:
    band = ("outcome", "rows", "weight", "predicted", "observed", "lower", "upper")
    benefit = ("threshold", "model", "treat_all")
    return [
        *unprinted("bands", found.bands, **{key: key for key in band}),
        *unprinted("roc", found.roc, false_positive_rate="x", sensitivity="y"),
        *unprinted("decision_curve", found.decision_curve, **{key: key for key in benefit}),
        *unprinted("residual_histogram", found.residuals, residual="x", share="y"),
        *unprinted("lorenz", found.lorenz, share_of_exposure="x", share_of_outcome="y"),
    ]
