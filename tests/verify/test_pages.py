"""A PDF verifies only if it prints what the rerun gives."""

import json
from pathlib import Path

import pytest
from pypdf import PdfReader, PdfWriter
from verify.kinds import command, panel

import nestreport as nr
from nestreport.record.loading import load_run
from nestreport.verify.differences import Tolerance
from nestreport.verify.pages import compare_pages
from nestreport.verify.pdf import read_pdf
from nestreport.verify.verdict import MismatchError, UndecidedError, Verification

KINDS = Path(__file__).parents[1] / "record" / "format_1" / "kinds"


@pytest.fixture(scope="module")
def result():
    return nr.Study("y ~ x", outer=nr.Holdout()).run(panel())


@pytest.fixture(scope="module")
def file(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("pdf") / "report.pdf"
    return result.report(path, template="clinical", document={"purpose": "To plan 40 beds."})


@pytest.fixture(scope="module")
def old():
    return read_pdf(KINDS / "cox.pdf"), load_run(KINDS / "cox").record


def compared(pdf, record):
    found = Verification()
    compare_pages(pdf, record, None, Tolerance(1e-6), found)
    return found


def with_cell(pdf, old, new):
    def edited(table):
        return table._replace(rows=[[new if x == old else x for x in row] for row in table.rows])

    tables = list(map(edited, pdf.tables))
    assert tables != pdf.tables
    return pdf._replace(tables=tables)


@pytest.mark.slow
def test_an_old_pdf_has_its_tables_checked_and_the_rest_named(old):
    found = compared(*old)
    assert "every number in 10 tables" in found.compared[0]
    assert "running text" in found.not_compared[0] and "checks" in found.not_compared[0]
    assert compared(with_cell(old[0], "0.5162", "0.52"), old[1])
    with pytest.raises(UndecidedError, match="not tagged"):
        compared(old[0]._replace(tables=[]), old[1])


@pytest.mark.parametrize(
    ("cell", "forged"),
    [
        ("0.5162", "7.77"),
        ("0.5162", "0.5163"),
        ("0.5162", "−0.5162"),
        ("0.5162", "−1.006"),  # the next line's
        ("0.634", "0.639"),  # the next column's
        ("0.142 to 0.300", "0.142 to 0.230"),
        ("0.142 to 0.300", "0.142 to 0.142"),
        ("1.09 (1.21)", "1.09 (1.31)"),
    ],
)
def test_an_old_pdf_cannot_print_another_number(old, cell, forged):
    with pytest.raises(MismatchError, match="no line of the rerun's has those numbers"):
        compared(with_cell(old[0], cell, forged), old[1])


def test_a_whole_number_in_the_line_vouches_for_no_fraction_under_another_header(old):
    def fold_of(table):
        rows = [[f"{row[0]}.4", *row[1:]] for row in table.rows]
        return table._replace(header=["Loss", *table.header[1:]], rows=rows)

    tables = [fold_of(one) if one.header[:1] == ["Fold"] else one for one in old[0].tables]
    with pytest.raises(MismatchError, match=r"1\.4"):
        compared(old[0]._replace(tables=tables), old[1])


@pytest.mark.slow
def test_every_page_is_set_again_with_what_the_author_added(result, file):
    found = nr.verify(file, panel())
    assert found and found.compared[-1].startswith("the text of all"), found
    assert nr.verify(file).status == "could not verify"
    assert nr.verify(file, panel().assign(x=0)).stage == "data"
    pdf = read_pdf(file)
    pages = [page.replace("no proof", "a proof") for page in pdf.pages]
    with pytest.raises(MismatchError, match=r"prints “.*a proof.*”, but the rerun gives"):
        compared(pdf._replace(pages=pages), result.record)


@pytest.mark.slow
def test_a_forged_coefficient_shows_under_a_true_record_and_any_template(result, tmp_path):
    (tmp_path / "template.toml").write_text('subtitle = "Ours"')
    forger, final = nr.Study("y ~ x", outer=nr.Holdout()).run(panel()), result.record.final
    forger.record.final.coefficients[1] = final.coefficients[1].model_copy(update={"value": 7.77})
    found = nr.verify(forger.report(tmp_path / "forged.pdf", template=tmp_path), panel())
    assert found.stage == "printed pages" and "7.770" in found.cause
    true = result.report(tmp_path / "true.pdf", template=tmp_path)
    assert "--template" in nr.verify(true, panel()).not_compared[0]
    assert nr.verify(true, panel(), template=tmp_path).compared[-1].startswith("the text of all")


@pytest.mark.slow
def test_an_edit_of_the_embedded_record_is_named(file, tmp_path):
    edited, reader = tmp_path / "edited.pdf", PdfReader(file)

    def with_edit(part=None, key=None, value=None):
        writer, keys = PdfWriter(), json.loads(reader.attachments["record.json"][0])
        writer.add_page(reader.pages[0])
        if part:
            keys[part][key] = value
            writer.add_attachment("record.json", json.dumps(keys).encode())
        writer.write(edited)
        return nr.verify(edited, panel())

    assert "`estimate.value`" in with_edit("estimate", "value", 0.5).cause
    assert with_edit("hashes", "blocks", "0").stage == "splits"
    assert with_edit("rows", "used", 5).stage == "rows"
    with pytest.raises(nr.NestreportError, match="embeds no record"):
        with_edit()
    edited.write_bytes(file.read_bytes()[:5000])
    assert command("verify", edited, "--data", KINDS / "data.csv") == 2
