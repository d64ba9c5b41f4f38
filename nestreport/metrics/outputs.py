"""Named outputs: the things that a fit predicts for each row.

They travel as one array, whose last axis follows their names if there are several.
"""

from collections.abc import Mapping

import numpy as np

from nestreport.data.table import Floats
from nestreport.errors import StudyError, listing

Outputs = tuple[str, ...]
MEAN = "predicted"


def blank(outputs: Outputs, *shape: int) -> Floats:
    return np.full((*shape, len(outputs)) if outputs[1:] else shape, np.nan)


def by_name(outputs: Outputs, predicted: Floats) -> dict[str, Floats]:
    if not outputs[1:]:
        return {outputs[0]: predicted}
    return {name: predicted[..., at] for at, name in enumerate(outputs)}


def stacked(outputs: Outputs, predicted: Floats | Mapping[str, Floats]) -> Floats:
    """What `Fit.predict` returned, in the order of `outputs`."""
    if isinstance(predicted, Mapping) and predicted.keys() >= set(outputs):
        parts = [predicted[name] for name in outputs]
        return np.stack(parts, axis=-1) if outputs[1:] else parts[0]
    if isinstance(predicted, Mapping) or predicted.shape[2:] != blank(outputs).shape:
        raise StudyError(
            f"A model does not predict what the study's family needs: {listing(outputs)}. Use a "
            "model that was written for that family."
        )
    return predicted
