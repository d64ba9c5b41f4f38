"""What splits really keep apart, found from their rows and not from their scheme's word."""

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.splits.layout import Coded
from nestreport.splits.rows import Partition, RowSet, Split


class Ranges:
    """The least and greatest of some values in any set of rows, reading each partition once."""

    def __init__(self, values: Floats | Rows) -> None:
        self._values = np.asarray(values, dtype=np.float64)
        self._by_block: dict[Partition, tuple[list[float], list[float]]] = {}

    def __call__(self, rows: RowSet) -> tuple[float, float]:
        partition = rows.partition
        if partition not in self._by_block:
            blocks = partition.block_of_row.astype(np.intp)
            least = np.full(len(partition.sizes) + 1, np.inf)  # the last is for block -1
            greatest = -least
            with np.errstate(invalid="ignore"):
                np.minimum.at(least, blocks, self._values)
                np.maximum.at(greatest, blocks, self._values)
            self._by_block[partition] = least.tolist(), greatest.tolist()
        low, high = self._by_block[partition]
        return min(map(low.__getitem__, rows.blocks)), max(map(high.__getitem__, rows.blocks))


def periods_ahead(split: Split, periods: Ranges) -> float:
    """From the last training period to the first test one; positive if the test is later."""
    return periods(split.test)[0] - periods(split.train)[1]


def periods_apart(split: Split, periods: Coded) -> int:
    """From the span of the test periods to the nearest training period on either side."""
    test, training = periods.codes[split.test.mask()], periods.codes[split.train.mask()]
    return int(np.maximum(test.min() - training, training - test.max()).min())


def shared_group(split: Split, groups: Coded) -> str | None:
    """A group with rows on both sides of the split, if there is one."""
    tested = np.zeros(len(groups.labels) + 1, dtype=bool)
    tested[groups.codes[split.test.rows()]] = True
    shared = tested.take(groups.codes) & split.train.mask()
    return groups.labels[groups.codes[shared.argmax()]] if shared.any() else None


def overlaps(first: RowSet, second: RowSet) -> bool:
    if first.partition == second.partition:
        return not set(second.blocks).isdisjoint(first.blocks)
    return bool((first.mask() & second.mask()).any())


def escapes(splits: list[Split], parent: RowSet) -> bool:
    """Whether any of the splits uses a row outside `parent`."""
    blocks: dict[Partition, set[int]] = {}
    for split in splits:
        for side in (split.train, split.test):
            ends_suffice = side.partition == parent.partition and parent.is_span
            named = side.blocks[:1] + side.blocks[-1:] if ends_suffice else side.blocks
            blocks.setdefault(side.partition, set()).update(named)
    return any(
        not used.issubset(parent.blocks)
        if partition == parent.partition
        else (RowSet(partition, tuple(sorted(used))).mask() & ~parent.mask()).any()
        for partition, used in blocks.items()
    )
