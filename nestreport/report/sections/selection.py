"""Section 7: what each search chose. Its inner scores are never performance."""

from nestreport.record.public import SMALLEST
from nestreport.record.rounding import Rounding
from nestreport.record.schema import Record
from nestreport.report import words
from nestreport.report.blocks import Block, Figure, Paragraph
from nestreport.report.sections.design import fold_columns
from nestreport.report.source import Source
from nestreport.report.table import Column, Table, counts, evenly, labels, numbers
from nestreport.report.text import Text, ref, strong

MOST_FOLDS = 30
MOST_PANELS = 6


def section(source: Source) -> list[Block]:
    record = source.record
    if not words.is_tuned(record):
        text: Text = [
            f"With one candidate nothing was selected, and {words.idle_inner_loop(record)}. ",
            [ref("table", "folds"), " gives each fold’s loss."],
        ]
        return [Paragraph(text), _folds(source)]
    winners = [(c, s.wins) for c, s in zip(record.candidates, record.tuning, strict=True) if s.wins]
    winners.sort(key=lambda pair: -pair[1])
    (first, wins), folds = winners[0], len(record.outer_folds)
    if len(winners) == 1:
        opening = f"Every outer fold chose {words.candidate(first)}. "
    elif wins == 1:
        opening = "Each outer fold chose a different candidate. "
    else:
        opening = (
            f"The {folds:,} outer folds chose {len(winners):,} different candidates; none was "
            f"chosen more often than {words.candidate(first)}, which won {wins:,}. "
        )
    columns = [
        labels("model", "Model", (one.model for one, _ in winners), 40),
        labels("settings", "Settings", (words.settings(c.params) or None for c, _ in winners), 120),
        counts("wins", "Folds won", (n for _, n in winners)),
        Column("share", "Share", [n / folds for _, n in winners], "{:.0%}".format, numeric=True),
    ]
    many = folds > 10 and len(winners) > 1  # else the table of folds shows it at a glance
    varied = (
        " Choices vary when candidates predict about equally well, and the estimate includes "
        "that variation."
    )
    return [
        Paragraph(
            [opening, ref("table", "folds"), " lists the choices.", varied * (len(winners) > 1)]
        ),
        _folds(source),
        Table("wins", "How often each candidate was chosen." * many, columns, most=10),
        Paragraph(_tuned_score(record)),
        _curves(record),
    ]


def _folds(source: Source) -> Table:
    record = source.record
    folds, show, tuned = record.outer_folds, words.loss_rounding(record), words.is_tuned(record)
    columns = [
        *fold_columns(record),
        labels("held_out", "Held out", (fold.held_out for fold in folds), 30),
        labels("model", "Model chosen" if tuned else None, (fold.model for fold in folds), 40),
        labels("settings", "Settings", (words.settings(f.params) or None for f in folds), 120),
        numbers("inner_score", "Inner score", (fold.inner_score for fold in folds), show),
        counts("test_rows", "Test rows", (fold.n_test for fold in folds)),
        numbers("loss", "Test loss", (fold.loss for fold in folds), show),
    ]
    note = "The inner score is the one that won the search, not a performance estimate. " * tuned
    if folds != source.complete.outer_folds:
        note += f"Losses that rest on, or reveal, fewer than {SMALLEST} rows are withheld."
    caption = f"Each outer fold’s {'choice and its ' * tuned}{words.loss_label(record)}."
    return Table("folds", caption, columns, note, MOST_FOLDS, picked=evenly(len(folds), MOST_FOLDS))


def _tuned_score(record: Record) -> Text:
    show, gap = words.loss_rounding(record), record.tuned_gap
    compared = ""
    if gap is not None and abs(gap) <= 1e-6 * abs(record.estimate.value or 0):
        compared = ", the same as the nested estimate"
    elif gap is not None:
        side = "better" if gap > 0 else "worse"
        compared = f", {Rounding.of([gap], 2)(abs(gap))} {side} than the nested estimate"
    return [
        ref("figure", "tuning"),
        f" shows the final search, which chose {words.candidate(record.final)}. ",
        f"Its tuned score was {show(record.final.inner_score)}{compared}. ",
        strong("The tuned score is not a performance estimate"),
        ": it comes from the rows that made the choice. Any gap mixes that optimism with chance "
        "and with differences in training size and test rows.",
    ]


def _curves(record: Record) -> Figure:
    caption = (
        "Tuning curves: inner scores in the final search, which are not performance estimates. "
        "The ring marks the final choice; shading or a bar is the range over the outer folds’ "
        "searches."
    )
    if len(record.models) > MOST_PANELS:
        caption += f" The {MOST_PANELS} models chosen most often are shown."
    description = f"Inner {words.loss_label(record)} of each candidate, one panel for each model."
    return Figure("tuning", caption, description)
