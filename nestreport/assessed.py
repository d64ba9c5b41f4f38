"""What a user gets back from an assessment."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from nestreport.errors import listing
from nestreport.record.assessment import Assessment
from nestreport.record.display import facts_html, facts_text, table_text
from nestreport.record.results import Estimate, stated
from nestreport.record.schema import Record, Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Assessed:
    """The final model on other data, from `Result.assess`.

    All that its file holds reads as attributes.

    Attributes:
        metrics: Each measure's estimate, with `.value`, `.lower` and `.upper`.
        benchmarks: Each benchmark's loss, with every measure in its `.metrics`.
        parts: The figures for each value of `by`.
        rows: How many were scored.

    Examples:
        >>> data = pd.DataFrame({"x": range(80), "y": [2 * k + k % 3 for k in range(80)]})
        >>> assessment = nr.Study("y ~ x").run(data[::2]).assess(data[1::2])
        >>> assessment.metrics["mse"].value < assessment.benchmarks["no_predictors"].value
        True
    """

    def __init__(self, record: Assessment, of: Record) -> None:
        self.record, self._run = record, Run(of, {}, {}, [record])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "record":  # as while it is being unpickled
            raise AttributeError(name)
        return getattr(self.record, name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Assessed) and self.record == other.record

    @property
    def checks(self) -> pd.DataFrame:
        """Every check, passed ones too, with its evidence and remedy.

        Examples:
            >>> assessment.checks.set_index("code").loc["seen_rows", "status"]
            'passed'
        """
        return pd.DataFrame([dict(check) for check in self.record.checks])

    @property
    def comparisons(self) -> pd.DataFrame:
        """The final model against each benchmark on the same rows: in the loss, then the rest.

        Examples:
            >>> assessment.comparisons.loc[0, ["second", "verdict"]].tolist()
            ['no_predictors', 'better']
        """
        every = [*self.record.comparisons, *self.record.metric_comparisons]
        return pd.DataFrame([dict(one) for one in every])

    def tables(self) -> dict[str, pd.DataFrame]:
        """Its tables, whole and unrounded.

        Returns:
            A DataFrame for each, with the names and columns of a result's.

        Examples:
            >>> assessment.tables()["measures"]["measure"].tolist()
            ['mse', 'rmse', 'mae', 'r2']
        """
        from nestreport import report

        return report.assessment_tables(self._run)

    def figures(self) -> "dict[str, Figure]":
        """Its figures.

        Returns:
            A matplotlib figure for each name, to restyle or save.

        Examples:
            >>> assessment.figures()["calibration"].savefig("assessed.svg")
        """
        from nestreport import report

        return report.assessment_figures(self._run)

    def _facts(self) -> dict[str, str]:
        found = self.record
        used = f"{found.rows:,} {'scored' if found.metrics else 'predicted'}"
        facts = {"Rows": f"{used} of {found.rows_read:,} read from {found.source}"}
        facts |= {name: _stated(one) for name, one in found.metrics.items()}
        facts["Transformed back"] = "; ".join(
            f"{name} {stated(one)}" for name, one in found.original_scale.items()
        )
        if not found.metrics:
            response = self._run.record.outcome.text
            facts["Outcomes"] = f"`{response}` is absent or empty, so only stability is judged"
        facts["Benchmarks"] = "; ".join(
            f"{name} {one.measure} {stated(one)}" for name, one in found.benchmark_headlines.items()
        )
        shown = {"calibration": "Calibration", "acceptance": "Acceptance", "shift": "Stability"}
        made = [one for one in found.checks if one.status != "not_applicable"]
        facts |= {shown[one.code]: str(one.evidence) for one in made if one.code in shown}
        doubted = {"benchmarks": "Not scored", "certain_misses": "Ruled out"}
        warned = [one for one in made if one.status == "warning"]
        facts |= {doubted[one.code]: str(one.evidence) for one in warned if one.code in doubted}
        facts["Warnings"] = listing((one.code for one in warned), 30)
        return {name: text for name, text in facts.items() if text}

    def _parts(self) -> list[pd.DataFrame]:
        lines = [
            {"rows": part.rows}
            | {name: one.value for name, one in part.metrics.items()}
            | {"stability": part.prediction_shift}
            for part in self.record.parts
        ]
        if not lines:
            return []
        table = pd.DataFrame(lines).dropna(axis="columns", how="all")
        table.insert(0, self.by, [part.label for part in self.parts], allow_duplicates=True)
        return [table]

    def __repr__(self) -> str:
        return "\n\n".join([facts_text(self._facts()), *map(table_text, self._parts())])

    def _repr_html_(self) -> str:
        return facts_html(self._facts()) + "".join(t.to_html(index=False) for t in self._parts())


def _stated(estimate: Estimate) -> str:
    if estimate.lower is not None:
        return stated(estimate)
    return f"{stated(estimate)} ({'no interval: ' * (estimate.value is not None)}{estimate.reason})"
