"""Sets of rows, held as unions of blocks.

A scheme deals rows into blocks (folds, groups or periods) once, and each of its splits names
blocks. Splits are then cheap to store, check and compare, and a solver can share work between
training sets that have blocks in common.
"""

from dataclasses import dataclass, field
from functools import cached_property
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Rows


class Partition:
    """The block of each row of the table; -1 for a row in none. `name` is unique in a study."""

    def __init__(self, name: str, n_rows: int, rows: Rows, blocks: Rows) -> None:
        self.name = name
        self.checksum = crc32(name.encode())  # unlike `hash`, the same in every process
        self.sizes = np.bincount(blocks)
        narrowest = np.min_scalar_type(-len(self.sizes) - 1)
        self.block_of_row: NDArray[np.signedinteger] = np.full(n_rows, -1, dtype=narrowest)
        self.block_of_row[rows] = blocks
        self._spans: dict[tuple[int, int], RowSet] = {}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_spans": {}}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Partition) and other.name == self.name

    def __hash__(self) -> int:
        return self.checksum

    def rows_of(self, block: int) -> Rows:
        return np.nonzero(self.block_of_row == block)[0]

    def whole(self) -> "RowSet":
        return self.span(0, len(self.sizes) - 1)

    def span(self, first: int, last: int) -> "RowSet":
        """All blocks from one to another. Nested rolling origins ask for each many times."""
        if (first, last) not in self._spans:
            blocks = self.sizes[first : last + 1].nonzero()[0] + first
            self._spans[first, last] = RowSet(self, tuple(blocks.tolist()))
        return self._spans[first, last]


@dataclass(frozen=True)
class RowSet:
    """Some blocks of a partition, in ascending order, none of them empty."""

    partition: Partition
    blocks: tuple[int, ...]

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.blocks, self.partition.checksum))

    @cached_property
    def is_span(self) -> bool:
        """Whether it skips no block between its first and its last."""
        return not self.blocks or self == self.partition.span(self.blocks[0], self.blocks[-1])

    @cached_property
    def size(self) -> int:
        return int(self.partition.sizes[list(self.blocks)].sum())

    def mask(self) -> NDArray[np.bool_]:
        block_of_row = self.partition.block_of_row
        if self.blocks and self.blocks[-1] - self.blocks[0] == len(self.blocks) - 1:
            return (block_of_row >= self.blocks[0]) & (block_of_row <= self.blocks[-1])
        member = np.zeros(len(self.partition.sizes) + 1, dtype=bool)  # the last serves block -1
        member[list(self.blocks)] = True
        return member.take(block_of_row)

    def rows(self) -> Rows:
        """Ascending positions. Not kept: a study's row sets together can outgrow the data."""
        return self.mask().nonzero()[0]


@dataclass(frozen=True)
class Split:
    """Training and test rows. Splits that have the same rows are equal, and are fitted once."""

    train: RowSet
    test: RowSet
    origin: int | None = None  # the last period observed when predicting, if the test lies later
    known_until: tuple[float, float] | None = None  # follow-up in training, and in the test rows
    repeat: int = field(default=0, compare=False)
    fold: int = field(default=0, compare=False)
