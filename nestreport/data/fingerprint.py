"""Hashes of a column that do not depend on the kind of file it came from."""

import json
from collections.abc import Sequence
from hashlib import sha256

import numpy as np

from nestreport.data.labels import exact_numbers, sort_labels
from nestreport.data.table import MILLISECONDS, Column, Floats, Table

_BITS = 30  # about nine digits: Excel and R write 15 or 16 of a float's 17
_SPLITTER = np.array(2.0 ** (53 - _BITS) + 1)
_PORTABLE = np.dtype("<f8")
_WHOLE = 2.0 ** (_BITS - 1)  # from here up, rounding to _BITS would merge whole numbers


def fingerprint(column: Column) -> str:
    """SHA-256 of the values in row order: numbers to nine digits, whole numbers and text exactly.

    How they are stored is left to `coding`: the label "1", TRUE and the number 1 hash alike.
    """
    if column.kind == "date":
        return _hash_numbers(np.rint(column.values * MILLISECONDS), b"date")
    if column.kind != "label":
        return _hash_numbers(column.values)
    codes, labels = column.codes()
    if {label.upper() for label in labels} <= {"TRUE", "FALSE"}:
        numbers = exact_numbers(str(int(label.upper() == "TRUE")) for label in labels)
    else:
        numbers = exact_numbers(labels)
    if numbers is not None:
        return _hash_numbers(np.array([*numbers, np.nan])[codes])
    rank = {label: place for place, label in enumerate(sorted(labels))}
    ranks = np.array([*(rank[label] for label in labels), np.nan])
    return _hash_numbers(ranks[codes], _encode(list(rank)))


def fingerprints(table: Table, names: Sequence[str]) -> dict[str, str]:
    """Each column's `fingerprint`, with short columns of numbers rounded together."""
    found: dict[str, str] = {}
    for run, values in table.stacked([name for name in names if table[name].kind == "number"]):
        portable = np.ascontiguousarray(rounded(values), _PORTABLE)
        found.update(zip(run, (sha256(row).hexdigest() for row in portable), strict=True))
    return {name: found.get(name) or fingerprint(table[name]) for name in names}


def coding(column: Column) -> str:
    """What else about a column can change a fit: its kind, and any order given to its labels."""
    if column.kind != "label":
        return column.kind
    labels = column.codes()[1]
    if labels == sort_labels(labels):
        return "label"
    return f"label, in order {sha256(_encode(labels)).hexdigest()[:8]}"


def _encode(labels: Sequence[str]) -> bytes:
    return json.dumps(labels).encode()


def _hash_numbers(values: Floats, prefix: bytes = b"") -> str:
    digest = sha256(prefix)
    digest.update(np.ascontiguousarray(rounded(values), _PORTABLE).data)
    return digest.hexdigest()


def rounded(values: Floats) -> Floats:
    """The values as they are hashed."""
    if np.vdot(values, values) < _WHOLE**2:  # in one call: none is missing or large
        return _round(values)
    small = np.abs(values) < _WHOLE
    found = np.where(small, _round(np.where(small, values, 0)), np.rint(values))
    found[np.isnan(values)] = np.nan  # NaNs differ in their bits
    return found


def _round(values: Floats) -> Floats:
    """Veltkamp's rounding to _BITS bits, in an order that also turns -0.0 into 0.0."""
    scaled = values * _SPLITTER
    rounded: Floats = values - scaled
    rounded += scaled
    return rounded
