"""Reading a study file, or a file with one of its tables."""

import re
import tomllib
from pathlib import Path
from typing import Any

from nestreport.errors import StudyError
from nestreport.spec import limits
from nestreport.spec.text import encoding_of

# What to say of a line that is not TOML: the first whose pattern is in the error or the line.
_REMEDIES = {
    r"Cannot (overwrite|declare|redefine)|Duplicate": "Give each key and table only once.",
    r"[\xa0\u202f]": "Type its spaces again: a copied no-break space is not one.",
    r"[“”‘’]": "Use straight quotes.",
    r'"[^"]*\\': "Put a Windows path in single quotes.",
    r"=\s*(TRUE|FALSE|True|False|T|F)\b": "Write true and false in lower case.",
    r"=\s*(c\(|seq\(|range\(|\d+:\d)": "Write a list in full, as [1, 2, 3].",
    r"Illegal character '\\n'": 'Close the quote, or put text of several lines between """.',
    "": "Write key = value, with text in quotes.",
}


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > limits.STUDY_BYTES:
            raise _refusal(
                path, f"is past the limit of {limits.STUDY_BYTES:,} bytes for a study file."
            )
        encoding = encoding_of(path.read_bytes())
        if encoding is None:
            raise _refusal(path, "is not a text file. Save the study as UTF-8.")
        text = path.read_text(encoding).removeprefix("\ufeff")
    except OSError as error:
        raise StudyError(f"Cannot read the study file {path}: {error.strerror}.") from None
    except ValueError as error:
        raise _refusal(path, f"cannot be read: {error}.") from None
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1].strip()[:200] if place else ""
        remedy = next(say for sign, say in _REMEDIES.items() if re.search(sign, f"{error} {line}"))
        shown = f"\n    {line}" * bool(line)
        raise _refusal(path, f"is not valid TOML: {error}. {remedy}{shown}") from None


def _refusal(path: Path, fault: str) -> StudyError:
    if path.suffix.lower() in (".toml", ".txt", ""):
        return StudyError(f"{path} {fault}")
    return StudyError(
        f"{path} {fault}\nIf it is the data, `nestreport init` writes a study for it."
    )
