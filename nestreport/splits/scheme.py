"""What every split scheme provides."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from nestreport.data.table import Rows
from nestreport.errors import StudyError
from nestreport.spec import limits
from nestreport.spec.base import Spec
from nestreport.spec.study import StudySpec
from nestreport.splits.layout import Coded, Layout
from nestreport.splits.rows import Partition, RowSet, Split
from nestreport.splits.stream import Stream
from nestreport.words import Message, say

# Whole groups are held out; test periods follow training ones; or a gap in time separates them.
Structure = Literal["groups", "later", "gap"]


@dataclass(frozen=True)
class Request:
    """Rows to be split, and the place of that split in the study."""

    layout: Layout
    rows: RowSet
    name: str
    stream: Stream

    def partition(self, rows: Rows, blocks: Rows, repeat: int = 0) -> Partition:
        name = f"{self.name} repeat {repeat}" if repeat else self.name
        return Partition(name, self.layout.n_rows, rows, blocks)


class Scheme(Spec):
    """A rule for splitting rows. It serves in either loop, and as scikit-learn's `cv=`.

    The macros named for it in `templates/text/splits.j2` describe it, given its settings.
    """

    @property
    def is_random(self) -> bool:
        return False

    def with_defaults(self, layout: Layout) -> Self:
        """Fill in the settings that follow from the study, whichever rows are split."""
        if getattr(self, "stratify", False) is None:
            return self.model_copy(update={"stratify": layout.has_classes})
        return self

    def as_outer(self, request: Request) -> Self:
        """Fill in the settings that follow from the rows being split."""
        return self

    def default_inner(self, request: Request) -> "Scheme":
        return self

    def promises(self) -> frozenset[Structure] | None:
        """What every split must keep; None if only the splits themselves can tell."""
        return None

    def make(self, request: Request) -> list[Split]:
        """Split the rows. A `StudyError` here continues the sentence "The outer scheme …"."""
        raise NotImplementedError

    def _messages(self, study: StudySpec, **more: int) -> tuple[Message, Message]:
        facts = self.model_dump() | {"group": study.group, "time": study.time}
        code = f"splits.{facts.pop('scheme')}"
        return say(code, **facts, **more), say(f"{code}_details", **facts, random=self.is_random)

    def describe(self, study: StudySpec) -> tuple[str, str]:
        """Say what the scheme does in a study, as its report would.

        Args:
            study: Which names the columns of groups and periods.

        Returns:
            A phrase that states every setting, and sentences on how rows are dealt.

        Examples:
            >>> nr.GroupKFold(folds=3).describe(nr.Study("y ~ x", group="site"))[0]
            '3-fold cross-validation grouped by site'
        """
        phrase, details = self._messages(study)
        return str(phrase), str(details)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Rows, Rows]]:  # noqa: N803
        """Yield training and test positions, as a scikit-learn splitter does, with seed 0.

        `groups` holds each row's group; its period, for a scheme that splits time; or its fold
        label, for `Predefined`. Without it, rows are taken as consecutive periods.

        >>> import nestreport as nr
        >>> [test.tolist() for _, test in nr.RollingOrigin(origins=2).split(range(6))]
        [[4], [5]]
        """
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        layout = self._layout_of_arrays(n_rows, y, groups)
        everything = Partition("all", n_rows, np.arange(n_rows), np.zeros(n_rows, dtype=np.intp))
        request = Request(layout, everything.whole(), "outer", Stream("0").child("outer"))
        try:
            splits = self.with_defaults(layout).make(request)
        except StudyError as error:
            raise StudyError(f"{self!r} {error}") from None
        return ((split.train.rows(), split.test.rows()) for split in splits)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:  # noqa: N803
        """The number of splits that `split` yields."""
        if X is None and groups is None and hasattr(self, "folds"):
            return int(self.folds * getattr(self, "repeats", 1))
        return sum(1 for _ in self.split(groups if X is None else X, y, groups))

    def _layout_of_arrays(self, n_rows: int, y: Any, groups: Any) -> Layout:
        from sklearn.utils.multiclass import type_of_target

        def coded(values: Any) -> Coded:
            labels, codes = np.unique(np.asarray(values), return_inverse=True)
            return Coded(codes, [str(label) for label in labels])

        if getattr(self, "group_folds", None):
            raise StudyError("`group_folds` needs groups and periods, so it works only in a Study.")
        # Whole numbers may be counts, so only two classes or text are stratified unasked.
        classes = y is not None and (
            type_of_target(y) == "binary" or np.asarray(y).dtype.kind in "OU"
        )
        strata = None if y is None else coded(y).codes if classes else quantile_bins(np.asarray(y))
        given = None if groups is None else coded(groups)
        fold_columns = {getattr(self, "column", ""): given} if given else {}
        in_time = {"later", "gap"} & (self.promises() or set())
        periods = (given or coded(range(n_rows))) if in_time else None
        return Layout(n_rows, given, periods, strata, classes, fold_columns)


def quantile_bins(values: Any) -> Rows:
    """Strata for a numeric response: its values if there are few, else its quintiles."""
    distinct = np.unique(values)
    edges = distinct[1:] if len(distinct) <= 10 else np.nanquantile(values, [0.2, 0.4, 0.6, 0.8])
    return np.asarray(np.searchsorted(edges, values, side="right"))


def refuse_too_many(n_splits: int, limit: int = limits.FOLDS) -> None:
    if n_splits > limit:
        raise StudyError(
            f"would make {n_splits:,} splits, past the limit of {limit:,}. "
            "Use fewer folds, repeats or origins."
        )


def each_block_held_out(partition: Partition, repeat: int = 0) -> list[Split]:
    blocks = partition.whole().blocks
    refuse_too_many(len(blocks))
    return [
        Split(
            train=RowSet(partition, blocks[:fold] + blocks[fold + 1 :]),
            test=RowSet(partition, (block,)),
            repeat=repeat,
            fold=fold,
        )
        for fold, block in enumerate(blocks)
    ]
