"""Page 1, which stands alone. The tuned score is kept off it."""

from nestreport.errors import counted, listing
from nestreport.record.public import headline
from nestreport.record.results import Check
from nestreport.record.schema import Record
from nestreport.report import words
from nestreport.report.blocks import Block, Bullets, Headline, Paragraph
from nestreport.report.sections.design import splits_figure
from nestreport.report.sections.governance import acceptance_summary
from nestreport.report.source import Source
from nestreport.report.table import Table, facts
from nestreport.report.text import (
    NEW_LINE,
    Text,
    capital,
    clip,
    code,
    naming,
    prose,
    ref,
    sentences,
    strong,
)

MOST_WARNINGS = 3
AUDIT_FAILED = "The leakage audit failed, so the estimate should not be relied on. "


def section(source: Source) -> list[Block]:
    record = source.record
    what = (
        f"a procedure that chooses among {len(record.candidates):,} candidates, and then fits its "
        "choice,"
        if words.is_tuned(record)
        else words.model_phrase(record, record.final.model)
    )
    opening: Text = [
        f"This report estimates how well {what} predicts ",
        naming(record.outcome.text, clip(words.predictand(record), 120)),
        f" for {clip(record.protocol.generalises_to, 120)}. It rests on "
        f"{words.design_name(record)} of {words.sample(record, named=False)}"
        f"{words.within_windows(record)}.",
    ]
    return [
        Paragraph(opening),
        _headline(record),
        Paragraph(
            [
                strong(AUDIT_FAILED) if record.audit and not record.audit.passed else "",
                prose(sentences(words.against_benchmark(record), *_caveats(record)), 900),
                " ",
                _tally(record),
            ]
        ),
        *_warnings(record),
        _protocol(record),
        splits_figure(record),
    ]


def _headline(record: Record) -> Headline:
    labels = [f"{capital(words.loss_label(record))} ({words.direction(record)})"]
    labels += [f"Benchmark: {words.benchmark_name(record, name)}" for name in record.benchmarks]
    return Headline(list(zip(labels, headline(record)[1:], strict=False)))


def _caveats(record: Record) -> list[str]:
    estimate, caveats = record.estimate, []
    if estimate.reason and estimate.lower is None:
        missing = "estimate" if estimate.value is None else "interval"
        caveats.append(f"There is no {missing}: {estimate.reason}")
    if record.outcome.transformed:
        caveats.append(f"Scores are on the scale of {clip(record.outcome.text, 60)}")
    if not words.is_tuned(record):
        caveats.append("The estimate assumes that the model was not chosen on these data")
    if record.lock and record.lock.departures:
        caveats.append("The study departs from its locked plan")
    return [*caveats, acceptance_summary(record)]


def _tally(record: Record) -> Text:
    raised = len(words.warnings(record))
    waived = sum(check.status == "waived" for check in record.checks)
    made = counted(sum(check.status != "not_applicable" for check in record.checks), "check")
    found = (
        strong(f"{raised} of {made} raised a warning")
        if raised
        else f"None of {made} {'left' if waived else 'raised'} a warning"
    )
    also = f"; the author waived {waived}{' more' if raised else ''}" if waived else ""
    return [found, also, " (", ref("section", "checks"), ")."]


def _warnings(record: Record) -> list[Block]:
    raised = words.warnings(record)
    if len(raised) > MOST_WARNINGS:
        titles = [check.title for check in raised]
        listed = capital("; ".join(title[:1].lower() + title[1:] for title in titles))
        codes = "; ".join(f"`{check.code}`" for check in raised)
        return [Bullets([prose(f"{listed}." if len(listed) <= 300 else codes)])]
    items: list[Text] = [[code(one.code), ": ", prose(_in_brief(one))] for one in raised]
    return [Bullets(items)] if items else []


def _in_brief(check: Check) -> str:
    said_above = check.evidence.startswith("On the same held-out rows")
    return f"{check.title}." if said_above or len(check.evidence) > 220 else check.evidence


def _grid(record: Record) -> Text:
    lines = [
        clip(name, 30) + (f" ({clip(grid, 100)})" if (grid := words.grid(record, name)) else "")
        for name in record.models
    ]
    count = counted(len(record.candidates), "candidate")
    if len(lines) <= 3 and sum(map(len, lines)) > 70:
        listed: list[Text] = [[NEW_LINE, f"–\xa0{line}"] for line in lines]
        return [f"{count}, from these models:", listed]
    return f"{count}: {clip(listing(lines, 5), 400)}"


def _protocol(record: Record) -> Table:
    protocol, estimate, tuned = record.protocol, record.estimate, words.is_tuned(record)
    rows = {
        "Outer scheme": protocol.outer.phrase,
        "Inner scheme": protocol.inner.phrase if protocol.inner else "none: nothing was tuned",
        "Loss": words.loss_label(record),
        "Aggregation": protocol.aggregation,
        "Selection": protocol.selection if tuned else "none: there is one candidate",
        "Ties": protocol.ties if tuned else "",
        "Seeds": protocol.seeds,
        "Refit": sentences(record.refit.outer, record.refit.final),
        "Interval": record.interval_methods[estimate.method].phrase if estimate.method else "",
    }
    pairs = [
        (item, prose(capital(fact).removesuffix("."), 420)) for item, fact in rows.items() if fact
    ]
    pairs.insert(2, ("Grid", _grid(record)))
    return facts("protocol", "The protocol, as it ran.", pairs)
