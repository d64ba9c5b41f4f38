"""The user's own scikit-learn splitter."""

import copy
import warnings
from itertools import islice

import numpy as np

from nestreport.errors import MissingCodeError, StudyError
from nestreport.spec import limits
from nestreport.spec.schemes import CustomSchemeSpec
from nestreport.splits.rows import RowSet, Split
from nestreport.splits.scheme import Request, Scheme


class CustomScheme(CustomSchemeSpec, Scheme):
    """The splitter sees the rows in time order, if there is one, with their response and group."""

    @property
    def is_random(self) -> bool:
        unseeded = getattr(self.splitter, "random_state", 0) is None
        return unseeded and getattr(self.splitter, "shuffle", True)

    def make(self, request: Request) -> list[Split]:
        if self.splitter is None:
            raise MissingCodeError(
                f"is your own code, {self.name}. Run the study from Python with it."
            )
        layout, rows = request.layout, request.rows.rows()
        if layout.periods:
            rows = rows[np.argsort(layout.periods.codes[rows], kind="stable")]
        splitter = copy.deepcopy(self.splitter)
        if self.is_random:
            splitter.random_state = request.stream.seed()
        response = None if layout.observed is None else layout.observed[rows]
        groups = layout.groups.codes[rows] if layout.groups else None
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The groups parameter is ignored")
                made = splitter.split(rows[:, None], response, groups)
                pairs = [
                    (rows[train], rows[test]) for train, test in islice(made, limits.FOLDS + 1)
                ]
        except Exception as error:
            raise StudyError(f"is {self.name}, which failed: {error}") from error
        if not 0 < len(pairs) <= limits.FOLDS:
            raise StudyError(f"is {self.name}, which must yield from 1 to {limits.FOLDS:,} splits.")

        per_repeat = len(pairs) // getattr(splitter, "n_repeats", 1)
        splits = []
        for position, (train, test) in enumerate(pairs):
            both = np.concatenate([train, test])
            if len(np.unique(both)) < len(both) or not (len(train) and len(test)):
                raise StudyError(
                    f"is {self.name}, whose split {position} is empty on one side or uses a row "
                    "twice. Training and test rows must be distinct."
                )
            partition = request.partition(
                both, np.repeat([0, 1], [len(train), len(test)]), position
            )
            sides = RowSet(partition, (0,)), RowSet(partition, (1,))
            repeat, fold = divmod(position, per_repeat)
            splits.append(Split(*sides, layout.origin(train, test), repeat=repeat, fold=fold))
        return splits
