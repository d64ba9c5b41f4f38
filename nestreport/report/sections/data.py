"""Section 2: which rows were used, and what they hold."""

from nestreport.errors import counted, listing
from nestreport.record.descriptions import Characteristic
from nestreport.record.rounding import Rounding
from nestreport.record.schema import Record
from nestreport.report import words
from nestreport.report.blocks import Block, Figure, Paragraph
from nestreport.report.source import Source
from nestreport.report.table import Column, Table, counts, labels, texts
from nestreport.report.text import NEW_LINE, Text, capital, clip, naming, prose, ref, sentences

MOST_LEVELS = 6
IDENTIFYING = ("group", "time", "fold")  # roles whose values have no mean


def section(source: Source) -> list[Block]:
    record = source.record
    rows, drawn = record.rows, "flow" in source.template.parts
    lost = rows.read - rows.used
    flow: Text = [
        f"Of {counted(rows.read, 'row')} read from {clip(record.data.source, 120)}, ",
        f"{lost:,} {'was' if lost == 1 else 'were'} excluded" if lost else "none was excluded",
        [" (", ref("figure" if drawn else "table", "flow"), ")"] if lost or drawn else "",
        f". Every model drew on the same {words.sample(record)}{words.within_windows(record)}. ",
        "Every row was" if rows.scored == rows.used else f"Of these, {rows.scored:,} were",
        " scored in an outer test set. ",
        prose(sentences(*record.data.notes[:8])),
    ]
    imputed = [f"{clip(name, 40)} ({n:,})" for name, n in rows.imputed.items()]
    outcome = sentences(
        f"The models predicted {clip(record.outcome.predicted, 200)}",
        record.protocol.missing,
        f"Values were imputed in {listing(imputed)}" if imputed else None,
    )
    blocks: list[Block] = [
        Paragraph(flow),
        Paragraph(
            [
                "The outcome was ",
                naming(record.outcome.text, clip(record.outcome.description, 200)),
                ". ",
                prose(outcome),
                " ",
                ref("table", "characteristics"),
                " describes the columns.",
            ]
        ),
        _flow(record, printed=bool(lost) and not drawn),
    ]
    if drawn:
        description = f"Flow diagram: {rows.read:,} rows read, {rows.used:,} used."
        caption = "Flow of rows, from the table as read. Earlier exclusions are not shown."
        blocks.append(Figure("flow", caption, description))
    return [*blocks, _characteristics(record), *_missing_by_class(record)]


def _flow(record: Record, *, printed: bool) -> Table:
    rows = record.rows
    stages = {
        "Read": rows.read,
        **{f"Excluded: {reason}": n for reason, n in rows.excluded.items() if n},
        "Used": rows.used,
        **({"Reached by a window or test block": rows.reached} if rows.idle else {}),
        "Scored in an outer test set": rows.scored,
    }
    columns = [labels("stage", "Stage", stages, 120), counts("rows", "Rows", stages.values())]
    note = "An excluded row counts under the first reason that fits."
    return Table("flow", "Flow of rows." if printed else "", columns, note)


def _summary(column: Characteristic, used: int, between: Text) -> Text:
    measured = column.mean is not None and column.distinct > 2
    if column.role in IDENTIFYING or not (column.counts or measured):
        return counted(column.distinct, "distinct value")
    if not column.counts:
        show = Rounding.of([column.sd or column.mean])
        return f"{show(column.mean)} ({show(column.sd)})"
    shown = list(column.counts.items())[:MOST_LEVELS]
    parts = [f"{clip(label, 30)}: {n:,}\xa0({n / used:.0%})" for label, n in shown]
    if more := column.distinct - len(shown):
        parts.append(counted(more, "other value"))
    return [parts[0], *([between, part] for part in parts[1:])]


def _median(column: Characteristic) -> str | None:
    if not column.quartiles or column.distinct <= 2 or column.role in IDENTIFYING:
        return None
    show = Rounding.of([column.sd or column.mean])
    whole = not show.scientific and all(q is not None and q % 1 == 0 for q in column.quartiles)
    low, median, high = map(Rounding(0, False) if whole else show, column.quartiles)
    return f"{median} [{low}, {high}]"


def _characteristics(record: Record) -> Table:
    found = record.characteristics
    between = NEW_LINE if len(found) <= 15 else "; "
    summaries = (_summary(column, record.rows.used, between) for column in found)
    quartiles = [[*column.quartiles, None, None, None] for column in found]
    columns = [
        labels("column", "Column", (column.name for column in found), 48),
        labels("role", "Role", (capital(column.role) for column in found)),
        texts("summary", "Mean (SD), or rows (%)", summaries),
        texts(None, "Median [quartiles]", map(_median, found)),
        counts("missing", "Missing", (column.missing for column in found)),
        counts("distinct", None, (column.distinct for column in found)),
        Column("mean", None, [column.mean for column in found]),
        Column("sd", None, [column.sd for column in found]),
        *(
            Column(key, None, [values[k] for values in quartiles])
            for k, key in enumerate(("lower_quartile", "median", "upper_quartile"))
        ),
    ]
    note = "SD: standard deviation. Missing values are counted over the rows read."
    note += " Rows are not weighted." * bool(record.study.get("weights"))
    if len(record.data.columns) > len(found):
        note += (
            f" The record describes the first {len(found)} of {len(record.data.columns):,} columns."
        )
    caption = f"Characteristics of the {counted(record.rows.used, 'row')} used."
    return Table("characteristics", caption, columns, note, 30)


def _missing_by_class(record: Record) -> list[Table]:
    found = [c for c in record.characteristics if any(c.missing_by_class.values())]
    cells = [(c.name, label, n) for c in found for label, n in c.missing_by_class.items()]
    columns = [
        labels("column", "Column", (name for name, _, _ in cells)),
        labels("class", "Outcome class", (label for _, label, _ in cells)),
        counts("missing", "Missing", (n for _, _, n in cells)),
    ]
    caption = "Missing values by outcome class."
    return [Table("missing_by_class", caption, columns, most=20)] if cells else []
