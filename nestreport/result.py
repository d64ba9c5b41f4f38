"""What a user gets back."""

import warnings
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import pandas as pd

from nestreport.assessed import Assessed
from nestreport.data.table import Floats
from nestreport.errors import StudyError, listing, suggestion
from nestreport.evaluation.results import Evaluation
from nestreport.families.measures import measures_of
from nestreport.inference.comparisons import compare
from nestreport.inference.outer import OuterPredictions
from nestreport.inference.tables import from_tables
from nestreport.metrics.outputs import by_name
from nestreport.models.base import Training
from nestreport.models.imputation import completed
from nestreport.record.base import PROCEDURE
from nestreport.record.display import MOST_LINES, facts_html, facts_text, table_text
from nestreport.record.folder import Destination, add_assessment
from nestreport.record.loading import load_run
from nestreport.record.results import Comparison, Estimate, Scored, stated
from nestreport.record.schema import Record, Run
from nestreport.recording.model import stored_model
from nestreport.recording.record import record_run
from nestreport.reuse.assess import Assessor
from nestreport.reuse.finals import Finals, refit_final
from nestreport.reuse.predict import Predictor
from nestreport.spec.paths import user_path
from nestreport.spec.study import StudySpec
from nestreport.verify.recorded import recorded_plan, recorded_study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from nestreport.report import Methods


