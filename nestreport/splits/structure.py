"""What splits really keep apart, found from their rows and not from their scheme's word."""

from functools import cache

import numpy as np

from nestreport.data.table import Rows
from nestreport.splits.layout import Layout
from nestreport.splits.rows import Partition, RowSet, Split


class Inspector:
    """Answers questions about splits, reading each partition's rows only once."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._block_spans = cache(self._find_block_spans)
        self.span = cache(self._span)

    def _find_block_spans(self, partition: Partition) -> tuple[list[int], list[int]]:
        periods, blocks = self.layout.require_periods().codes, partition.block_of_row
        first = np.full(len(partition.sizes) + 1, np.iinfo(np.intp).max)  # the last is block -1's
        last = np.full(len(partition.sizes) + 1, -1)
        np.minimum.at(first, blocks, periods)
        np.maximum.at(last, blocks, periods)
        return first.tolist(), last.tolist()

    def _span(self, rows: RowSet) -> tuple[int, int]:
        """The first and last period."""
        first, last = self._block_spans(rows.partition)
        return min(map(first.__getitem__, rows.blocks)), max(map(last.__getitem__, rows.blocks))

    def periods_ahead(self, split: Split) -> int:
        """From the last training period to the first test one; positive if the test is later."""
        return self.span(split.test)[0] - self.span(split.train)[1]

    def periods_apart(self, split: Split) -> int:
        """From the span of the test periods to the nearest training period on either side."""
        first, last = self.span(split.test)
        training = self.layout.require_periods().codes[split.train.mask()]
        return int(np.maximum(first - training, training - last).min())

    def shared_groups(self, split: Split) -> Rows:
        groups = self.layout.require_groups()
        tested = np.zeros(len(groups.labels) + 1, dtype=bool)
        tested[groups.codes[split.test.mask()]] = True
        shared = tested.take(groups.codes) & split.train.mask()
        return np.unique(groups.codes[shared])


def overlaps(first: RowSet, second: RowSet) -> bool:
    if first.partition == second.partition:
        return not set(second.blocks).isdisjoint(first.blocks)
    return bool((first.mask() & second.mask()).any())


def escapes(splits: list[Split], parent: RowSet) -> bool:
    """Whether any of the splits uses a row outside `parent`."""
    blocks: dict[Partition, set[int]] = {}
    for split in splits:
        for side in (split.train, split.test):
            blocks.setdefault(side.partition, set()).update(side.blocks)
    return any(
        not used.issubset(parent.blocks)
        if partition == parent.partition
        else (RowSet(partition, tuple(sorted(used))).mask() & ~parent.mask()).any()
        for partition, used in blocks.items()
    )
