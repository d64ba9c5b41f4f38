"""Sections 10 and 11: how to repeat the run, and later scores of the final model."""

from nestreport.errors import counted, listing
from nestreport.report import words
from nestreport.report.blocks import Block, Bullets, Paragraph
from nestreport.report.source import Source
from nestreport.report.table import Table, counts, facts, intervals, labels
from nestreport.report.text import Text, capital, clip, code, prose, ref, sentences


def section(source: Source) -> list[Block]:
    record = source.record
    fits = record.fits
    made = {
        "in the inner loops": fits.inner,
        "in the outer loop": fits.outer,
        "in the final search": fits.final_inner,
        "for the final model": fits.final,
    }
    count = listing(f"{n:,} {where}" for where, n in made.items() if n)
    if fits.other:
        count += f"; at most {fits.other:,} more for benchmarks and single models"
    pairs: list[tuple[str, Text]] = [
        ("Run", code(record.run_id)),
        ("Seeds", prose(record.protocol.seeds)),
        ("Fits", count),
        ("Software", ", ".join(words.software(record))),
    ]
    if record.custom_code:
        pairs.append(("Author’s code", clip(listing(record.custom_code), 600)))
    hashes = {"data": record.data.fingerprint}
    hashes |= {name: record.hashes[name] for name in ("rows", "splits", "predictions", "model")}
    pairs += [(f"Hash of {name}", code(digest)) for name, digest in hashes.items()]
    text: Text = [
        [ref("table", "reproducibility"), " identifies the run. "],
        "The PDF of this report embeds the study and its aggregate results. Given the data, this "
        "command reruns the study and compares them. Agreement shows that the results can be "
        "reproduced; it is not a signature.",
    ]
    note = "Hashes are SHA-256. The data’s is of the values used, whatever the file’s format."
    return [
        Paragraph(text),
        Paragraph(code("nestreport verify REPORT.pdf --data FILE"), "command"),
        facts("reproducibility", "Seeds, fits, software and hashes.", pairs, note),
    ]


def assessments(source: Source) -> list[Block]:
    record, made = source.record, source.assessments
    if not made:
        return [Paragraph("No assessment of the final model on other data is filed with this run.")]
    found = [(k, one, score) for k, one in enumerate(made, 1) for score in one.metrics.values()]
    scores = [score for _, _, score in found]
    columns = [
        counts("assessment", "No.", (k for k, _, _ in found)),
        labels("source", "Data", (one.source for _, one, _ in found), 40),
        counts("rows_read", "Rows read", (one.rows_read for _, one, _ in found)),
        counts("rows_scored", "Rows scored", (one.rows_scored for _, one, _ in found)),
        labels("measure", None, (score.measure for score in scores)),
        labels(None, "Measure", (capital(record.measure_info[s.measure].label) for s in scores)),
        *intervals("value", "Estimate", scores, record.estimate.confidence),
    ]
    text: Text = [
        f"After the run, {counted(len(made), 'assessment')} of the final model on other data ",
        f"{'was' if len(made) == 1 else 'were'} made (",
        ref("table", "assessments"),
        "). Such a result is about that one fitted model, and is no part of the estimate in ",
        ref("section", "performance"),
        ". Quoting only the best of several would be optimistic." if len(made) > 1 else ".",
    ]
    warnings = [
        prose(f"Warning for assessment {k}: {warning}", 500)
        for k, one in enumerate(made, 1)
        for warning in one.warnings
    ]
    notes = [f"Data {k}: hash {one.fingerprint[:16]}" for k, one in enumerate(made, 1)]
    notes += dict.fromkeys(f"Some limits are absent: {s.reason}" for s in scores if s.reason)
    caption, note = "The final model on other data.", prose(sentences(*notes))
    table = Table("assessments", caption, columns, note, len(found))
    return [Paragraph(text), table, *([Bullets(warnings[:30])] if warnings else [])]
