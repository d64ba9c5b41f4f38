"""The record that a report's PDF embeds, and what its first page prints."""

import logging
import re
import unicodedata
from io import BytesIO
from pathlib import Path

from nestreport.errors import RecordError
from nestreport.record.files import damaged, parse_json, read_bytes
from nestreport.record.loading import RECORD, record_from
from nestreport.record.public import headline
from nestreport.record.schema import Record
from nestreport.verify.verdict import MismatchError


def read_pdf(path: Path) -> tuple[Record, int, str]:
    """The embedded record, the format it is stored in, and the text of page 1."""
    from pypdf import PdfReader

    content = read_bytes(path)
    logging.getLogger("pypdf").addHandler(logging.NullHandler())  # we say what is wrong, once
    try:
        reader = PdfReader(BytesIO(content))
        embedded, page = reader.attachments.get(RECORD), reader.pages[0].extract_text()
    except Exception as error:  # pypdf has errors of many kinds for a damaged file
        raise damaged(path, f"it cannot be read as a PDF ({error!s:.200})") from None
    if not embedded:
        raise RecordError(
            f"{path} embeds no {RECORD}. Printing or re-saving a PDF can remove it: ask for the "
            "file that nestreport wrote, or for the run folder."
        )
    name = f"The record in {path}"
    keys = parse_json(embedded[0], name)
    return record_from(keys, name), keys.get("format", 1), page


def require_headline(record: Record, page: str) -> None:
    page = unicodedata.normalize("NFKC", page)
    for text in headline(record):
        spaced = r"\s*".join(map(re.escape, text.replace(" ", "")))
        if not re.search(rf"(?<![\d.,−]){spaced}(?![.,]?\d)", page):
            raise MismatchError(
                "reported figures",
                f"The embedded record gives “{text}”, which page 1 of the PDF does not print.",
            )
