"""Fixed values in a formula. A quoted date is a reading of its column's own clock."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from nestreport.data.table import SEVERAL_ZONES, Column, Kind, instants_shown
from nestreport.formula.expression import Expr
from nestreport.formula.syntax import MisreadError, Node, brief

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def constant(
    node: Node, kind: Kind, values: Any, levels: Sequence[str] = (), zone: str = ""
) -> Expr:
    array = np.squeeze(np.asarray(values, dtype=np.float64))
    if np.isnan(array).any():
        raise MisreadError(node, f"{brief(node.text)} is not a number.")
    return Expr("constant", kind, node.text, Column(kind, array, tuple(levels), zone))


def texts(expr: Expr) -> list[str]:
    """Spell a constant's values."""
    return [expr.detail.text(value) for value in expr.detail.values.flat]


def shared_zone(node: Node, zones: set[str]) -> str:
    if len(zones) > 1:
        raise MisreadError(node, "Give all of these dates an offset from UTC, or none.")
    return min(zones, default="")


def as_dates(node: Node, expr: Expr) -> Expr:
    """Read quoted ISO dates; anything else is left as it is."""
    if expr.op != "constant" or expr.kind != "label":
        return expr
    try:
        times = [datetime.fromisoformat(text) for text in texts(expr)]
    except ValueError:
        raise MisreadError(node, 'Write a date as "2020-01-31" or "2020-01-31 14:30".') from None
    days = [(at.replace(tzinfo=at.tzinfo or UTC) - _EPOCH) / timedelta(days=1) for at in times]
    zone = shared_zone(node, {"UTC" if at.tzinfo else "" for at in times})
    return constant(node, "date", days, zone=zone)


def in_zone(node: Node, dates: Expr, zones: set[str]) -> Expr:
    """The first instants at which clocks in the one zone show these dates."""
    if len(zones) > 1 or SEVERAL_ZONES in zones:
        raise MisreadError(
            node,
            f"These times have several offsets from UTC, so {brief(dates.text)} is no one "
            'instant. Give its offset too, as in "2020-01-31 00:00+01:00".',
        )
    days = instants_shown(dates.detail.values, zone := min(zones))
    return dates._replace(detail=replace(dates.detail, values=days, zone=zone))
