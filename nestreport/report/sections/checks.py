"""Section 9: every check, the audit and the lock, and what none of them can see."""

from nestreport.errors import counted, listing
from nestreport.record.results import Check
from nestreport.record.schema import Record
from nestreport.report import words
from nestreport.report.blocks import Block, Bullets, Heading, Paragraph, Statement
from nestreport.report.source import Source
from nestreport.report.table import Column, Table, counts, labels, texts
from nestreport.report.text import Text, clip, code, prose, ref, sentences, strong

STATUS: dict[str, Text] = {
    "warning": strong("Warning"),
    "waived": strong("Waived"),
    "passed": "Passed",
    "not_applicable": "Does not apply",
}


def section(source: Source) -> list[Block]:
    record = source.record
    return [
        *_checks(record),
        *_fit_problems(record),
        *_audit(record),
        *_lock(record),
        *_limits(record),
    ]


def _finding(check: Check) -> Text:
    remedy = check.remedy if check.status == "warning" else None
    return prose(sentences(check.evidence, remedy), 900)


def _checks(record: Record) -> list[Block]:
    if not record.checks:
        return []
    ordered = sorted(record.checks, key=lambda check: list(STATUS).index(check.status))
    made = [check for check in ordered if check.status != "not_applicable"]
    tally = {status: sum(check.status == status for check in made) for status in STATUS}
    verbs = {"passed": "passed", "warning": "raised a warning", "waived": "waived by the author"}
    verbs["waived"] = f"{'was' if tally['waived'] == 1 else 'were'} {verbs['waived']}"
    outcome = listing(f"{tally[status]} {verb}" for status, verb in verbs.items() if tally[status])
    outcome = "all passed" if tally["passed"] == len(made) else outcome
    text: Text = [
        [f"Of {counted(len(made), 'check')} that applied, {outcome} (", ref("table", "checks")],
        "). Their thresholds are rules of thumb: a pass is no proof.",
    ]
    columns = [
        Column("code", "Check", [check.code for check in ordered], code),
        Column("status", "Result", [check.status for check in ordered], STATUS.__getitem__),
        texts(None, "Finding", map(_finding, made)),
        *(
            labels(key, None, (getattr(check, key) for check in ordered))
            for key in ("title", "evidence", "remedy", "waiver")
        ),
    ]
    idle = listing((f"`{check.code}`" for check in ordered[len(made) :]), 40)
    note = prose(f"Not applicable to this study: {idle}.") if idle else ""
    table = Table("checks", "Checks, warnings first.", columns, note, len(made), whole=None)
    waivers = [
        Statement(f"Reason for waiving {check.code}", [clip(check.waiver, 2000)])
        for check in made
        if check.waiver
    ]
    return [Paragraph(text), table, *waivers]


def _fit_problems(record: Record) -> list[Block]:
    found = record.fit_problems
    columns = [
        labels("model", "Model", (one.model for one in found), 40),
        labels("what", "What happened", (one.what for one in found), 240),
        Column(
            "failed", "Fit failed", [one.failed for one in found], lambda f: "Yes" if f else "No"
        ),
        counts("fits", "Fits", (one.count for one in found)),
    ]
    return [Table("fit_problems", "Problems in fitting.", columns, most=15)] if found else []


def _audit(record: Record) -> list[Block]:
    heading, audit = Heading("Leakage audit"), record.audit
    if not audit:
        return [heading, Paragraph("No audit was run with this study.")]
    verdict = "The audit found no leakage." if audit.passed else strong("The audit failed.")
    findings = Bullets([prose(finding, 500) for finding in audit.findings[:12]])
    return [heading, Paragraph(verdict), findings, Paragraph(prose(audit.blind_spots))]


def _lock(record: Record) -> list[Block]:
    heading, lock = Heading("Locked plan"), record.lock
    if not lock:
        text = (
            "The plan was not locked, so nothing shows that it was fixed before results were seen."
        )
        return [heading, Paragraph(text)]
    departures = counted(len(lock.departures), "departure")
    verdict = f"ran with {departures} from the lock" if lock.departures else "ran as locked"
    status: Text = [
        strong(f"The study {verdict}."),
        [" The lock, ", code(lock.fingerprint[:16]), f", is dated {clip(lock.written, 40)}. "],
        f"Its log shows {counted(lock.earlier_runs, 'earlier run')} on these data since then; runs "
        "made before the lock are not counted. A local lock cannot prove when it was written, or "
        "that its log is complete.",
    ]
    listed = [Bullets([prose(one, 400) for one in lock.departures[:30]])] if lock.departures else []
    return [heading, Paragraph(status), *listed]


def _limits(record: Record) -> list[Block]:
    limits = [
        *record.protocol.assumptions,
        "No check can see what was done before this run. A column computed from the whole table, "
        "or from the outcome, leaks into every fold.",
        "Candidates, predictors or rows chosen after seeing results on these data make the "
        "estimate optimistic.",
        f"The validation is internal. It speaks for {record.protocol.generalises_to}, and not "
        "for data from another source or setting.",
    ]
    if words.is_tuned(record):
        limits.append("The estimate is for the procedure; the final model may do better or worse.")
    return [Heading("Assumptions and limits"), Bullets([prose(limit, 700) for limit in limits])]
