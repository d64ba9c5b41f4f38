"""A run's final model and benchmarks, ready to predict: as stored, or else fitted again."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from nestreport.errors import FitError, RecordError
from nestreport.evaluation.run import fit_final
from nestreport.inference.tables import from_tables
from nestreport.models.fitted import Fitted
from nestreport.planning.plan import Plan
from nestreport.record.base import PROCEDURE
from nestreport.record.files import damaged, validated
from nestreport.record.loading import BASELINE, MODEL
from nestreport.record.model import Baseline, StoredModel
from nestreport.record.results import Candidate
from nestreport.record.schema import Record, Run
from nestreport.recording.baseline import input_histograms, output_histograms
from nestreport.recording.model import stored_model
from nestreport.reuse.predict import Predictor
from nestreport.spec.study import StudySpec
from nestreport.threads import one_blas_thread
from nestreport.words import Message, say


def _refitted(plan: Plan, choice: Candidate) -> Fitted | None:
    for model in plan.all_models:
        for one in model.candidates:
            if choice.is_same(Candidate(model=one.model, params=one.params)):
                with one_blas_thread():
                    return fit_final(plan, one)
    return None


def refit_final(plan: Plan, record: Record) -> Fitted:
    if final := _refitted(plan, record.final):
        return final
    raise RecordError("The record's final model is not among its candidates. Run the study again.")


@dataclass(frozen=True, eq=False)
class Finals:
    run: Run
    study: StudySpec
    make_plan: Callable[[], Plan] | None  # from the development data, if they are at hand

    @cached_property
    def _plan(self) -> Plan | None:
        return self.make_plan() if self.make_plan else None

    def predictor(self) -> Predictor:
        record, stored = self.run.record, validated(StoredModel, self.run.model, MODEL)
        if stored.model != record.final.model:
            raise damaged(MODEL, "it is not the record's final model")
        if stored.fit is not None or not self._plan:
            return Predictor(self.study, stored, record.data)
        return Predictor(self.study, stored, record.data, refit_final(self._plan, record).fit)

    @cached_property
    def baseline(self) -> Baseline:
        """Format 1 stored none. Its held-out predictions and its data make up for most of it."""
        if self.run.baseline:
            return validated(Baseline, self.run.baseline, BASELINE)
        stored = validated(StoredModel, self.run.model, MODEL)
        names = [*stored.predictors, *(column for column, _ in stored.lags)]
        return Baseline(
            benchmarks={},
            inputs=input_histograms(self._plan, names) if self._plan else {},
            predictions=output_histograms(self.study, from_tables(self.run).predicted[PROCEDURE]),
            held_out=True,
        )

    @cached_property
    def benchmarks(self) -> dict[str, Predictor | Message]:
        """Or why one cannot predict."""
        return {name: self._benchmark(name) for name in self.run.record.benchmarks}

    def _benchmark(self, name: str) -> Predictor | Message:
        kept, data = self.baseline.benchmarks.get(name), self.run.record.data
        if kept and kept.final.fit is not None:
            return Predictor(self.study, kept.final, data)
        if self.run.baseline and not kept:
            return say("assessments.no_final_fit")
        if not self._plan:
            return say("assessments.not_stored")
        try:
            final = _refitted(self._plan, Candidate(model=name, params=kept.params if kept else {}))
        except FitError:
            final = None
        if not final:
            return say("assessments.no_final_fit")
        stored = stored_model(
            self._plan, replace(final, limits=kept.final.limits if kept else None)
        )
        return Predictor(self.study, stored, data, final.fit)

    @property
    def used_development_data(self) -> bool:
        """Whether the baseline or the benchmarks would have been less without them."""
        stored = self.baseline.benchmarks.values()
        lacking = not self.run.baseline or any(one.final.fit is None for one in stored)
        return lacking and bool(self.make_plan)
