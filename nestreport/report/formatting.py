"""Numbers, settings and formulas as a report prints them. There is no sentence here."""

import re
from collections.abc import Callable, Mapping, Sequence
from textwrap import wrap
from typing import Any

from markupsafe import Markup, escape

from nestreport.record.diagnostics import Band, Slice
from nestreport.record.equation import Summand
from nestreport.record.schema import Record
from nestreport.report.text import clip
from nestreport.words.rounding import Rounding

Show = Callable[[Any], str]
_PROGRAM_WIDTH = 76
_LONG_ENDING = 200  # letters
_DESCRIBED = {"type", "formula", "grid", "draws", "class"}  # a model's keys that other words cover


def decimals(places: int) -> Rounding:
    return Rounding(-places, False)


def significant(digits: int) -> Show:
    return lambda value: Rounding.of([value], digits)(value) if value else "0"


def finer(show: Rounding) -> Rounding:
    return Rounding(show.place - 1, show.scientific)


def whole_or(show: Rounding, values: Sequence[float | None]) -> Rounding:
    whole = not show.scientific and all(one is not None and one % 1 == 0 for one in values)
    return decimals(0) if whole else show


def p_value(p: float, alpha: float) -> str:
    """With enough digits to show which side of `alpha` it is on."""
    if p < 0.001 <= alpha:
        return "<0.001"
    shown = (f"{p:.{digits}f}" for digits in range(3 if p < 0.1 else 2, 18))
    return next((text for text in shown if (float(text) < alpha) == (p < alpha)), repr(p))


def setting(value: Any, key: str = "") -> str:
    if repr(value) == "1.0" and key.endswith(("max_features", "max_samples")):
        return "1.0"  # to scikit-learn all of them, where 1 is one
    if isinstance(value, float):
        mantissa, _, power = f"{float(f'{value:.4g}'):,g}".partition("e")
        return (f"{mantissa}e{int(power)}" if power else mantissa).replace("-", "−")
    if isinstance(value, list):
        listed = ", ".join(map(setting, value))
        return listed if len(value) == 1 and isinstance(value[0], str) else f"({listed})"
    if isinstance(value, dict) and "class" in value:
        return f"{value['class']}({settings({k: v for k, v in value.items() if k != 'class'})})"
    return clip(str(value), 40)


def axis_name(key: str) -> str:
    """Our own settings are words. A library's keep the names by which its users know them."""
    return "penalty fraction" if key == "penalty_fraction" else clip(key, 40)


def settings(params: Mapping[str, Any]) -> str:
    return ", ".join(f"{axis_name(key)} = {setting(value, key)}" for key, value in params.items())


def axes(record: Record, model: str) -> dict[str, list[Any]]:
    """Each axis of a model's grid, with its distinct values in declared order."""
    found: dict[str, dict[str, Any]] = {}
    for one in (*record.candidates, *record.benchmark_candidates):
        for key, value in one.params.items() if one.model == model else ():
            found.setdefault(key, {})[repr(value)] = value
    return {key: list(values.values()) for key, values in found.items()}


def untuned(record: Record, model: str, spec: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that a model holds fixed."""
    covered = _DESCRIBED | axes(record, model).keys()
    return {
        key: value
        for key, value in {**spec, **(spec.get("params") or {})}.items()
        if key not in covered
        if value not in (None, [], "") and value is not False
        if not isinstance(value, dict) or "class" in value
    }


def is_numeric(values: list[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def fold_labels(record: Record) -> list[str]:
    """Folds count from 1 on the page and from 0 in the run folder."""
    repeated = record.outer_folds[-1].repeat > 0
    return [f"{one.repeat + 1}." * repeated + str(one.fold + 1) for one in record.outer_folds]


def summands(formula: str) -> list[str]:
    right, found = (
        re.sub(r"(?:\b(\w+) = (?=\{\1\}))?\{(\w+)\}", r"\2", formula.partition("~")[2].strip()),
        [""],
    )
    for part in right.split(" + "):
        unclosed = found[-1].count("(") > found[-1].count(")") or found[-1].count("`") % 2
        if unclosed:
            found[-1] += f" + {part}"
        else:
            found.append(part)
    return [term.strip() for term in found[1:]]


def before_repeat(text: str, earlier: Sequence[str]) -> Markup | None:
    """The sentences of `text` before a long ending that it shares with an earlier text, if any."""
    source = str(escape(text))
    for stop in re.finditer(r"\. ", source[:-_LONG_ENDING]):
        if any(escape(one).endswith(Markup(source[stop.end() :])) for one in earlier):
            return Markup(source[: stop.end()])
    return None


def has_no_predictors(terms: list[str]) -> bool:
    return all(term == "1" or term.startswith("offset(") for term in terms)


def ratios(values: Sequence[float | None], total: float | None) -> list[float | None]:
    return [value / total if value is not None and total else None for value in values]


def actual_to_expected(parts: Sequence[Band | Slice]) -> list[float | None]:
    return [ratios([part.observed], part.predicted)[0] for part in parts]


def lifts(bands: Sequence[Band]) -> list[float | None]:
    overall = sum((band.weight or 0) * (band.observed or 0) for band in bands)
    return ratios([band.observed for band in bands], overall)


def worth_showing(record: Record, most: int) -> list[int]:
    """The final choice, the commonest winners, each model's first candidate, then a spread."""
    found, wins = record.candidates, [one.wins for one in record.tuning]
    everyone = range(len(found))
    picked = [k for k in everyone if record.final.is_same(found[k])]
    picked += sorted((k for k in everyone if wins[k]), key=lambda k: -wins[k])
    picked += [k for k in everyone if not k or found[k].model != found[k - 1].model]
    picked = list(dict.fromkeys(picked))[:most]
    rest = sorted(set(everyone) - set(picked))
    room = min(most - len(picked), len(rest))
    return sorted(picked + [rest[len(rest) * (k + 1) // room - 1] for k in range(room)])


def program_lines(name: str, summands: Sequence[Summand], digits: int) -> list[str]:
    """An assignment in R, whose lines end in an operator, so that it can be pasted."""
    lines = [f"{name} ="]
    for position, one in enumerate(summands):
        size = f"{abs(one.coefficient):.{digits}g}"
        text = one.term if size == "1" and one.term else " * ".join(filter(None, [size, one.term]))
        if position:
            lines[-1] += " -" if one.coefficient < 0 else " +"
        elif one.coefficient < 0:
            text = f"-{text}"
        if position and len(lines[-1]) + len(text) > _PROGRAM_WIDTH:
            lines.append(text)
        else:
            lines[-1] += f" {text}"
    return lines if summands else [f"{name} = 0"]


def vector_lines(name: str, values: Sequence[float]) -> list[str]:
    return wrap(f"{name} = c({', '.join(f'{one:.5g}' for one in values)})", _PROGRAM_WIDTH)


def call_of(term: str) -> tuple[str, str]:
    """The function and first argument of a term such as `ns(log(age), 3)`, or no function."""
    found = re.fullmatch(r"(\w+)\(([\w.]+|`[^`]+`|\w+\([\w.]+\))(?:, [^()]*)?\)", term)
    return (found[1], found[2]) if found else ("", term)


def without_unit(label: str) -> str:
    return re.sub(r"(?<=\S) [(\[][^()\[\]]*[)\]]$", "", label)


def products(summands: Sequence[Summand]) -> list[float]:
    """What each adds in the worked example, if anything."""
    return [one.coefficient * one.example for one in summands if one.example]
