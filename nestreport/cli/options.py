"""Arguments that several commands share."""

import os
import re
import shlex
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Any

import typer

from nestreport.errors import NestreportError, StudyError

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="A study file, in TOML.")]
RunFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `run` wrote.")]
OtherData = Annotated[
    Path | None,
    typer.Option("--data", metavar="FILE", help="Use this file in place of the study's `data`."),
]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Processes to use; -1 is one a core.")]
Template = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="paper, clinical, model_risk, or a folder of your own."),
]
NoReport = Annotated[bool, typer.Option("--no-report", help="Write no report.html or report.pdf.")]
AllowImport = Annotated[
    list[str] | None,
    typer.Option(metavar="PACKAGE", help="Let the study load estimators from this package."),
]
ReadFile = Annotated[
    Path | None,
    typer.Option("--read", metavar="FILE", help="A TOML file whose [read] table suits the data."),
]


def allowing(packages: list[str] | None) -> AbstractContextManager[None]:
    from nestreport.models.imports import allow_imports

    return allow_imports(packages or [])


def table_in(file: Path | None, name: str) -> dict[str, Any] | None:
    from nestreport.spec.toml import read_toml

    if file is None:
        return None
    if not isinstance(table := read_toml(file).get(name), dict):
        raise StudyError(f"{file} has no [{name}] table. Put that line above its keys.")
    return table


def complain(kind: str, text: object) -> None:
    """Say it on standard error. Text from a file must not be able to steer the terminal."""
    safe = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(text))
    print(f"{kind}: {safe}", file=sys.stderr)


def quoted(path: Path) -> str:
    """For a printed command. Windows' shell knows only double quotes, and takes either slash."""
    text = "./" * path.as_posix().startswith("-") + path.as_posix()
    if os.name != "nt" and re.search(r'[$`"\\!]', text):
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w./:-]+", text) else f'"{text}"'


def refuse_to_replace(path: Path, *, ours: bool, what: str) -> None:
    """An output may take the place of an earlier output, or of an empty file, and no other."""
    if not ours and path.is_file() and path.stat().st_size:
        raise NestreportError(
            f"{path} exists, and is no {what} that nestreport wrote. Move it, or name another file."
        )
