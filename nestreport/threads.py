"""Holding numerical libraries to one thread, so that no result depends on how many there are."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

_limit_lock = threading.Lock()


_limits = ExitStack()


_limit_holders = 0


@lru_cache(maxsize=1)
def _thread_pools(_n_modules: int) -> ThreadpoolController:
    """Finding the pools takes milliseconds, so look again only after an import."""
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS limits belong to the process, so the last thread to leave is the one to lift them."""
    global _limit_holders
    import scipy.linalg  # noqa: F401  # it has a BLAS of its own, which must load to be limited

    with _limit_lock:
        _limit_holders += 1
        _limits.enter_context(_thread_pools(len(sys.modules)).limit(limits=1))
    try:
        yield
    finally:
        with _limit_lock:
            _limit_holders -= 1
            if not _limit_holders:
                _limits.close()
