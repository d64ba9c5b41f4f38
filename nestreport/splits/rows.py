"""Sets of rows, held as unions of blocks.

A scheme deals rows into blocks (folds, groups or periods) once, and each of its splits names
blocks. Splits are then cheap to store, check and compare, and a solver can share work between
training sets that have blocks in common.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Rows


class Partition:
    """The block of each row of the table; -1 for a row in none. `name` is unique in a study."""

    def __init__(self, name: str, n_rows: int, rows: Rows, blocks: Rows) -> None:
        self.name = name
        self.sizes = np.bincount(blocks)
        narrowest = np.min_scalar_type(-len(self.sizes) - 1)
        self.block_of_row: NDArray[np.signedinteger] = np.full(n_rows, -1, dtype=narrowest)
        self.block_of_row[rows] = blocks

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Partition) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def rows_of(self, block: int) -> Rows:
        return np.nonzero(self.block_of_row == block)[0]

    def whole(self) -> "RowSet":
        return RowSet(self, tuple(self.sizes.nonzero()[0].tolist()))


@dataclass(frozen=True)
class RowSet:
    """Some blocks of a partition, in ascending order, none of them empty."""

    partition: Partition
    blocks: tuple[int, ...]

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
    repeat: int = field(default=0, compare=False)
    fold: int = field(default=0, compare=False)
