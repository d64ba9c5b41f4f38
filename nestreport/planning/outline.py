"""A plan, as a user sees it before anything is fitted."""

from collections.abc import Sequence
from functools import cached_property

import pandas as pd

from nestreport.data.table import Rows
from nestreport.errors import counted, listing
from nestreport.planning.extent import extent, held_out_label
from nestreport.planning.plan import Plan
from nestreport.planning.wording import protocol, untuned_design
from nestreport.record.display import MOST_LINES, facts_html, facts_text, table_text
from nestreport.record.results import Fits
from nestreport.splits.rows import Split


class Outline:
    """The checked folds and the number of fits, from `Study.plan`.

    >>> import nestreport as nr, pandas as pd
    >>> data = pd.DataFrame({"x": range(100), "y": [k % 7 for k in range(100)]})
    >>> study = nr.Study("y ~ x", models={"ridge": nr.Ridge()}, inner=nr.KFold(4))
    >>> study.plan(data).folds[["n_train", "n_test", "inner_splits"]].iloc[0].tolist()
    [80, 20, 4]
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    @property
    def fits(self) -> Fits:
        """The numbers of `inner`, `outer`, `final_inner`, `final`, `other` and `interval` fits."""
        return self._plan.fits

    @cached_property
    def folds(self) -> pd.DataFrame:
        """One line for each outer fold: its rows, events, groups and periods."""
        table = self._describe(self._plan.splits)
        if self._plan.searches:
            table["inner_splits"] = [len(search) for search in self._plan.searches[:-1]]
        return table

    def inner_folds(self, outer: int) -> pd.DataFrame:
        """The same for the inner folds of line `outer` of `folds`; −1 is the final selection."""
        return self._describe(self._splits(outer))

    def splits(self, outer: int | None = None) -> list[tuple[Rows, Rows]]:
        """Training and test row positions: of the outer folds, or of one's inner folds."""
        return [(split.train.rows(), split.test.rows()) for split in self._splits(outer)]

    def _splits(self, outer: int | None) -> list[Split]:
        if outer is None:
            return self._plan.splits
        return self._plan.searches[outer] if self._plan.searches else []

    def _describe(self, splits: Sequence[Split]) -> pd.DataFrame:
        lines = []
        for split in splits:
            line = {
                "repeat": split.repeat,
                "fold": split.fold,
                "held_out": held_out_label(self._plan, split),
            }
            for side, rows in (("train", split.train), ("test", split.test)):
                found = extent(self._plan.problem, rows.rows(), split)
                line[f"n_{side}"] = found.rows
                line |= {
                    f"{side}_{key}": getattr(found, key)
                    for key in ("events", "groups", "first", "last")
                }
            lines.append(line)
        return pd.DataFrame(lines).dropna(axis="columns", how="all")

    def _facts(self) -> dict[str, str]:
        plan, problem, fits = self._plan, self._plan.problem, self.fits
        words = protocol(plan)
        excluded = listing(
            f"{count:,} ({reason})" for reason, count in problem.flow.excluded.items()
        )
        sizes = listing(f"{model.name} {len(model.candidates):,}" for model in problem.models)
        untuned = f"none: this is {untuned_design(plan)}"
        return {
            "Response": f"{problem.response.text} ({plan.study.family})",
            "Rows": f"{len(problem.rows):,} of {problem.sample.table.n_rows:,}"
            + f"; excluded {excluded}" * bool(excluded),
            "Estimates": f"{problem.loss.label} on {words.generalises_to}",
            "Outer": str(words.outer.phrase),
            "Inner": str(words.inner.phrase) if words.inner else untuned,
            "Candidates": f"{len(problem.candidates):,} ({sizes})",
            "Fits": f"{fits.inner:,} inner and {counted(fits.outer, 'outer refit')}, then "
            f"{fits.final_inner + fits.final:,} for the final model and up to {fits.other:,} for "
            "benchmarks and each model's own estimate"
            + f"; up to {fits.interval:,} more for `confidence_method`"
            * bool(fits.interval),
        }

    def __repr__(self) -> str:
        return f"{facts_text(self._facts())}\n\n{table_text(self.folds)}"

    def _repr_html_(self) -> str:
        return facts_html(self._facts()) + self.folds.to_html(index=False, max_rows=MOST_LINES)
