"""Schemes that hold out each of several folds in turn."""

from nestreport.data.table import Rows
from nestreport.errors import StudyError
from nestreport.spec.schemes import (
    GroupKFoldSpec,
    KFoldSpec,
    LeaveOneGroupOutSpec,
    PredefinedSpec,
    RandomFoldsSpec,
)
from nestreport.splits.dealing import deal_groups, deal_rows
from nestreport.splits.layout import Coded
from nestreport.splits.rows import Split
from nestreport.splits.scheme import (
    Request,
    Scheme,
    Structure,
    each_block_held_out,
    refuse_too_many,
)
from nestreport.splits.stream import Stream

MOST_INNER_GROUPS_IN_TURN = 12


class RandomFolds(RandomFoldsSpec, Scheme):
    @property
    def is_random(self) -> bool:
        return True

    def default_inner(self, request: Request) -> Scheme:
        return self.model_copy(update={"repeats": 1})

    def make(self, request: Request) -> list[Split]:
        refuse_too_many(self.folds * self.repeats)
        rows = request.rows.rows()
        strata = request.layout.strata_of(rows) if self.stratify else None
        splits = []
        for repeat in range(self.repeats):
            folds = self._deal(request, rows, strata, request.stream.child(repeat))
            splits += each_block_held_out(request.partition(rows, folds, repeat), repeat)
        return splits

    def _deal(self, request: Request, rows: Rows, strata: Rows | None, stream: Stream) -> Rows:
        raise NotImplementedError


class KFold(KFoldSpec, RandomFolds):
    """Rows dealt at random into folds.

    Args:
        folds: How many; by default 5.
        repeats: How often to deal them; by default once.
        stratify: Whether to balance the response over the folds; by default, only classes.

    Examples:
        >>> nr.KFold(folds=5, repeats=2).get_n_splits()
        10
    """

    def _deal(self, request: Request, rows: Rows, strata: Rows | None, stream: Stream) -> Rows:
        return deal_rows(len(rows), self.folds, strata, stream)


class GroupKFold(GroupKFoldSpec, RandomFolds):
    """Whole groups dealt at random into folds with similar numbers of rows.

    Args:
        folds: How many; by default 5.
        repeats: How often to deal them; by default once.
        stratify: Whether to balance the response over the folds; by default, only classes.

    Examples:
        >>> splits = nr.GroupKFold(folds=2).split(range(6), groups=list("aabbcd"))
        >>> [len(test) for _, test in splits]
        [3, 3]
    """

    def promises(self) -> frozenset[Structure]:
        return frozenset({"groups"})

    def _deal(self, request: Request, rows: Rows, strata: Rows | None, stream: Stream) -> Rows:
        return deal_groups(request.layout.require_groups().codes[rows], self.folds, strata, stream)


class LeaveOneGroupOut(LeaveOneGroupOutSpec, Scheme):
    """Each group held out in turn, in sorted order. It has no settings.

    Examples:
        >>> splits = nr.LeaveOneGroupOut().split(range(3), groups=list("bab"))
        >>> [test.tolist() for _, test in splits]
        [[1], [0, 2]]
    """

    def promises(self) -> frozenset[Structure]:
        return frozenset({"groups"})

    def default_inner(self, request: Request) -> Scheme:
        in_turn = len(set(request.layout.require_groups().codes[request.rows.rows()].tolist())) - 1
        return GroupKFold() if in_turn > MOST_INNER_GROUPS_IN_TURN else self

    def make(self, request: Request) -> list[Split]:
        return _each_value_held_out(request, request.layout.require_groups(), "group")


class Predefined(PredefinedSpec, Scheme):
    """Each value of `column` held out in turn; as the inner scheme, each of the values left.

    Args:
        column: The column that labels each row's fold.

    Examples:
        >>> nr.Predefined("fold").get_n_splits(groups=[1, 2, 3, 1])
        3
    """

    def make(self, request: Request) -> list[Split]:
        if self.column not in request.layout.fold_columns:
            raise StudyError("needs each row's fold label, given as `groups`.")
        column = request.layout.fold_columns[self.column]
        return _each_value_held_out(request, column, f"value of `{self.column}`")


def _each_value_held_out(request: Request, column: Coded, noun: str) -> list[Split]:
    rows = request.rows.rows()
    splits = each_block_held_out(request.partition(rows, column.codes[rows]))
    if len(splits) < 2:
        raise StudyError(
            f"finds only one {noun}, which leaves nothing to train on. It needs at least two, "
            "and so a nested study needs three. Use another scheme."
        )
    return splits
