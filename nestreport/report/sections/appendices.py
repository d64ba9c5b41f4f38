"""The text for a manuscript, the whole grid and the crosswalks."""

from nestreport.record.schema import Record
from nestreport.report import words
from nestreport.report.blocks import Block, Heading, Paragraph
from nestreport.report.manuscript import methods_of
from nestreport.report.outline import STATEMENTS
from nestreport.report.references import formatted
from nestreport.report.source import Source
from nestreport.report.table import Table, counts, labels, numbers, texts
from nestreport.report.template import Crosswalk, Item
from nestreport.report.text import Text, code, ref, sentences

MOST_CANDIDATES = 40  # so that a default path of penalties is whole


def manuscript(source: Source) -> list[Block]:
    record = source.record
    text = methods_of(record)
    keys = [key for method in record.interval_methods.values() for key in method.references]
    keys += ["vickers2006"] if record.diagnostics.decision_curve else []
    references = sorted({*text.references, *formatted(keys)})
    return [
        Heading("Methods"),
        Paragraph(str(text)),
        Heading("Results"),
        Paragraph(text.results),
        Heading("References"),
        *(Paragraph(reference, "reference") for reference in references),
    ]


def grid(source: Source) -> list[Block]:
    record = source.record
    if not words.is_tuned(record):
        return [Paragraph("There was one candidate, and so no grid.")]
    found, scores, show = record.candidates, record.tuning, words.inner_rounding(record)
    columns = [
        counts("order", "Order", range(1, len(found) + 1)),
        labels("model", "Model", (one.model for one in found), 40),
        labels("settings", "Settings", (words.settings(one.params) or None for one in found), 120),
        numbers("final_inner_score", "Final search", (one.final for one in scores), show),
        numbers("final_se", "SE", (one.final_se for one in scores), show),
        numbers("mean_inner_score", "Mean of outer searches", (one.mean for one in scores), show),
        counts("wins", "Folds won", (one.wins for one in scores)),
        counts("failed_searches", "Failed searches", (s.failed_searches or None for s in scores)),
    ]
    caption = f"Candidates in declared order, with their inner {words.loss_label(record)}."
    note = (
        "These are tuning results, not performance estimates. SE: standard error over inner folds."
    )
    if len(found) > MOST_CANDIDATES:
        note = f"Those shown are the chosen candidates, and others evenly spaced. {note}"
    return [Table("grid", caption, columns, note, MOST_CANDIDATES, picked=_worth_showing(record))]


def _worth_showing(record: Record) -> list[int]:
    """The final choice, the commonest winners, each model's first candidate, then a spread."""
    found, wins = record.candidates, [one.wins for one in record.tuning]
    everyone = range(len(found))
    picked = [k for k in everyone if record.final.is_same(found[k])]
    picked += sorted((k for k in everyone if wins[k]), key=lambda k: -wins[k])
    picked += [k for k in everyone if not k or found[k].model != found[k - 1].model]
    picked = list(dict.fromkeys(picked))[:MOST_CANDIDATES]
    rest = sorted(set(everyone) - set(picked))
    room = min(MOST_CANDIDATES - len(picked), len(rest))
    return sorted(picked + [rest[len(rest) * (k + 1) // room - 1] for k in range(room)])


def crosswalks(source: Source) -> list[Block]:
    text = sentences(
        "Each row says where this report touches an item of a reporting standard, and who supplies "
        "it. A crosswalk is an index, not a finding of compliance: nothing checks that the "
        "author’s statement covers the item. The topics are paraphrases, and "
        "the built-in item numbers come from third-party transcriptions: check them against the "
        "standard",
        "This report was requested as SR 11-7, which SR 26-2 has superseded"
        if source.template.asked_as_superseded
        else None,
    )
    found = source.template.crosswalks
    return [Paragraph(text), *(_crosswalk(source, name, one) for name, one in found.items())]


def _generated(record: Record, item: Item) -> "Text | None":
    if item.by == "outside":
        return "Out of scope"
    has = {**record.study, "tuning": words.is_tuned(record)}
    if item.needs and not has[item.needs]:
        return "Not generated"
    return ref("section", item.section) if item.section else None


def _authored(source: Source, item: Item) -> "Text | None":
    if item.statement and source.said(item.statement):
        return ["See ", ref("section", STATEMENTS[item.statement][0])]
    if item.by in ("run", "outside"):
        return None
    return ["To supply: ", code(item.statement)] if item.statement else "To supply"


def _crosswalk(source: Source, name: str, crosswalk: Crosswalk) -> Table:
    items = crosswalk.items
    columns = [
        labels(None, "Item", (item.item for item in items)),
        labels(None, "Topic", (item.topic for item in items), 200),
        texts(None, "Generated", (_generated(source.record, item) for item in items)),
        texts(None, "Author’s part", (_authored(source, item) for item in items)),
    ]
    caption = f"{crosswalk.name} ({crosswalk.edition})."
    return Table(f"crosswalk_{name}", caption, columns, crosswalk.note, len(items))