class Result:
    """A finished study, from `Study.run` or `load`.

    Examples:
        >>> data = pd.DataFrame({"x": range(40), "y": [2 * k + k % 3 for k in range(40)]})
        >>> models = {"flat": nr.GLM("~ 1"), "line": nr.GLM()}
        >>> result = nr.Study("y ~ x", models=models).run(data)
    """

    def __init__(
        self, source: Evaluation | Run, *, data: Any = None, code: StudySpec | None = None
    ) -> None:
        self._source, self._data, self._code = source, data, code
        self._folder: Path | None = None  # where it was last saved, or loaded from

    def __getstate__(self) -> Any:
        """The record and the final fit, without the working data. Lambdas travel too."""
        from joblib import wrap_non_picklable_objects

        if isinstance(self._source, Evaluation):
            _ = self._predictor  # the record alone cannot give back an estimator
        kept = {"_data", "_code", "_folder", "_study", "_predictor"} & vars(self).keys()
        state = {name: vars(self)[name] for name in kept} | {"_source": self._run}
        return wrap_non_picklable_objects(state, keep_wrapper=False)

    def __copy__(self) -> "Result":
        return deepcopy(self)

    @cached_property
    def _run(self) -> Run:
        # Fingerprints, diagnostics and tables cost more than most fits, so they wait until needed.
        return self._source if isinstance(self._source, Run) else record_run(self._source)

    @property
    def _found(self) -> Evaluation | Record:
        return self._source.record if isinstance(self._source, Run) else self._source

    @cached_property
    def _study(self) -> StudySpec:
        if isinstance(self._source, Evaluation):
            return self._source.study
        return recorded_study(self.record, self._code)

    @cached_property
    def _outer(self) -> OuterPredictions:
        return from_tables(self._source) if isinstance(self._source, Run) else self._source.outer

    @property
    def _scored(self) -> dict[str, Scored]:
        found = self._found
        return found.scored if isinstance(found, Evaluation) else found.models | found.benchmarks

    @property
    def record(self) -> Record:
        """Everything in record.json, as attributes.

        Examples:
            >>> result.record.final.model, result.record.rows.used
            ('line', 40)
        """
        return self._run.record

    @property
    def estimate(self) -> Estimate:
        """The whole procedure's loss on held-out rows: `.value`, `.lower` and `.upper`.

        Its `.method` names the interval, and `.reason` says why if there is none.

        Examples:
            >>> result.estimate.lower < result.estimate.value < result.estimate.upper
            True
        """
        return self._found.estimate

    @property
    def metrics(self) -> pd.DataFrame:
        """The procedure's loss and each metric: a row for each `measure`, with `value` and limits.

        Examples:
            >>> result.metrics["measure"].tolist()
            ['mse', 'rmse', 'mae', 'r2']
        """
        return _estimates(self._found.metrics, "measure")

    @property
    def models(self) -> pd.DataFrame:
        """Each model's own nested estimate of the loss, and each benchmark's.

        Every measure follows with its limits, as `auc`, `auc_lower` and `auc_upper`.

        Examples:
            >>> result.models.set_index("model")["role"].to_dict()
            {'flat': 'model', 'line': 'model', 'no_predictors': 'benchmark'}
        """
        table = _estimates(self._scored, "model")
        table.insert(
            1,
            "role",
            ["model" if name in self._found.models else "benchmark" for name in table["model"]],
        )
        table["rows_left_out"] = [
            max(one.rows_left_out for one in (loss, *loss.metrics.values()))
            for loss in self._scored.values()
        ]
        for key in self._found.metrics:
            found = [one.metrics.get(key) for one in self._scored.values()]
            for end, column in (
                ("value", key),
                ("lower", f"{key}_lower"),
                ("upper", f"{key}_upper"),
            ):
                if column not in table:  # the user's own measure may be named `value`
                    table[column] = pd.Series(
                        [getattr(one, end, None) for one in found], dtype=float
                    )
        return table

    @property
    def folds(self) -> pd.DataFrame:
        """Each outer fold's size, choice and loss.

        Examples:
            >>> result.folds["model"].value_counts().to_dict()
            {'line': 5}
        """
        keys = ["repeat", "fold", "n_train", "n_test", "model", "params", "inner_score", "loss"]
        return pd.DataFrame([dict(fold) for fold in self.record.outer_folds], columns=keys)

    @property
    def tuning(self) -> pd.DataFrame:
        """Each candidate's inner scores and wins. These are not performance estimates.

        Examples:
            >>> result.tuning["model"].tolist()
            ['flat', 'line']
        """
        pairs = zip(self.record.candidates, self.record.tuning, strict=False)
        return pd.DataFrame([dict(candidate) | dict(scores) for candidate, scores in pairs])

    @property
    def predictions(self) -> pd.DataFrame:
        """The procedure's outer predictions, as in predictions.csv.

        Examples:
            >>> errors = result.predictions.eval("observed - predicted")
            >>> round(float((errors**2).mean()) / result.estimate.value, 9)
            1.0
        """
        return self._run.tables["predictions"].copy()

    @property
    def comparisons(self) -> pd.DataFrame:
        """The procedure against each benchmark, and each later model against the first.

        Examples:
            >>> result.comparisons[["first", "second", "verdict"]].values.tolist()
            [['procedure', 'no_predictors', 'better'], ['line', 'flat', 'better']]
        """
        return pd.DataFrame([dict(one) for one in self._found.comparisons])

    @property
    def checks(self) -> pd.DataFrame:
        """Every check, passed ones too, with its evidence and remedy.

        Examples:
            >>> result.checks.set_index("code").loc["no_skill", "status"]
            'passed'
        """
        return pd.DataFrame([dict(check) for check in self._found.checks])

    @overload
    def compare(self, first: str, second: str, *, measure: str | None = None) -> Comparison: ...

    @overload
    def compare(
        self, first: str, second: str, third: str, /, *more: str, measure: str | None = None
    ) -> list[Comparison]: ...

    def compare(
        self, first: str, second: str, *others: str, measure: str | None = None
    ) -> Comparison | list[Comparison]:
        """The paired difference between two models on the same held-out rows.

        Args:
            first: The name of a model or a benchmark, or "procedure".
            second: Another, whose score is subtracted.
            *others: More names. `first` is compared with each, and Holm's correction covers them
                all.
            measure: One of the study's measures; by default, the loss.

        Returns:
            A comparison, with `.difference`, `.lower`, `.upper`, `.p_value`, `.p_holm` and
            `.verdict`, that prints as a sentence. With `others`, a list of them.

        Examples:
            >>> result.compare("line", "flat", measure="mae").verdict
            'better'
        """
        found = self._found
        key = found.estimate.measure if measure is None else measure
        if not isinstance(key, str) or key not in found.metrics:
            raise StudyError(
                f"The study has no measure `{key}`.{suggestion(str(key), found.metrics)} Choose"
                f" from {listing(found.metrics)}, or add it to `metrics` and run the study again."
            )
        own = found.metrics[key]
        # Format 1 recorded each model's loss alone.
        estimates = {PROCEDURE: own} | {k: v.metrics.get(key, v) for k, v in self._scored.items()}
        for name in (first, second, *others):
            if name not in estimates:
                raise StudyError(
                    f"There is no model `{name}`.{suggestion(name, estimates)} Choose from"
                    f" {listing(estimates)}."
                )
            if estimates[name].value is None:
                raise StudyError(f"`{name}` has no estimate to compare: {estimates[name].reason}.")
        weighted = bool(self._study.weights) or "trials" in self._outer.outcomes.extra
        chosen = measures_of(self._study, weighted=weighted)[key]
        if chosen.ideal is not None:
            raise StudyError(
                f"`{key}` is best at {chosen.ideal:g}, so a difference in it does not say which "
                "model is better. Compare them in another measure."
            )
        pairs = [(first, name) for name in (second, *others)]
        made = compare(self._outer, chosen, pairs, own.aggregation, own.confidence)
        return made if others else made[0]

    @cached_property
    def _finals(self) -> Finals:
        source, run = self._source, self._run
        if isinstance(source, Evaluation):
            return Finals(run, self._study, lambda: source.plan)
        again = None if self._data is None else partial(recorded_plan, run, self._data, self._code)
        return Finals(run, self._study, again)

    @cached_property
    def _predictor(self) -> Predictor:
        if not isinstance(source := self._source, Evaluation):
            return self._finals.predictor()
        stored = stored_model(source.plan, source.final)
        return Predictor(self._study, stored, source.plan.problem.reading, source.final.fit)

    def predict(
        self,
        new_data: Any,
        *,
        history: Any = None,
        read: Mapping[str, Any] | None = None,
        intervals: bool = False,
        update: bool = False,
    ) -> Floats | pd.DataFrame:
        """The final model's predictions.

        Args:
            new_data: A DataFrame or a file with the model's columns.
            history: Earlier rows, where lags look besides `new_data`. A recursive model forecasts
                from their end.
            read: Options of the `[read]` table, if these files need any.
            intervals: Add the limits of the study's `prediction_intervals`.
            update: Have ARIMA and ETS forecast from the end of `history`, keeping their parameters.

        Returns:
            An array on the response's scale, in the order of the rows. Several outputs, such as the
            classes' probabilities or the limits, come as a DataFrame.

        Examples:
            >>> result.predict(pd.DataFrame({"x": [50]})).round().tolist()
            [101.0]
        """
        if intervals and not self._study.prediction_intervals:
            raise StudyError(
                "The study set no limits. Run it with `prediction_intervals = [0.8, 0.95]`."
            )
        if update and history is None:
            raise StudyError("`update` moves the origin to the end of `history`, so give that too.")
        predictor = replace(
            self._predictor, options=dict(read or {}), intervals=intervals, update=update
        )
        past = None if history is None else predictor.read(history).table
        predicted = predictor.predict(predictor.read(new_data).table, past)
        if (outputs := predictor.outputs)[1:]:
            index = new_data.index if isinstance(new_data, pd.DataFrame) else None
            return pd.DataFrame(by_name(outputs, predicted), index=index)
        return predicted

    def final_model(self, data: Any) -> Any:
        """The final model, refitted as its library's own object.

        Args:
            data: The development data, which must match the record's hashes.

        Returns:
            statsmodels' results for an unpenalized fit. For scikit-learn, the estimator: behind a
            scaler, in a Pipeline, if its columns were standardized. Under multiple imputation, a
            list with one for each imputation.

        Examples:
            >>> round(float(result.final_model(data).params["x"]), 1)
            2.0
        """
        from nestreport.models.twins import library_object

        code = self._code or (self._study if isinstance(self._source, Evaluation) else None)
        plan = recorded_plan(self._run, data, code)
        final = refit_final(plan, self.record)
        fitter, rows, terms = plan.problem.fitter, plan.final_rows, final.candidate.terms
        training = Training(
            fitter.sample, final.encoding, rows.rows(), None, terms, rows, fitter.seed, fitter.cache
        )
        found = [
            library_object(final.model.learner, final.candidate.settings, rows, fit)
            for fit, rows in completed(final.fit, training)
        ]
        return found if found[1:] else found[0]

    def assess(
        self,
        test_data: Any,
        *,
        by: str | None = None,
        history: Any = None,
        read: Mapping[str, Any] | None = None,
    ) -> Assessed:
        """Score the final model and the benchmarks on reserved, external or later data.

        Every assessment is counted in later reports, and filed in the run folder if there is one.

        Args:
            test_data: A DataFrame or a file. Without the response, it gets stability alone.
            by: A column whose values each get their own figures too.
            history: Earlier rows, for lags.
            read: Options of the `[read]` table, if these files need any.

        Returns:
            The assessment.

        Examples:
            >>> later = data.assign(x=data["x"] + 0.5, y=data["y"] + 1)
            >>> result.assess(later).rows
            40
        """
        predictor = replace(self._predictor, options=dict(read or {}))
        assessment = Assessor(self._finals, predictor, test_data, history, by).assessment()
        if self._folder:
            add_assessment(assessment, self._folder)
        self._run.assessments.append(assessment)
        for text in assessment.warnings:
            warnings.warn(str(text), stacklevel=2)
        return Assessed(assessment, self.record)

    def methods(self) -> "Methods":
        """The methods paragraph for a manuscript.

        Returns:
            Text, which also has `.results`, `.references` and `.bibtex`.

        Examples:
            >>> "nested cross-validation" in result.methods()
            True
        """
        from nestreport import report

        return report.methods(self._run)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The report's tables and the diagnostics, whole and unrounded.

        Returns:
            A DataFrame for each [table that
            applies](reports.md#text-tables-and-figures-for-a-manuscript).

        Examples:
            >>> len(result.tables()["folds"])
            5
        """
        from nestreport import report

        return report.tables(self._run)

    def figures(self) -> "dict[str, Figure]":
        """The report's figures.

        Returns:
            A matplotlib figure for each name, to restyle or save.

        Examples:
            >>> result.figures()["calibration"].savefig("calibration.svg")
        """
        from nestreport import report

        return report.figures(self._run)

    def report(
        self,
        path: str | PathLike[str],
        *,
        template: str | PathLike[str] | None = None,
        document: Mapping[str, Any] | None = None,
    ) -> Path:
        """Write the report.

        Args:
            path: A file that ends in .pdf, .html, .docx or .tex.
            template: "paper", "clinical", "model_risk" or a folder of your own.
            document: Adds to the author's statements, or replaces them.

        Returns:
            The file written.

        Examples:
            >>> result.report("methods.html", document={"purpose": "An example."}).name
            'methods.html'
        """
        from nestreport import report

        return report.write_report(self._run, Path(path), template=template, document=document)

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the run folder, which `load` opens without the data.

        Args:
            folder: Where to write it.
            overwrite: Replace a different run that is there.

        Examples:
            >>> result.save("run")
            >>> nr.load("run").estimate == result.estimate
            True
        """
        destination = Destination(user_path(folder), overwrite)
        with destination.claim([self.record.run_id]):
            self._save(destination)

    def _save(self, claimed: Destination) -> None:
        claimed.save(self._run)
        self._folder = claimed.path.absolute()

    def _facts(self) -> dict[str, str]:
        record = self.record
        final, words, label = (
            record.final,
            record.protocol,
            record.measure_info[record.estimate.measure].label,
        )
        settings = ", ".join(f"{name} = {value}" for name, value in final.params.items())
        facts = {
            "Estimate": f"{label} {stated(record.estimate)}, on {words.generalises_to}",
            "Scale": record.outcome.text if record.outcome.transformed else "",
            "Interval": "" if record.estimate.method else f"none: {record.estimate.reason}",
            "Outer": words.outer.phrase,
            "Inner": words.inner.phrase if words.inner else "",
            "Selection": (
                f"among {len(record.candidates):,} candidates, {words.selection}"
                if record.tuning
                else words.assumptions[0]
            ),
            "Rows": f"{record.rows.used:,} used of {record.rows.read:,} read",
            "Final model": final.model + f" ({settings})" * bool(settings),
            "Warnings": listing(
                (check.code for check in record.checks if check.status == "warning"), 30
            ),
        }
        return {name: str(text) for name, text in facts.items() if text}

    def _summary_tables(self) -> list[pd.DataFrame]:
        shown = ["measure", "model", "role", "value", "lower", "upper"]
        tables = [table.filter(items=shown) for table in (self.metrics, self.models)]
        leading = [one.leading for one in self._scored.values()]
        if any(one.measure != self.estimate.measure for one in leading):  # a score has no loss
            tables[1].insert(2, "measure", [one.measure for one in leading])
            for end in shown[3:]:
                tables[1][end] = pd.Series([getattr(one, end) for one in leading], dtype=float)
        if original := self.record.forecasts and self.record.forecasts.original_scale:
            heading = f"on the scale of {original.column}"
            tables.append(_estimates(original.metrics, heading).filter(items=[heading, *shown]))
        return tables

    def __repr__(self) -> str:
        return "\n\n".join([facts_text(self._facts()), *map(table_text, self._summary_tables())])

    def _repr_html_(self) -> str:
        tables = (
            table.to_html(index=False, max_rows=MOST_LINES, na_rep="")
            for table in self._summary_tables()
        )
        return facts_html(self._facts()) + "".join(tables)


def _estimates(estimates: Mapping[str, Estimate], key: str) -> pd.DataFrame:
    numbers = ["value", "lower", "upper", "pooled", "fold_mean"]
    lines = [dict(estimate) | {key: name} for name, estimate in estimates.items()]
    table = pd.DataFrame(lines, columns=[key, *numbers, "aggregation", "method", "reason"])
    return table.astype(dict.fromkeys(numbers, float))


def load(
    folder: str | PathLike[str], *, data: Any = None, study: StudySpec | None = None
) -> Result:
    """Open a run folder. It runs no code, and needs no data.

    Args:
        folder: As written by `run(out=…)` or `save`.
        data: The development data. Needed only to predict with a scikit-learn estimator, which is
            fitted again.
        study: The author's study. Needed only to predict with their own code.

    Returns:
        The result, as `run` gave it.

    Examples:
        >>> data = pd.DataFrame({"x": range(40), "y": [2 * k + k % 3 for k in range(40)]})
        >>> nr.Study("y ~ x").run(data, out="saved").estimate == nr.load("saved").estimate
        True
    """
    path = user_path(folder)
    result = Result(load_run(path), data=data, code=study)
    result._folder = path.absolute()
    return result
