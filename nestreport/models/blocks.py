"""Shares the moments of blocks of rows between the training sets that hold them.

How a total is added up depends only on the training set, never on what is in the cache, so serial
and parallel runs agree bit for bit.
"""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from functools import reduce

from nestreport.models.base import Features, Training
from nestreport.models.solvers.moments import Moments

CACHED_CELLS = 2**25  # a quarter of a gigabyte
SMALLEST_BLOCK = 32  # rows, on average; smaller blocks cost more to merge than to measure afresh
CHUNK_CELLS = 100_000  # about what stays in the processor's cache
STRIDE = 8  # blocks between running totals


class _Recent:
    """Moments by key; the least recently used go first."""

    def __init__(self) -> None:
        self._held: OrderedDict[Hashable, Moments] = OrderedDict()
        self._cells = 0

    def __contains__(self, key: Hashable) -> bool:
        return key in self._held

    def fetch(self, key: Hashable, compute: Callable[[], Moments]) -> Moments:
        if (moments := self._held.get(key)) is not None:
            self._held.move_to_end(key)
            return moments
        moments = self._held[key] = compute()
        self._cells += self._size(moments)
        while self._cells > CACHED_CELLS:
            self._cells -= self._size(self._held.popitem(last=False)[1])
        return moments

    @staticmethod
    def _size(moments: Moments) -> int:
        return moments.scatter.size + 1000  # the key and the objects take room too


def is_shared(rows: Training) -> bool:
    """Whether these rows' moments come from blocks that other sets can use too."""
    blocks = len(rows.row_set.blocks)
    return (
        rows.encoding.key is not None
        and len(rows.rows) >= SMALLEST_BLOCK * blocks
        and blocks * rows.encoding.width**2 <= CACHED_CELLS
    )


def moments_of(training: Training) -> Moments:
    """Return the moments of the columns and of the response less its offset."""
    if not is_shared(training):
        return _measure(training)
    key, row_set = training.encoding.key, training.row_set
    partition, blocks = row_set.partition, row_set.blocks
    recent: _Recent = training.cache.setdefault(_Recent, _Recent())

    def block(number: int) -> Moments:
        def compute() -> Moments:
            rows = partition.rows_of(number)
            return _measure(Features(training.sample, training.encoding, rows, None))

        return recent.fetch((key, partition.name, number), compute)

    # Rolling origins start with the same blocks, so each resumes from an earlier running total.
    def total(start: int, before: list[Moments]) -> Moments:
        def compute() -> Moments:
            return Moments.merged(before + [block(b) for b in blocks[start : start + STRIDE]])

        return recent.fetch(name(start), compute) if start + STRIDE <= len(blocks) else compute()

    def name(start: int) -> Hashable:
        return key, partition.name, blocks[: start + STRIDE]

    starts = range(0, len(blocks), STRIDE)
    resume = next((start for start in reversed(starts) if name(start) in recent), 0)
    running: list[Moments] = []
    for start in range(resume, len(blocks), STRIDE):
        running = [total(start, running)]
    return running[0]


def chunks(features: Features) -> Iterator[Features]:
    """Split many rows into runs, so that their columns are never all held at once."""
    size = max(CHUNK_CELLS // (features.encoding.width + 1), 1024)
    if len(features.rows) <= 4 * size:
        yield features
        return
    for start in range(0, len(features.rows), size):
        rows = features.rows[start : start + size]
        yield Features(features.sample, features.encoding, rows, features.origin)


def _measure(features: Features) -> Moments:
    return reduce(lambda *pair: Moments.merged(pair), map(_measure_chunk, chunks(features)))


def _measure_chunk(features: Features) -> Moments:
    sample, rows = features.sample, features.rows
    y = sample.outcomes.observed[rows]
    if features.offset is not None:
        y -= features.offset
    return Moments.of(features.x, y, sample.outcomes.weight[rows])
