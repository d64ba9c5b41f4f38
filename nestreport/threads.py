"""Holding numerical libraries to one thread, so that no result depends on how many there are.

Some limits belong to a thread (OpenMP's) and some to the process (OpenBLAS's). Each caller sets and
restores what it can. Around all callers, short-lived threads set and restore the process's limits,
so that the first caller to leave lifts nobody else's, and the last inherits nobody else's.
"""

import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_holders = 0
_process_limits: dict[ThreadpoolController, Any] = {}


@lru_cache(maxsize=1)
def _thread_pools(_n_modules: int) -> ThreadpoolController:
    """Finding the pools takes milliseconds, so look again only after an import."""
    return ThreadpoolController()


def _in_another_thread(action: Callable[[], None]) -> None:
    thread = threading.Thread(target=action)
    thread.start()
    thread.join()


def _lift() -> None:
    while _process_limits:
        _process_limits.popitem()[1].restore_original_limits()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    global _holders
    import scipy.linalg  # noqa: F401  # it has a BLAS of its own, which must load to be limited

    pools = _thread_pools(len(sys.modules))
    try:
        with _lock:
            _holders += 1
            if pools not in _process_limits:
                _in_another_thread(lambda: _process_limits.update({pools: pools.limit(limits=1)}))
        with pools.limit(limits=1):
            if any((pool.num_threads or 1) > 1 for pool in pools.lib_controllers):
                warnings.warn(
                    "BLAS cannot be held to one thread here, so the last digits may differ from "
                    "another run's. If another thread is inside `threadpool_limits`, give it a "
                    "limit of 1; or set OMP_NUM_THREADS=1 before Python starts.",
                    RuntimeWarning,
                    stacklevel=1,
                )
            yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _in_another_thread(_lift)
