"""What made a file that a report might replace."""

import hashlib
import logging
import re
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile


def is_a_report(path: Path) -> bool:
    """Word and LaTeX reports are known by the run's id in their footer."""
    footer = rb"Run [0-9a-f]{12}\b"
    with suppress(OSError, BadZipFile):
        match path.suffix.lower():
            case ".docx":
                with ZipFile(path) as file:
                    names = (name for name in file.namelist() if name.startswith("word/footer"))
                    return any(re.search(footer, file.read(name)) for name in names)
            case ".tex":
                return bool(re.search(rb"foot.*" + footer, path.read_bytes()))
            case ".html" | ".pdf":
                return generator(path).startswith("nestreport")
    return False


def seal(text: bytes) -> str:
    """Word and LaTeX reports carry this of their text, so that an author's edits show."""
    return f"nestreport-sha256:{hashlib.sha256(text).hexdigest()}"


def is_edited(path: Path) -> bool:
    """Whether a Word or LaTeX report of ours lacks the seal of its text."""
    match path.suffix.lower():
        case ".docx":
            with suppress(KeyError, BadZipFile), ZipFile(path) as file:
                text, about = map(file.read, ["word/document.xml", "docProps/core.xml"])
                return seal(text).encode() not in about
            return True
        case ".tex":
            text, _, last = path.read_bytes().rpartition(b"% ")
            return last.strip() != seal(text).encode()
    return False


def generator(path: Path) -> str:
    """A report's own note of what made it."""
    if path.suffix.lower() == ".html":
        found = re.search(r'<meta name="generator" content="(.*?)"', path.read_text("latin-1"))
        return found[1] if found else ""
    from pypdf import PdfReader

    logging.getLogger("pypdf").addHandler(logging.NullHandler())
    try:
        return str(getattr(PdfReader(path).metadata, "creator", ""))
    except Exception:  # pypdf has errors of many kinds for a damaged file, which holds nothing
        return ""
