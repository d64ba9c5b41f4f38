"""Section 6: performance by group, period, step ahead and subgroup, and population stability."""

from nestreport.errors import counted
from nestreport.record.diagnostics import Slice
from nestreport.record.public import SMALLEST
from nestreport.record.rounding import Rounding
from nestreport.record.schema import Record
from nestreport.report import words
from nestreport.report.blocks import Block, Figure, Heading, Paragraph
from nestreport.report.sections.diagnostics import actual_to_expected
from nestreport.report.source import Source
from nestreport.report.table import Column, Table, counts, intervals, labels, numbers
from nestreport.report.text import Text, capital, clip, prose, ref

MOST_PERIODS = 12


def section(source: Source) -> list[Block]:
    blocks = [*_groups(source), *_periods(source), *_subgroups(source)]
    if not blocks:
        none = (
            "No result by group, period or subgroup applies: see `group`, `time` and `subgroups`."
        )
        named = any(source.record.study.get(key) for key in ("group", "time", "subgroups"))
        plain = "The study names no group, time or subgroup column to report performance by."
        blocks = [Paragraph(prose(none if named else plain))]
    return [*blocks, *_stability(source)]


def _withheld(shown: int, total: int, noun: str) -> str:
    if shown == total:
        return ""
    which = f"{total - shown:,} of {counted(total, noun)}" if shown else f"all {total:,} {noun}s"
    return (
        f"Results for {which} are withheld, so that none rests on, or reveals, fewer than "
        f"{SMALLEST} rows. The run folder has each row’s prediction. "
    )


def _columns(record: Record, key: str, slices: list[Slice]) -> list[Column]:
    scale = Rounding.of(value for one in slices for value in (one.observed, one.predicted))
    show = Rounding.of(one.value for one in slices)
    mean = "rate" if record.study.get("exposure") else "mean"
    mean = "risk" if record.study["family"] == "cox" else mean
    return [
        labels(key, capital(key), (one.label for one in slices), 40),
        counts("rows", "Rows", (one.rows for one in slices)),
        numbers("observed", f"Observed {mean}", (one.observed for one in slices), scale),
        numbers("predicted", f"Predicted {mean}", (one.predicted for one in slices), scale),
        *actual_to_expected(record, slices),
        *intervals("loss", "Loss", slices, record.estimate.confidence, show),
        numbers("benchmark", "No-predictor loss", (one.benchmark for one in slices), show),
    ]


def _spread(record: Record, slices: list[Slice], noun: str) -> str:
    losses = sorted(one.value for one in slices if one.value is not None)
    show = Rounding.of(losses)
    return (
        f"Over {counted(len(losses), noun)}, the {words.loss_label(record)} ranged from "
        f"{show(losses[0])} to {show(losses[-1])}"
    )


def _varies(slices: list[Slice]) -> bool:
    return sum(one.value is not None for one in slices) > 1


def _groups(source: Source) -> list[Block]:
    record = source.record
    found, total = record.diagnostics.by_group, len(source.complete.diagnostics.by_group)
    if not total:
        return []
    unlisted = record.diagnostics.slices_left_out.get(record.study["group"], 0)
    withheld = _withheld(len(found), total + (0 if found else unlisted), "group")
    if unlisted and found:
        withheld += (
            f"Only the {total:,} largest of {total + unlisted:,} groups were scored singly. "
        )
    table = Table("by_group", "", _columns(record, "group", found))
    if not _varies(found):
        return [Heading("By group"), Paragraph(withheld or "Too few groups have a score."), table]
    spread = _spread(record, found, "group")
    text: Text = [
        [spread, " (", ref("figure", "by_group"), "). ", withheld],
        "Part of this spread is chance, the more so in small groups.",
    ]
    caption = (
        f"{capital(words.loss_label(record))} by {clip(record.study['group'], 40)}, from lowest to "
        "highest. The dashed line is the overall estimate."
    )
    return [Heading("By group"), Paragraph(text), Figure("by_group", caption, f"{spread}."), table]


