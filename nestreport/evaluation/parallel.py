"""Running tasks here, in worker processes, or on a Dask cluster, with the same results."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from functools import cache
from pickle import PicklingError
from typing import Any

from nestreport.errors import NestreportError, StudyError
from nestreport.evaluation.tasks import Job, Task, TaskResult, perform
from nestreport.models.model import Fitter
from nestreport.threads import one_blas_thread

Finished = Iterator[tuple[int, TaskResult]]  # tasks' positions and results, as they finish

_resident = threading.local()  # a worker's latest job, with its caches


def _perform_in_worker(job: Job, task: Task, position: int) -> tuple[int, TaskResult]:
    if getattr(_resident, "token", None) != job.token:
        # Keeping joblib's mapped arrays would keep their files, and the parent waiting on them.
        job = replace(job, sample=deepcopy(job.sample))
        _resident.token, _resident.job = job.token, job
        _resident.fitter = Fitter(job.sample, job.study)
    with one_blas_thread():
        return position, perform(_resident.job, task, _resident.fitter)


@cache
def _lifeline() -> tuple[Any, Any]:
    """A pipe that nobody writes to. It closes when this process ends, however it ends."""
    from multiprocessing import Pipe

    return Pipe(duplex=False)


def _start_worker(lifeline: Any, initializer: Callable[..., object] | None, initargs: Any) -> None:
    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()
    # Ctrl-C reaches the workers too. Their parent stops them, so they need print nothing.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if initializer:
        initializer(*initargs)


def _cancel(results: Generator[object]) -> None:
    """An error makes joblib drop the remaining tasks quietly; closing it would print advice."""
    with suppress(InterruptedError):
        results.throw(InterruptedError())


class Workers:
    """A context in which tasks are performed wherever `jobs` and joblib's configuration say."""

    def __init__(self, job: Job, fitter: Fitter, jobs: int | None, resumes: bool) -> None:
        if jobs is not None and (not isinstance(jobs, int) or not (jobs >= 1 or jobs == -1)):
            raise StudyError(
                f"`jobs` should be a number of processes, or -1 for all cores, not {jobs!r}."
            )
        self._job, self._fitter, self._jobs = job, fitter, jobs
        self._again = "run it again" + ": it resumes from the splits already fitted" * resumes
        self._stack = ExitStack()
        self._parallel: Any = None
        self._dask: Any = None
        self._scattered: Any = None

    def __enter__(self) -> "Workers":
        # Unless joblib has been imported, nobody can have configured it.
        if self._jobs == 1 or (self._jobs is None and "joblib" not in sys.modules):
            return self
        import joblib

        backend, configured = joblib.parallel.get_active_backend()
        jobs = self._jobs or configured or backend.default_n_jobs
        if jobs == 1:
            return self
        if hasattr(backend, "client"):
            self._dask = backend
            return self
        options: dict[str, Any] = {"return_as": "generator_unordered", "max_nbytes": "64K"}
        # The "multiprocessing" backend holds results back, and waits for ever on a dead worker.
        if (
            isinstance(backend, joblib.parallel.LokyBackend)
            or not backend.supports_return_generator
        ):
            theirs = backend.backend_kwargs
            options |= {
                "backend": backend if backend.supports_return_generator else "loky",
                "initializer": _start_worker,
                "initargs": (_lifeline()[0], theirs.get("initializer"), theirs.get("initargs", ())),
            }
        self._parallel = self._stack.enter_context(joblib.Parallel(jobs, **options))
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def perform(self, tasks: Sequence[Task]) -> Finished:
        if tasks and self._dask:
            return self._on_cluster(tasks)
        if tasks and self._parallel:
            return self._in_processes(tasks)
        return ((at, perform(self._job, task, self._fitter)) for at, task in enumerate(tasks))

    def _in_processes(self, tasks: Sequence[Task]) -> Finished:
        calls: Iterator[Any] = (
            (_perform_in_worker, (self._job, task, at), {}) for at, task in enumerate(tasks)
        )
        from joblib.externals.loky.process_executor import TerminatedWorkerError

        try:
            finished = self._parallel(calls)
            self._stack.callback(_cancel, finished)
            for one in finished:  # noqa: UP028  # `yield from` would close it, not cancel it
                yield one
        except TerminatedWorkerError as error:
            raise NestreportError(
                "A worker process died, as when memory runs out or a library crashes. "
                f"With fewer `jobs` or more memory, {self._again}."
            ) from error
        except (BrokenExecutor, PicklingError) as error:
            raise NestreportError(
                "The study cannot be sent to worker processes, as when your own function or "
                "estimator holds a lock or an open file. Run it with `jobs=1`."
            ) from error

    def _on_cluster(self, tasks: Sequence[Task]) -> Finished:
        """Through the backend's client, since joblib never learns of a task that Dask fails."""
        from distributed import as_completed

        client, options = self._dask.client, self._dask.submit_kwargs
        try:
            if self._scattered is None:
                self._dask.effective_n_jobs(-1)  # asks for a first worker, and waits for it
                # Every worker gets the data once, so losing one loses nothing.
                allowed = None if options.get("allow_other_workers") else options.get("workers")
                [self._scattered] = client.scatter([self._job], allowed, broadcast=True, hash=False)
            futures = client.map(
                _perform_in_worker,
                [self._scattered] * len(tasks),
                tasks,
                range(len(tasks)),
                **{"pure": False, **options},
            )
            self._stack.callback(lambda: [future.release() for future in futures])
            with self._dask.retrieval_context():
                for future in as_completed(futures, loop=client.loop):  # type: ignore[no-untyped-call]
                    yield future.result()
        except NestreportError:
            raise
        except Exception as error:
            raise NestreportError(
                f"The Dask cluster could not finish a task: {_cause(error)}. Check the cluster's "
                f"logs, memory and packages, then {self._again}."
            ) from error


def _cause(error: Exception) -> str:
    from distributed import KilledWorker

    if isinstance(error, KilledWorker):
        return "each worker that tried it died"
    if isinstance(error, CancelledError):
        return "it was cancelled, as when the scheduler or every worker with the data is lost"
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}".rstrip(".: ")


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
