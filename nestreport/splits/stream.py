"""Random numbers that depend on the seed and a position alone, whatever NumPy's version."""

import hashlib
from dataclasses import dataclass

import numpy as np

from nestreport.data.table import Floats, Rows


@dataclass(frozen=True)
class Stream:
    """A named stream, such as "0/inner/3": SplitMix64, started from the name's SHA-256."""

    name: str

    def child(self, step: object) -> "Stream":
        return Stream(f"{self.name}/{step}")

    def _start(self) -> int:
        return int.from_bytes(hashlib.sha256(self.name.encode()).digest()[:8])

    def seed(self) -> int:
        """A seed for another library's generator."""
        return self._start() >> 33

    def uniform(self, count: int) -> Floats:
        state = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        state += np.uint64(self._start())
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            state = (state ^ (state >> np.uint64(shift))) * np.uint64(factor)
        state ^= state >> np.uint64(31)
        return (state >> np.uint64(11)).astype(np.float64) * 2.0**-53

    def permutation(self, count: int) -> Rows:
        return np.argsort(self.uniform(count), kind="stable")
