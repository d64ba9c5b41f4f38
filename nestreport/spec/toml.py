"""Reading a study file, or a file with one of its tables."""

import tomllib
from pathlib import Path
from typing import Any

from nestreport.errors import StudyError
from nestreport.spec import limits


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > limits.STUDY_BYTES:
            raise StudyError(
                f"{path} is past the limit of {limits.STUDY_BYTES:,} bytes for a study file. Is it "
                "the data?"
            )
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise StudyError(f"Cannot read the study file {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise StudyError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes."
        ) from None
