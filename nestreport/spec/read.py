"""The `[read]` table: options that settle how a data file is read."""

from nestreport.spec.base import Spec


class ReadOptions(Spec):
    encoding: str | None = None
