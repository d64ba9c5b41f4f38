"""The response: its family, and its values as the models and measures take them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Column, Floats, Table
from nestreport.errors import StudyError, counted, listing, suggestion
from nestreport.formula import Response
from nestreport.metrics.outcomes import Outcomes
from nestreport.spec import limits
from nestreport.spec.base import Label
from nestreport.spec.study import Family, StudySpec

LOG_LINKED = ("poisson", "gamma", "tweedie", "negative_binomial")
WITH_CLASSES = ("multinomial", "ordinal")


class Outcome(NamedTuple):
    study: StudySpec  # with its family, and any event or levels, filled in
    values: Outcomes  # for every row; `observed` is NaN where there is no response


def miscoded(text: str) -> StudyError:
    return StudyError(f"{text} [outcome_coding]")


def refuse_rows(bad: NDArray[np.bool_], column: Column, rule: str, remedy: str) -> None:
    if bad.any():
        first, others = int(bad.argmax()), int(bad.sum()) - 1
        more = f" (and so for {counted(others, 'more row')})" if others else ""
        value = column.text(column.values[first])
        raise miscoded(f"{rule}, but row {first + 1} of the data has {value}{more}. {remedy}")


def spelled(label: Label) -> str:
    """A label from the study, as `Column.text` spells the same value."""
    if isinstance(label, bool):
        return str(label).upper()
    return label if isinstance(label, str) else str(label).removesuffix(".0")


def classes_of(study: StudySpec) -> list[str] | None:
    return [spelled(level) for level in study.levels] if study.levels else None


def code_outcome(study: StudySpec, response: Response, table: Table) -> Outcome:
    columns = response.evaluate(table, study.functions)
    column, name = columns[0], f"`{response.text}`"
    if np.isnan(column.values).all():
        raise miscoded(f"The response {name} has no values. Check the column and how it is read.")
    family = study.family or _infer_family(study, response, column)
    _check_keys(study, family, response)
    update: dict[str, Any] = {"family": family}
    weight = _weights(study, table)
    extra: dict[str, Floats] = {}
    if response.form == "Surv":
        observed, extra["status"] = _follow_up(*columns)
    elif response.form == "cbind":
        observed, extra["trials"] = _proportions(*columns)
        weight = weight * extra["trials"]
    elif family == "binomial":
        observed, update["event"] = _events(column, study.event, name)
    elif family in WITH_CLASSES:
        observed, update["levels"] = _classes(column, study, name)
    else:
        observed = _numbers(column, family, name)
    return Outcome(study.model_copy(update=update), Outcomes(observed, weight, extra))


def _beyond_zero_one(values: Floats) -> NDArray[np.bool_]:
    return np.asarray((values != 0) & (values != 1) & ~np.isnan(values))


def _is_zero_one(column: Column) -> bool:
    return column.kind != "label" and not _beyond_zero_one(column.values).any()


def _infer_family(study: StudySpec, response: Response, column: Column) -> Family:
    if response.form != "value":
        return "cox" if response.form == "Surv" else "binomial"
    if study.levels:
        return "ordinal"
    if study.event is not None or _is_zero_one(column):
        return "binomial"
    if column.kind == "label":
        return "binomial" if len(column.codes()[1]) <= 2 else "multinomial"
    return "poisson" if study.exposure else "gaussian"


def _check_keys(study: StudySpec, family: Family, response: Response) -> None:
    """A key that the family would ignore is a mistake, and is refused."""
    needed = {"Surv": "cox", "cbind": "binomial"}.get(response.form)
    if needed not in (None, family):
        raise miscoded(f'A `{response.form}()` response needs family = "{needed}", not "{family}".')
    if family == "cox" and not needed:
        raise miscoded("The cox family needs a response like `Surv(time, status)`.")
    scores_tweedie = "tweedie_deviance" in [study.loss, *(study.metrics or [])]
    suits = {
        "event": (family == "binomial" and not needed, "a binomial response with two values"),
        "levels": (family in WITH_CLASSES, "the ordinal or multinomial family"),
        "risk_time": (family == "cox", "a `Surv()` response"),
        "power": (family == "tweedie" or scores_tweedie, 'family = "tweedie"'),
        "exposure": (family in LOG_LINKED, 'a log link, such as family = "poisson"'),
    }
    for key, (suitable, need) in suits.items():
        if getattr(study, key) is not None and not suitable:
            raise miscoded(f"`{key}` needs {need}, but the family is {family}. Change one of them.")
    if family == "cox" and not study.risk_time:
        raise StudyError("A survival study needs `risk_time`: the time by which to predict risk.")
    if family == "tweedie" and not study.power:
        raise StudyError("The tweedie family needs `power`, between 1 and 2, such as 1.5.")


def numeric_role(table: Table, role: str, name: str) -> Column:
    if table[name].kind not in ("number", "logical"):
        raise miscoded(
            f"`{role}` must name a column of numbers, but `{name}` holds {table[name].kind}s."
        )
    return table[name]


def _weights(study: StudySpec, table: Table) -> Floats:
    if not study.weights:
        return np.ones(table.n_rows)
    column = numeric_role(table, "weights", study.weights)
    rule = f"The weights `{study.weights}` must not be negative"
    refuse_rows(column.values < 0, column, rule, "Correct or remove such rows.")
    return column.values


def _require_numbers(column: Column, what: str, remedy: str = "") -> None:
    if column.kind in ("label", "date"):
        examples = listing(column.codes()[1], 4)
        raise miscoded(f"{what} must be numbers, not {column.kind}s ({examples}).{remedy}")


def _follow_up(time: Column, status: Column) -> tuple[Floats, Floats]:
    _require_numbers(time, "Follow-up times")
    _require_numbers(status, "A survival status", ' Write a comparison, as status == "dead".')
    refuse_rows(time.values < 0, time, "Follow-up times must not be negative", "Correct them.")
    events = status.values - (2 in status.values and 0 not in status.values)
    refuse_rows(
        _beyond_zero_one(events),
        status,
        "A survival status must be 0/1, 1/2 or logical",
        "Say which value is the event, as in Surv(time, status == 2).",
    )
    return np.where(np.isnan(events), np.nan, time.values), events


def _proportions(successes: Column, failures: Column) -> tuple[Floats, Floats]:
    for column in (successes, failures):
        _require_numbers(column, "The counts in `cbind()`")
        rule = "The counts in `cbind(successes, failures)` must not be negative"
        refuse_rows(column.values < 0, column, rule, "Check the two columns' order and values.")
    trials = successes.values + failures.values
    return successes.values / np.where(trials == 0, 1, trials), trials


def _events(column: Column, event: Label | None, name: str) -> tuple[Floats, Label]:
    codes, labels = column.codes()
    if len(labels) > 2:
        raise miscoded(
            f"A binomial response has two values, but {name} has {len(labels):,}:"
            f" {listing(labels)}. Write a comparison such as I(y > 0), give counts as"
            " cbind(successes, failures), or choose another family."
        )
    zero_one = _is_zero_one(column)
    if event is None and not zero_one:
        raise miscoded(
            f"The response {name} has the values {listing(labels)}. Say which is the event, as in "
            f'event = "{labels[-1]}".'
        )
    if event is None:
        event = True if column.kind == "logical" else 1
    wanted = spelled(event)
    if zero_one and wanted.upper() in ("1", "TRUE", "0", "FALSE"):
        return (column.values if wanted.upper() in ("1", "TRUE") else 1 - column.values), event
    if wanted not in labels and len(labels) == 2:
        raise miscoded(
            f"`event` is {wanted}, but the response {name} has the values {listing(labels)}."
            + suggestion(wanted, labels)
        )
    return np.array([*(label == wanted for label in labels), np.nan])[codes], event


def _classes(column: Column, study: StudySpec, name: str) -> tuple[Floats, list[str]]:
    codes, labels = column.codes()
    if study.family == "ordinal" and not study.levels and column.kind == "label":
        raise miscoded(
            f"The ordinal family needs `levels`: {listing(labels)}, from lowest to highest."
        )
    levels = classes_of(study) or labels
    if len(levels) > limits.CLASSES:
        raise miscoded(
            f"The response {name} has {len(levels):,} classes ({listing(levels, 4)}), past the "
            f"limit of {limits.CLASSES}. If it is meant to be a number, check how it is read."
        )
    if len(set(levels)) < len(levels):
        raise miscoded("`levels` lists a level twice. Remove the repeat.")
    if unlisted := [label for label in labels if label not in levels]:
        raise miscoded(
            f"The response {name} has values that `levels` leaves out: {listing(unlisted)}."
            f"{suggestion(unlisted[0], levels)} List every level."
        )
    return np.array([*map(levels.index, labels), np.nan])[codes], levels


def _numbers(column: Column, family: Family, name: str) -> Floats:
    _require_numbers(column, f"For the {family} family, the response {name}", " Change the family.")
    if family in LOG_LINKED:
        positive = family == "gamma"
        refuse_rows(
            column.values <= 0 if positive else column.values < 0,
            column,
            f"For the {family} family, {name} must"
            f" {'be positive' if positive else 'not be negative'}",
            "Correct such rows, or choose another family" + ", such as tweedie" * positive + ".",
        )
    return column.values
