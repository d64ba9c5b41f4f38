"""Section 8: the model to use."""

from nestreport.errors import counted
from nestreport.record.public import SMALLEST
from nestreport.record.rounding import Rounding
from nestreport.report import words
from nestreport.report.blocks import Block, Paragraph
from nestreport.report.source import Source
from nestreport.report.table import Column, Table, labels
from nestreport.report.text import Text, clip, code, prose, ref, sentences

MOST_COEFFICIENTS = 40


def section(source: Source) -> list[Block]:
    record = source.record
    final = record.final
    text: Text = [
        f"The final model is {words.candidate(final)}: "
        f"{clip(record.model_info[final.model].phrase, 160)}, fitted to "
        f"{counted(final.n_train, 'row')}. It is a separate fit, whose own performance was not "
        "measured: ",
        ref("section", "performance"),
        " scores the outer folds’ fits, which were made in the same way. ",
        prose(sentences(*final.notes[:8])),
    ]
    blocks: list[Block] = [Paragraph(text)]
    if final.formula:
        blocks.append(Paragraph(code(final.formula, 600), "command"))
    if final.coefficients:
        blocks.append(_coefficients(source))
    if final.learned:
        columns = [
            labels("term", "Term", (one.term for one in final.learned)),
            labels("what", "Learned", (one.what for one in final.learned)),
            labels("value", "Value", (one.value for one in final.learned), 200),
        ]
        blocks.append(Table("learned", "What the final fit learned besides.", columns, most=20))
    return blocks


def _coefficients(source: Source) -> Table:
    found = source.record.final.coefficients
    zeros = sum(one.value == 0 for one in found)
    withheld = len(source.complete.final.coefficients) - len(found)
    long = len(found) > MOST_COEFFICIENTS
    if long:
        found = sorted(found, key=lambda one: one.value == 0)
    values = [one.value for one in found]
    columns = [
        labels("term", "Term", (one.name for one in found), 90),
        Column(
            "coefficient",
            "Coefficient",
            values,
            lambda value: Rounding.of([value], 4)(value) if value else "0",
            numeric=True,
        ),
    ]
    note = sentences(
        f"Exactly zero{', and listed last' * long}: {counted(zeros, 'coefficient')}"
        if zeros
        else None,
        f"{counted(withheld, 'coefficient')} of single groups are withheld, since a group may have "
        f"fewer than {SMALLEST} rows"
        if withheld
        else None,
        "No standard errors or p-values are given"
        + (": the usual ones do not hold after selection" * words.is_tuned(source.record)),
    )
    caption = "Coefficients of the final model’s linear predictor, for columns in their own units."
    return Table("coefficients", caption, columns, note, MOST_COEFFICIENTS)
