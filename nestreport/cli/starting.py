"""The commands that give a new user a first study."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from nestreport.cli.options import ReadFile, quoted, table_in
from nestreport.errors import NestreportError, listing, suggestion


def _refuse_existing(path: Path) -> None:
    if path.exists():
        raise NestreportError(f"{path} already exists. Move it, or choose another name with --to.")


def _run_command(study: Path) -> str:
    return f"nestreport run {quoted(study)} --out {quoted(study.parent / 'run')}"


def init(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A data file.")],
    response: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column to predict.")
    ] = None,
    to: Annotated[Path, typer.Option(metavar="FILE", help="The study file to write.")] = Path(
        "study.toml"
    ),
    read: ReadFile = None,
) -> None:
    """Write a commented study file for a data file."""
    from nestreport.cli.starter import starter_study

    _refuse_existing(to)
    text = starter_study(data, to, response, table_in(read, "read"))
    to.parent.mkdir(parents=True, exist_ok=True)
    to.write_text(text, encoding="utf-8")
    step = (
        "Check its formula, and whether rows are grouped or in time"
        if response
        else "Name the response in its formula"
    )
    print(f"Wrote {to}. {step}; then:\n  {_run_command(to)}")


def example(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Leave out to list them.")
    ] = None,
    to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder to make; by default, NAME.")
    ] = None,
) -> None:
    """Copy out a shipped example: its study, its data and any script."""
    shipped = sorted(files("nestreport_examples").iterdir(), key=lambda folder: folder.name)
    examples = {folder.name: folder for folder in shipped if (folder / "study.toml").is_file()}
    if name is None:
        for known, folder in examples.items():
            first_line = (folder / "study.toml").read_text(encoding="utf-8").partition("\n")[0]
            print(f"{known:<15}{first_line.lstrip('# ')}")
        return
    if name not in examples:
        raise NestreportError(
            f"There is no example `{name}`.{suggestion(name, examples)} Choose from"
            f" {listing(examples, 20)}."
        )
    target = to or Path(name)
    _refuse_existing(target)
    target.mkdir(parents=True)
    for file in examples[name].iterdir():
        if file.is_file():
            (target / file.name).write_bytes(file.read_bytes())
    print(f"Wrote {target}. Run it with:\n  {_run_command(target / 'study.toml')}")
