"""The first study file for a table: one that runs as it stands, with comments on what to change."""

import os
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nestreport.cli.options import quoted
from nestreport.data import Column, Reading, Wanted, read_table
from nestreport.data.dates import parse_period
from nestreport.data.request import fold, toml
from nestreport.data.table import Floats
from nestreport.errors import DataError, StudyError, counted, listing, suggestion
from nestreport.formula.syntax import spell_name
from nestreport.spec.read import ReadOptions

_ID_WORDS = {"id", "ids", "identifier", "index", "rownames", "key", "uuid", "fold"}
_GROUP_WORDS = {
    *("subject", "patient", "participant", "person", "animal", "customer", "household", "family"),
    *("site", "centre", "center", "clinic", "hospital", "school", "cluster", "batch", "plot"),
    *("firm", "company", "store", "state", "county", "country"),
}
_TIME_WORDS = {"date", "time", "year", "quarter", "month", "week", "day", "period", "visit", "wave"}
_CONTACT_WORDS = {"phone", "telephone", "tel", "fax", "ssn", "mrn", "zip", "zipcode", "postcode"}
# Dates that describe a row's subject or its fate, and not when it was observed.
_NOT_TIME_WORDS = {
    "birth",
    "born",
    "dob",
    "birthdate",
    "birthday",
    "death",
    "died",
    "dod",
    "expiry",
}
_NEGATIVE_WORDS = {"no", "n", "none", "control", "negative", "absent", "alive", "benign", "healthy"}
_DURATION = re.compile(r"time$|^(days|weeks|months|years)$|follow|surv", re.IGNORECASE)
_STATUS = re.compile(r"status|event|cens|death|dead|died|^outcome$|^fustat$", re.IGNORECASE)
_MOST_LEVELS = 50
_MOST_LISTED = 100


@dataclass(frozen=True)
class _Profile:
    name: str
    kind: str
    distinct: int
    missing: int
    is_group: bool
    is_time: bool
    objection: str  # why it is not a predictor; "" if it is one


