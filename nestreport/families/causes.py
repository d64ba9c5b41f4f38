"""How each row's follow-up ended: 0 in a censoring, 1 in the event, more in a competing one."""

from typing import Any

import numpy as np

from nestreport.data.table import Column, Floats
from nestreport.errors import listing, suggestion
from nestreport.families.reading import beyond_zero_one, miscoded, spelled
from nestreport.spec.study import StudySpec

MOST_CAUSES = 10


def read_status(status: Column, study: StudySpec) -> tuple[Floats, dict[str, Any]]:
    """Also the study keys that reading it settled."""
    codes, labels = status.codes()
    if study.event is None:
        if study.censored is not None or study.competing is not None:
            raise miscoded("`censored` and `competing` need `event`, the cause to predict. Add it.")
        return _plain(status, labels), {}
    if study.censored is None and len(labels) > 2:
        raise miscoded(
            f"The status has the values {listing(labels)}. Say which means that no event was seen, "
            f'as in censored = "{labels[0]}". The others then compete with `event`.'
        )
    event, settled = spelled(study.event), study.competing is not None
    others = [label for label in labels if label != event]
    censored = spelled(study.censored) if study.censored is not None else [*others, ""][0]
    competing = [spelled(one) for one in study.competing or []]
    if not settled:  # new data need not show every cause, but a study's own must
        for key, label in (("event", event), ("censored", censored)):
            if label not in labels and getattr(study, key) is not None:
                raise miscoded(
                    f"`{key}` is {label}, but the status has the values {listing(labels)}."
                    + (suggestion(label, labels) or " Give one of those.")
                )
        competing = [label for label in others if label != censored]
    order = [censored, event, *competing]
    if len(set(order)) < len(order):
        raise miscoded("`event`, `censored` and `competing` name one value twice. Change one.")
    if unknown := [label for label in labels if label not in order]:
        raise miscoded(
            f"The status has {listing(unknown)}, where the study knows only {listing(order)}."
            + (suggestion(unknown[0], order) or " Use the same labels, or leave those rows out.")
        )
    if len(competing) >= MOST_CAUSES:
        raise miscoded(
            f"The status has {len(competing) + 1:,} causes, past the limit of {MOST_CAUSES}. "
            "Merge those that compete with the event."
        )
    coded = np.array([*(order.index(label) for label in labels), np.nan])[codes]
    return coded, {"censored": censored, "competing": competing} if censored else {}


def _plain(status: Column, labels: list[str]) -> Floats:
    """R's codings: 0/1, 1/2 or logical."""
    events = status.values - (2 in status.values and 0 not in status.values)
    if status.kind in ("number", "logical") and not beyond_zero_one(events).any():
        return events
    remedy = f'Say which is the event, as in event = "{labels[-1]}".'
    if len(labels) > 2:
        remedy = (
            "Give `event`, the cause to predict, and `censored`, the value for no event; the others"
            " then compete. To count a competing event as a censoring, as Surv(time, status == 2)"
            " would, overstates risk."
        )
    raise miscoded(
        f"A survival status must be 0/1, 1/2 or logical, but it has {listing(labels)}. {remedy}"
    )
