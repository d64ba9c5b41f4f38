"""Reading a study file, or a file with one of its tables."""

import tomllib
from pathlib import Path
from typing import Any

from nestreport.errors import StudyError
from nestreport.spec import limits
from nestreport.spec.text import encoding_of


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > limits.STUDY_BYTES:
            raise StudyError(
                f"{path} is past the limit of {limits.STUDY_BYTES:,} bytes for a study file. Is it "
                "the data?"
            )
        encoding = encoding_of(path.read_bytes())
        if encoding is None:
            raise StudyError(f"{path} is not a text file. Save the study as UTF-8.")
        return tomllib.loads(path.read_text(encoding).removeprefix("\ufeff"))
    except OSError as error:
        raise StudyError(f"Cannot read the study file {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise StudyError(
            f"{path} is not valid TOML: {error}. Each key needs a value, and text needs straight"
            " quotes; put a Windows path in single quotes."
        ) from None
