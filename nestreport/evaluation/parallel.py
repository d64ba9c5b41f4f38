"""Running tasks here, in worker processes, or on a Dask cluster, with the same results."""

import signal
import sys
import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

from nestreport.errors import NestreportError, StudyError
from nestreport.evaluation.tasks import Job, Task, TaskResult, perform
from nestreport.models.model import Fitter
from nestreport.threads import one_blas_thread

_resident = threading.local()  # a worker's latest job, with its caches


def _perform_in_worker(job: Job, task: Task, position: int) -> tuple[int, TaskResult]:
    if getattr(_resident, "token", None) != job.token:
        # Keeping joblib's mapped arrays would keep their files, and the parent waiting on them.
        job = replace(job, sample=deepcopy(job.sample))
        _resident.token, _resident.job = job.token, job
        _resident.fitter = Fitter(job.sample, job.study)
    with one_blas_thread():
        return position, perform(_resident.job, task, _resident.fitter)


def _cancel(results: Generator[object]) -> None:
    """An error makes joblib drop the remaining tasks quietly; closing it would print advice."""
    with suppress(InterruptedError):
        results.throw(InterruptedError())


class Workers:
    """A context in which `perform` yields tasks' positions and results as they finish."""

    def __init__(self, job: Job, fitter: Fitter, jobs: int | None) -> None:
        if jobs is not None and (not isinstance(jobs, int) or not (jobs >= 1 or jobs == -1)):
            raise StudyError(
                f"`jobs` should be a number of processes, or -1 for all cores, not {jobs!r}."
            )
        self._job, self._fitter, self._jobs = job, fitter, jobs
        self._parallel: Any = None
        self._stack = ExitStack()

    def __enter__(self) -> "Workers":
        # Unless joblib has been imported, nobody can have configured it.
        if self._jobs == 1 or (self._jobs is None and "joblib" not in sys.modules):
            return self
        import joblib

        backend, configured = joblib.parallel.get_active_backend()
        jobs = self._jobs or configured or backend.default_n_jobs
        if jobs == 1:
            return self
        if client := getattr(backend, "client", None):
            # Every worker gets the data once, so losing one loses nothing.
            self._stack.enter_context(
                joblib.parallel_config("dask", client=client, scatter=[self._job])
            )
        # Ctrl-C reaches the workers too. This process stops them, so they need print nothing.
        deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
        options = deaf if isinstance(backend, joblib.parallel.LokyBackend) else {}
        self._parallel = self._stack.enter_context(
            joblib.Parallel(jobs, return_as="generator_unordered", max_nbytes="64K", **options)
        )
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def perform(self, tasks: Sequence[Task]) -> Iterator[tuple[int, TaskResult]]:
        if self._parallel is None:
            return (
                (position, perform(self._job, task, self._fitter))
                for position, task in enumerate(tasks)
            )
        calls: Iterator[Any] = (
            (_perform_in_worker, (self._job, task, position), {})
            for position, task in enumerate(tasks)
        )
        finished: Generator[tuple[int, TaskResult]] = self._parallel(calls)
        self._stack.callback(_cancel, finished)
        return finished


@contextmanager
def cluster(address: str) -> Iterator[None]:
    """Send the tasks of runs in this context to a dask.distributed scheduler."""
    try:
        from distributed import Client
    except ImportError:
        raise NestreportError(
            'A cluster needs Dask. Install it: pip install "dask[distributed]"'
        ) from None
    import joblib

    try:
        client = Client(address, timeout=10)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise NestreportError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from None
    with client, joblib.parallel_config("dask", client=client):
        yield