def _periods(source: Source) -> list[Block]:
    record = source.record
    found, label = record.diagnostics, words.loss_label(record)
    asked, forward = "out_of_time" in source.template.parts, words.is_forward(record)
    total = len(source.complete.diagnostics.by_period)
    if not total and not asked:
        return []
    opening = (
        "Every test period came after the periods trained on, so these results are out of time. "
        if forward
        else "The design does not put test periods after training ones, so no result in this "
        "report is out of time. "
    )
    text: list[Text] = [opening, _withheld(len(found.by_period), total, "period")]
    blocks: list[Block] = []
    if len(found.by_period) > 1 and any(one.observed is not None for one in found.by_period):
        single = all(one.rows == 1 for one in found.by_period)
        caption = f"{'Outcomes' if single else 'Mean outcomes'} and held-out predictions by period."
        blocks.append(Figure("forecasts", caption, caption))
        text += [ref("figure", "forecasts"), " sets the predictions against what happened. "]
    if _varies(found.by_period):
        spread = _spread(record, found.by_period, "period")
        blocks.append(Figure("by_period", f"{capital(label)} by period.", f"{spread}."))
        text += [spread, " (", ref("figure", "by_period"), "). "]
    if found.by_period:
        caption = f"Out-of-time results by period. The loss is the {label}." * (asked and forward)
        columns, latest = _columns(record, "period", found.by_period), range(len(found.by_period))
        note = "Those shown are the latest." * (len(latest) > MOST_PERIODS)
        blocks.append(
            Table("by_period", caption, columns, note, MOST_PERIODS, picked=latest[-MOST_PERIODS:])
        )
    if len(found.by_step) > 1:
        caption = f"Results by number of periods ahead of the origin. The loss is the {label}."
        blocks.append(Table("by_step", caption, _columns(record, "step", found.by_step), most=24))
    heading = Heading("Out-of-time results" if asked else "By period")
    return [heading, Paragraph(text), *blocks]


def _subgroups(source: Source) -> list[Block]:
    record = source.record
    total = sum(map(len, source.complete.diagnostics.by_subgroup.values()))
    if not total:
        return []
    found = [(name, one) for name, part in record.diagnostics.by_subgroup.items() for one in part]
    withheld = _withheld(len(found), total, "subgroup")
    for name in record.diagnostics.by_subgroup:
        if unlisted := record.diagnostics.slices_left_out.get(name):
            withheld += f"The {unlisted:,} smallest levels of {clip(name, 40)} were not scored. "
    if not found:
        return [Heading("By subgroup"), Paragraph(withheld)]
    columns = [
        labels("column", "Column", (name for name, _ in found), 40),
        *_columns(record, "level", [one for _, one in found]),
    ]
    text: Text = [
        [ref("table", "by_subgroup"), " divides the same held-out predictions by subgroup. "],
        withheld,
        "A loss depends on how variable the outcome is, so read each beside the no-predictor "
        "model’s on the same rows.",
    ]
    caption = f"Results by subgroup. The loss is the {words.loss_label(record)}."
    return [Heading("By subgroup"), Paragraph(text), Table("by_subgroup", caption, columns)]


def _stability(source: Source) -> list[Block]:
    if "stability" not in source.template.parts:
        return []
    found, heading = source.record.diagnostics, Heading("Population stability")
    if not found.stability:
        return [heading, Paragraph("No stability index was computed for this design.")]
    shifts = sorted(found.stability, key=lambda shift: -(shift.index or 0))
    columns = [
        labels("name", "Quantity", (shift.name for shift in shifts)),
        numbers("index", "Index", (shift.index for shift in shifts), Rounding(-3, False)),
    ]
    text: Text = [
        ref("table", "stability"),
        " gives the population stability index, which is 0 for identical distributions and is "
        "inflated by chance in small samples. ",
        f"It compares {found.stability_basis}." if found.stability_basis else "",
    ]
    caption = "Population stability, largest shift first."
    return [heading, Paragraph(text), Table("stability", caption, columns, most=20)]
