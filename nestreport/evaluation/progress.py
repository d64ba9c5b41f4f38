"""A progress bar that appears only once a run has proved slow."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

PATIENCE = 1.0  # seconds before a bar
LOG_INTERVAL = 15.0  # seconds between lines, where there is no terminal


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Yield a function to call with the splits done and their total."""
    interactive = sys.stderr.isatty() or "ipykernel" in sys.modules
    due = time.monotonic() + (PATIENCE if interactive else LOG_INTERVAL)
    bar = None

    def advance(done: int, total: int) -> None:
        nonlocal bar, due
        if time.monotonic() < due:
            return
        if not interactive:
            print(f"Fitted {done:,} of {total:,} splits", file=sys.stderr)
            due = time.monotonic() + LOG_INTERVAL
            return
        if bar is None:
            from rich.console import Console
            from rich.progress import Progress

            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            bar.add_task("Fitting", total=total)
        bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as stack:
        yield advance
