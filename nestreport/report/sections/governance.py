"""What a reviewer files: purpose, document control, acceptance thresholds and sign-off."""

from nestreport.errors import counted, listing
from nestreport.record.results import Estimate
from nestreport.record.schema import Record
from nestreport.report import words
from nestreport.report.blocks import Block, Heading, Paragraph
from nestreport.report.outline import STATEMENTS
from nestreport.report.source import Source
from nestreport.report.table import Column, Table, facts, intervals, labels, texts
from nestreport.report.text import Text, capital, clip, prose, ref, strong

CONTROL = {
    "model_id": "Model identifier",
    "model_tier": "Model tier",
    "version": "Version",
    "status": "Status",
    "owner": "Owner",
    "date": "Date",
}
SIGNERS = {"prepared_by": "Prepared by", "reviewed_by": "Reviewed by", "approved_by": "Approved by"}


def _keys_of(section: str) -> list[str]:
    return [key for key, (home, _) in STATEMENTS.items() if home == section]


def purpose(source: Source) -> list[Block]:
    if any(map(source.said, STATEMENTS)):
        text = (
            "Passages marked as the author’s statements are printed as given and were not "
            "checked. All other text was generated from the record of the run."
        )
    else:
        text = "All the text of this report was generated from the record of the run."
    if missing := [STATEMENTS[k][1].lower() for k in _keys_of("purpose") if not source.said(k)]:
        text += f" The author has not stated the {' or '.join(listing(missing).split(' and '))}."
    blocks: list[Block] = [Paragraph(text)]
    if "control" in source.template.parts:
        blocks.append(
            Paragraph(
                "This is development testing evidence, produced by the developer’s own run. It is "
                "not an independent validation."
            )
        )
    if "control" in source.template.parts or source.said("model_id") or source.said("version"):
        pairs = [(label, clip(source.said(k), 300) or "Not stated") for k, label in CONTROL.items()]
        blocks.append(facts("control", "Document control, as stated by the author.", pairs))
    return blocks


def sign_off(source: Source) -> list[Block]:
    if "sign_off" not in source.template.parts and not any(map(source.said, SIGNERS)):
        declared = any(map(source.said, _keys_of("declarations")))
        return [] if declared else [Paragraph("The author has made no declarations.")]
    blank = ["_" * 22] * len(SIGNERS)
    columns = [
        labels(None, "Role", SIGNERS.values()),
        labels(None, "Name", (source.said(key) or blank[0] for key in SIGNERS), 100),
        labels(None, "Signature", blank),
        labels(None, "Date", (line[:12] for line in blank)),
    ]
    note = "Names are as stated by the author. A printed name is not a signature."
    return [Table("sign_off", f"Sign-off of run {source.record.run_id}.", columns, note)]


def _reaches(record: Record, measure: str, value: float | None) -> bool | None:
    if value is None:
        return None
    threshold: float = record.study["acceptance"][measure]
    higher = record.measure_info[measure].higher_is_better
    return value >= threshold if higher else value <= threshold


def _declared(record: Record) -> dict[str, Estimate]:
    return {name: record.metrics[name] for name in record.study.get("acceptance", {})}


def acceptance_summary(record: Record) -> str:
    met = [_reaches(record, name, one.value) for name, one in _declared(record).items()]
    declared = counted(len(met), "declared acceptance threshold")
    return f"The estimates met {met.count(True)} of {declared}" if met else ""


def acceptance(source: Source) -> list[Block]:
    record = source.record
    declared = _declared(record)
    heading = Heading("Acceptance thresholds")
    if not declared:
        none = prose("The study declares no thresholds under `acceptance`.")
        return [heading, Paragraph(none)] if "acceptance" in source.template.parts else []
    info = {name: record.measure_info[name] for name in declared}
    worst = {n: one.lower if info[n].higher_is_better else one.upper for n, one in declared.items()}
    thresholds = record.study["acceptance"]
    bounds = (f"{'≥' if info[n].higher_is_better else '≤'} {thresholds[n]:,.12g}" for n in declared)
    columns = [
        labels("measure", None, declared),
        labels(None, "Measure", (capital(one.label) for one in info.values())),
        Column("threshold", None, list(thresholds.values())),
        Column(None, "Threshold", list(bounds), numeric=True),
        *intervals("value", "Estimate", list(declared.values()), record.estimate.confidence),
        Column("met", None, met := [_reaches(record, n, one.value) for n, one in declared.items()]),
        texts(None, "Result", (strong("Met" if one else "Not met") for one in met)),
        Column(
            "interval_met",
            "Whole interval meets it",
            [_reaches(record, name, limit) for name, limit in worst.items()],
            lambda clear: "Yes" if clear else "No",
        ),
    ]
    text: Text = [acceptance_summary(record), " (", ref("table", "acceptance"), ")."]
    caption = f"The study’s thresholds against the estimates for {words.subject(record)}."
    note = "A threshold is judged on the unrounded estimate."
    return [heading, Paragraph(text), Table("acceptance", caption, columns, note)]
