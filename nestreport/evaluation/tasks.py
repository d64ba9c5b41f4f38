"""The unit of work: fit some candidates to one split's training rows, and predict its test rows."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from nestreport.data.table import Floats
from nestreport.errors import FitError, NestreportError
from nestreport.evaluation.permutation import permuted
from nestreport.formula import Inverse
from nestreport.metrics.held_out import held_out
from nestreport.metrics.measure import Average, Measure
from nestreport.metrics.numeric import MSE, RMSE
from nestreport.metrics.outputs import blank, stacked
from nestreport.models.base import Features, Sample
from nestreport.models.fitted import Fitted, Kept
from nestreport.models.model import Candidate, Fitter, Model
from nestreport.models.recursion import recursive
from nestreport.spec.study import StudySpec
from nestreport.splits.rows import Split
from nestreport.words import Text


@dataclass(frozen=True, eq=False)
class Job:
    """What all of a study's tasks share. Tasks name candidates by their place in `candidates`."""

    study: StudySpec
    sample: Sample
    models: dict[str, Model]
    candidates: list[Candidate]  # the models', then the benchmarks'
    loss: Measure
    permutations: int = 0  # of each outer test set, for `importance`
    feedback: Inverse | None = None  # under `recursive`, from a forecast to a value of its lags
    token: str = field(
        default_factory=lambda: uuid.uuid4().hex
    )  # tells workers a new job from an old


@dataclass(frozen=True)
class Task:
    split: Split
    candidates: tuple[int, ...]
    is_outer: bool
    chosen: int | None = None  # the procedure's candidate, whose fit is looked into


@dataclass
class TaskResult:
    """Arrays have one entry for each of the task's candidates; NaN where it failed."""

    weight: float = 0.0  # of the test rows
    defined: bool = True  # whether the test responses leave the loss defined
    scores: Floats | None = None
    sums: Floats | None = None  # of an `Average` loss, for pooling
    predicted: Floats | None = None  # kept for outer splits, and where pooling or limits need them
    failures: dict[int, str] = field(default_factory=dict)  # by place in the task
    notes: dict[int, list[Text]] = field(default_factory=dict)
    unseen: dict[int, dict[str, int]] = field(default_factory=dict)  # factor → test rows
    extrapolated: dict[int, int] = field(default_factory=dict)
    kept: Kept | None = None  # of the chosen candidate, as are
    permuted: dict[str, Floats] = field(default_factory=dict)


def _batches(job: Job, task: Task) -> Iterator[tuple[list[int], list[Candidate]]]:
    """The places in the task, and the candidates, that share a model and its columns."""
    batches: dict[tuple[str, int, bool], list[int]] = {}
    for place, index in enumerate(task.candidates):
        candidate = job.candidates[index]
        key = candidate.model, candidate.design, index == task.chosen
        batches.setdefault(key, []).append(place)
    for places in batches.values():
        yield places, [job.candidates[task.candidates[place]] for place in places]


def out_of_memory(model: str) -> NestreportError:
    """No failed fit: dropping a candidate for this would let the machine decide the estimate."""
    return NestreportError(
        f"Memory ran out while fitting `{model}`. Run the study again with fewer `jobs` or more "
        "memory, or make that model smaller."
    )


def perform(job: Job, task: Task, fitter: Fitter) -> TaskResult:
    split, loss, count = task.split, job.loss, len(task.candidates)
    outputs = next(iter(job.models.values())).learner.outputs
    train, test = split.train.rows(), split.test.rows()
    fitter = fitter.known_in(split)
    held = held_out(fitter.sample.outcomes, lambda: train, test, [] if task.is_outer else [loss])
    result = TaskResult(float(held.weight.sum()))
    if not task.is_outer:
        result.defined, result.scores = loss.is_defined(held), np.full(count, np.nan)
        result.sums = np.full((2, count), np.nan) if isinstance(loss, Average) else None
    pools_rows = result.sums is None and job.study.aggregation == "pooled"
    if task.is_outer or pools_rows or job.study.prediction_intervals:
        result.predicted = blank(outputs, count, len(test))
    needs_only_squares = result.predicted is None and loss in (MSE, RMSE)

    for places, candidates in _batches(job, task):
        try:
            with np.errstate(all="ignore"):
                # NumPy copies columns shorter than its buffer, which doubles the time to centre
                # or weight them. Leaving this context restores the size.
                np.setbufsize(1024)
                model = job.models[candidates[0].model]
                plain, encoding = model.fit(fitter, split.train, train, candidates)
                features = Features(fitter.sample, encoding, test, split.origin)
                trained = replace(features, rows=train)
                fit = recursive(plain, model, candidates, job.feedback, trained)
                errors = fit.squared_errors(split.test, test) if needs_only_squares else None
                if errors is None:
                    predicted = stacked(outputs, fit.predict(features))
                    totals = predicted.reshape(len(places), -1).sum(axis=1)
                    may_lack = not model.learner.is_fitted
                    for point in (np.isinf(totals) | (np.isnan(totals) > may_lack)).nonzero()[0]:
                        result.failures[places[point]] = "a prediction is not finite"
                if task.chosen == task.candidates[places[0]] and not fit.failures:
                    fitted = Fitted(model, candidates[0], plain, encoding)
                    result.kept = fitted.kept
                    result.permuted = permuted(fitted, job.sample, split, job.permutations)
        except (FitError, np.linalg.LinAlgError) as error:
            result.failures.update(dict.fromkeys(places, str(error).rstrip(".")))
            continue
        except MemoryError as error:
            raise out_of_memory(candidates[0].model) from error
        result.failures.update({places[point]: why for point, why in fit.failures.items()})
        result.notes.update({places[point]: list(notes) for point, notes in fit.notes.items()})
        if errors is not None and result.sums is not None:
            result.sums[0, places], result.sums[1, places] = errors, result.weight
            continue
        if result.predicted is not None:
            result.predicted[places] = predicted
        if result.scores is None:
            seen = fit.as_predicted(features)
            result.unseen.update(dict.fromkeys(places, seen.encoding.unseen(seen.rows)))
            result.extrapolated.update(dict.fromkeys(places, seen.encoding.extrapolated(seen.rows)))
        elif result.sums is not None and isinstance(loss, Average):
            result.sums[:, places] = loss.sums(held, predicted)
        else:
            result.scores[places] = loss.score(held, predicted)

    if result.scores is not None and result.defined:
        if result.sums is not None and isinstance(loss, Average):
            result.scores = loss.from_sums(result.sums)
        for place in (~np.isfinite(result.scores)).nonzero()[0].tolist():
            result.failures.setdefault(place, f"the {loss.label} is not finite")
        result.scores[list(result.failures)] = np.nan
    return result
