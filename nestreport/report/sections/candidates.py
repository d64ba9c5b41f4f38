"""Section 3: what could be chosen, and what it was compared with."""

from nestreport.errors import counted, listing
from nestreport.record.schema import Record
from nestreport.report import words
from nestreport.report.blocks import Block, Paragraph
from nestreport.report.source import Source
from nestreport.report.table import Column, Table, counts, labels, texts
from nestreport.report.text import (
    NEW_LINE,
    Text,
    capital,
    clip,
    code,
    prose,
    ref,
    sentences,
    strong,
)

MOST_MODELS = 12


def section(source: Source) -> list[Block]:
    record = source.record
    opening = (
        f"The search covered {counted(len(record.candidates), 'candidate')} from "
        f"{counted(len(record.models), 'model')} ("
        if words.is_tuned(record)
        else "One model was specified, with nothing to tune ("
    )
    closing = sentences(
        "Benchmarks were scored on the same splits and rows, and could not be chosen",
        *(
            f"The benchmark {clip(name, 40)} could not be scored"
            for name, one in record.benchmarks.items()
            if one.value is None
        ),
        words.learned(record, 20),
    )
    blocks: list[Block] = [
        Paragraph([opening, ref("table", "candidates"), "). ", prose(closing)]),
        _table(record),
    ]
    sharing: dict[str, list[str]] = {}
    for name, info in record.model_info.items():
        if info.details:
            sharing.setdefault(info.details, []).append(clip(name, 40))
    for details, names in list(sharing.items())[:MOST_MODELS]:
        blocks.append(Paragraph([strong(f"{listing(names, 5)}."), " ", prose(details)]))
    return blocks


def _table(record: Record) -> Table:
    info = record.model_info
    shown = list(info.items())[:MOST_MODELS]
    specification: list[Text] = [
        [capital(clip(one.phrase, 160)), [NEW_LINE, code(one.formula, 360)] if one.formula else ""]
        for _, one in shown
    ]
    grids = [words.grid(record, name) or None for name in info]
    columns = [
        labels("model", "Name", info, 40),
        labels("role", None, (one.role for one in info.values())),
        labels("description", None, (one.phrase for one in info.values())),
        labels("formula", None, (one.formula for one in info.values())),
        texts(None, "Model and formula", specification),
        labels("grid", "Grid", grids, 240),
        counts("candidates", None, (one.candidates for one in info.values())),
        Column(
            None,
            "Candidates",
            [f"{one.candidates:,}" if one.role == "model" else "benchmark" for _, one in shown],
            numeric=True,
        ),
    ]
    note = "Formulas are in R’s notation"
    if any("{" in one.formula for _, one in shown):
        note += "; a name in braces takes its values from the grid"
    if any(len(one.formula) > 360 for _, one in shown):
        note += ". The run folder’s record.json has long formulas whole"
    caption = "Models, in declared order, and benchmarks."
    return Table("candidates", caption, columns, f"{note}.", MOST_MODELS)