def starter_study(
    data: Path, study_path: Path, response: str | None, read: dict[str, Any] | None = None
) -> str:
    """Write the TOML text of a study of `data`, to be saved at `study_path`."""
    reading, options = _read(data, read or {})
    table = reading.table
    response = response and _find(response, reading)
    profiles = [_profile(name, table[name], name in reading.doubts) for name in table]
    others = [profile for profile in profiles if profile.name != response]
    predictors = [profile for profile in others if not profile.objection]
    has_classes = bool(response and len(_labels(table[response])) > 2)
    sections = [
        _comment(f"A study of {reading.source}. Check it, then run it with:")
        + _comment(f"nestreport run {quoted(Path(study_path.name))} --out run", "    "),
        [f"data = {toml(_relative(data, study_path))}"],
        _column_list(profiles, response, table.n_rows),
        *(_comment(doubt) for doubt in list(reading.doubts.values())[:_MOST_LISTED]),
        _formula(response, others, can_use_dot=not (reading.doubts or reading.has_unnamed)),
        _outcome(response, reading) if response else [],
        _follow_up(response, profiles) if response else [],
        _missing(predictors),
        *_structure(others),
        ["seed = 1"],
        _models(with_ridge=bool(predictors) and not has_classes),
        options,
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _read(data: Path, options: dict[str, Any]) -> tuple[Reading, list[str]]:
    """Read with no column in use, so that none can stop it, and write the `[read]` table."""

    def read(keys: dict[str, Any], why: list[str]) -> tuple[Reading, list[str]]:
        reading = read_table(data, ReadOptions.from_mapping(keys), Wanted(everything=False))
        lines = [f"{key} = {toml(value)}" for key, value in keys.items()]
        return reading, [*why, "[read]", *lines] if keys else []

    try:
        return read(options, [])
    except DataError as error:
        doubt = _comment(f"Check this. {error}")
    try:
        return read({"totals": "drop"} | options, doubt)
    except DataError as error:
        how = " Put that under [read] in a TOML file, and give it as --read FILE."
        raise DataError(f"{error}{how * ('[read]' in str(error))}") from None


def _find(response: str, reading: Reading) -> str:
    names = [name for name in reading.table if fold(name) == fold(response)]
    if response in names or len(names) == 1:
        return response if response in names else names[0]
    hint = suggestion(response, reading.table) or f" The columns are {listing(reading.table, 20)}."
    raise StudyError(f"{reading.source} has no column `{response}` to be the response.{hint}")


def _relative(data: Path, study_path: Path) -> str:
    try:
        return Path(os.path.relpath(data.resolve(), study_path.resolve().parent)).as_posix()
    except ValueError:  # on another Windows drive
        return data.resolve().as_posix()


def _labels(column: Column) -> list[str]:
    return column.codes()[1] if column.kind == "label" else []


def _profile(name: str, column: Column, is_doubtful: bool) -> _Profile:
    known = column.values[~np.isnan(column.values)]
    distinct, missing = len(np.unique(known)), len(column.values) - len(known)
    words = set(re.split(r"[\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    is_label = column.kind == "label"
    is_whole = column.kind == "number" and bool((known == np.rint(known)).all())
    is_code = is_label or is_whole
    is_period = is_label and all(parse_period(label) is not None for label in column.levels)
    is_dated = column.kind == "date" or is_period
    is_time = is_dated or (is_whole and bool(words & _TIME_WORDS))
    is_id = is_code and bool(words & _ID_WORDS)
    # As phone and account numbers are: long, of one length, and hardly ever shared.
    is_serial = is_whole and distinct > max(0.95 * len(known), 20) and known.min() >= 1e8
    is_serial = is_serial and len({len(f"{end:.0f}") for end in (known.min(), known.max())}) == 1
    is_contact = is_code and distinct > 10 and bool(words & _CONTACT_WORDS)
    is_unit = is_id or words <= _GROUP_WORDS | {"code", "name", "no", "number"}
    in_runs = np.count_nonzero(np.diff(known)) == distinct - 1  # each value's rows lie together
    is_varied = distinct >= 10 and (in_runs or (is_label and distinct > _MOST_LEVELS))
    repeats = is_code and 5 <= distinct < len(known) and "fold" not in words
    is_group = repeats and not is_time and (is_unit or (is_varied and 2 * distinct <= len(known)))
    objections = {
        "see the note below": is_doubtful,
        "constant": distinct < 2,
        "has infinite values": bool(np.isinf(known).any()),
        "dates": is_dated,
        "a group?": is_group and (is_unit or is_label or _is_balanced(known)),
        "an identifier": is_id
        or is_contact
        or is_serial
        or (is_whole and len(known) > 9 and bool((np.diff(known) == 1).all()) and not is_time),
        "names or free text": is_label and distinct > min(_MOST_LEVELS, max(len(known) // 2, 3)),
        "mostly missing": missing > len(known),
    }
    objection = next((reason for reason, holds in objections.items() if holds), "")
    return _Profile(
        name,
        column.kind,
        distinct,
        missing,
        objection == "a group?",
        is_time and distinct > 2 and not words & _NOT_TIME_WORDS,
        objection,
    )


def _is_balanced(values: Floats) -> bool:
    """Whether most values have the same number of rows, unlike a measurement that was sorted."""
    sizes = np.unique(values, return_counts=True)[1]
    return bool(2 * np.bincount(sizes)[2:].max() > len(sizes))


def _comment(text: str, indent: str = "") -> list[str]:
    printable = "".join(character if character.isprintable() else " " for character in text)
    lines = textwrap.wrap(printable, 96, break_long_words=False, break_on_hyphens=False)
    return [f"# {indent}{line}" for line in lines]


def _column_list(profiles: list[_Profile], response: str | None, n_rows: int) -> list[str]:
    shown = profiles[:_MOST_LISTED]
    names = [toml(profile.name)[1:-1] for profile in shown]
    width = min(max(map(len, ["column", *names])), 30)
    lines = _comment(f"{counted(n_rows, 'row')} and {counted(len(profiles), 'column')}:")
    lines.append(f"#   {'column':{width}}  kind     distinct  missing")
    for name, profile in zip(names, shown, strict=True):
        remark = profile.objection and f"left out: {profile.objection}"
        counts = f"{profile.distinct:8,} {profile.missing:8,}"
        remark = "the response" if profile.name == response else remark
        lines.append(f"#   {name:{width}}  {profile.kind:7}  {counts}  {remark}".rstrip())
    if len(shown) < len(profiles):
        lines.append(f"#   and {len(profiles) - len(shown):,} more")
    return lines


def _formula(response: str | None, others: list[_Profile], can_use_dot: bool) -> list[str]:
    """A dot reads every column, even those subtracted, so an ambiguous one rules it out."""
    kept = [spell_name(profile.name) for profile in others if not profile.objection]
    dropped = [spell_name(profile.name) for profile in others if profile.objection]
    advice = "Keep only predictors that will be known when a prediction is made."
    if response is None:
        rest = "; the dot is all others" if can_use_dot else ", and remove it from the right side"
        advice = f"Replace RESPONSE with the column to predict{rest}. {advice}"
    if can_use_dot and (response is None or (len(kept) > _MOST_LISTED and not dropped)):
        right = " - ".join([".", *dropped])
    else:
        right = " + ".join(kept) or "1"
    formula = f"{spell_name(response or 'RESPONSE')} ~ {right}"
    return [*_comment(advice), f"formula = {toml(formula)}"]


def _outcome(response: str, reading: Reading) -> list[str]:
    if response in reading.doubts:
        return _comment("The run will stop until the note above on the response is settled.")
    column = reading.table[response]
    codes, labels = column.codes()
    if column.kind == "date" or len(labels) < 2 or len(_labels(column)) > _MOST_LEVELS:
        held = counted(len(labels), f"distinct {column.kind}")
        raise StudyError(
            f"`{response}` cannot be the response: it holds {held}. "
            "Name a column of measurements, counts or a few classes."
        )
    if len(labels) == 2 and column.kind != "logical" and labels != ["0", "1"]:
        sizes = np.bincount(codes[codes >= 0])
        event = min((1, 0), key=lambda at: (labels[at].lower() in _NEGATIVE_WORDS, sizes[at]))
        advice = (
            f"Check which value's probability to predict. The other is {toml(labels[1 - event])}."
        )
        value = toml(labels[event]) if column.kind == "label" else labels[event]
        return ['family = "binomial"', *_comment(advice), f"event = {value}"]
    if column.kind == "label":
        advice = "If the classes have an order, list them in it for an ordinal model."
        return [*_comment(advice), f"# levels = {toml(labels)}"]
    if len(labels) > 2 and labels[0] == "0" and all(map(str.isdigit, labels)):
        return [*_comment("If the response is a count:"), '# family = "poisson"']
    return []


def _follow_up(response: str, profiles: list[_Profile]) -> list[str]:
    """A status and its time are one outcome, so neither may predict the other."""
    times = [one.name for one in profiles if one.kind == "number" and _DURATION.search(one.name)]
    states = [one.name for one in profiles if _STATUS.search(one.name) and 1 < one.distinct <= 11]
    if not (times and states) or response not in [*times, *states]:
        return []
    pair = [spell_name(response if response in own else own[0]) for own in (times, states)]
    return _comment(
        f"If {pair[0]} is how long each row was followed, and {pair[1]} how that ended, neither "
        f"can predict the other. Make the response Surv({', '.join(pair)}), take both off the "
        "right side, remove any `family`, and give a `risk_time`; `nestreport example cirrhosis` "
        "shows how."
    )


def _missing(predictors: list[_Profile]) -> list[str]:
    gapped = [spell_name(profile.name) for profile in predictors if profile.missing]
    advice = (
        f'Values are missing from {listing(gapped)}. "impute" fills in each training set\'s median '
        'or commonest label; "multiple" imputes them from the other columns, which is slower and '
        'what clinical journals expect; "drop" leaves those rows out.'
    )
    return [*_comment(advice), 'missing = "impute"'] if gapped else []


def _structure(others: list[_Profile]) -> list[list[str]]:
    groups = [profile.name for profile in others if profile.is_group]
    times = [p.name for p in sorted(others, key=lambda p: p.objection != "dates") if p.is_time]
    advice = {
        "group": "If rows share a subject or site and you will predict for new ones, name it, so "
        "that its rows are held out together. Otherwise the estimate is too optimistic.",
        "time": "If you will predict later periods from earlier ones, name the time column. The "
        "formula can then hold lags, as in lag(y, 1:3); `nestreport example equipment` forecasts "
        "a series a year ahead.",
    }
    return [
        _comment(advice[key]) + [f"# {key} = {toml(name)}" for name in names[:3] or ["COLUMN"]]
        for key, names in (("group", groups), ("time", times))
    ]


def _models(with_ridge: bool) -> list[str]:
    lines = _comment("The inner loop chooses among these models. List the simplest first.")
    ridge = ["[models.ridge]", 'type = "ridge"', ""] if with_ridge else []
    return [*lines, *ridge, "[models.glm]", 'type = "glm"']
