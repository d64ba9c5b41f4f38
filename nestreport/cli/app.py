"""The application. Each command imports what it needs when it runs, so that help comes at once."""

import gc
import io
import sys
import traceback
import warnings
from typing import Annotated

import typer

from nestreport import __version__
from nestreport.cli import reporting, reusing, running, starting
from nestreport.cli.options import complain
from nestreport.errors import NestreportError

CRASHED = 4
INTERRUPTED = 130  # the status with which Typer exits on Ctrl-C

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"nestreport {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_show_version, is_eager=True, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    """Nested cross-validation from R-style formulas, with a methods report of what ran.

    Start with `nestreport init DATA --response COLUMN`, or with `nestreport example`.

    Exit status: 0 done; 1 a verification or audit failed; 2 bad study or data; 3 could not verify;
    4 an unexpected error.
    """


for command in (
    starting.init,
    starting.example,
    running.plan,
    running.run,
    reporting.report,
    reusing.predict,
    reusing.assess,
    running.lock,
    running.audit,
    reusing.verify,
):
    app.command()(command)


def main() -> None:
    gc.set_threshold(50_000)  # typesetting makes millions of objects, and few are garbage
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot take every character
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: complain("warning", message)
    try:
        app()
    except (NestreportError, OSError) as error:
        complain("error", error)
        sys.exit(2)
    except BaseException as stop:
        status, cause = (stop.code, stop.__context__) if type(stop) is SystemExit else (1, stop)
        if status == INTERRUPTED:
            resumes = " The same command resumes the run." * (sys.argv[1:2] == ["run"])
            print(f"Interrupted.{resumes}", file=sys.stderr)
        if isinstance(cause, typer.Exit) or status in (None, 0, 2):  # a verdict, or bad usage
            raise
        # Python and Typer would exit with 1, which says that a verification failed.
        if not isinstance(cause, BrokenPipeError):
            traceback.print_exc()
        sys.exit(CRASHED)
