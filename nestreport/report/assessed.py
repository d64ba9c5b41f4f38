"""One assessment's own tables and figures, with small groups included."""

from typing import TYPE_CHECKING

from nestreport.record.schema import Run
from nestreport.report import frames, whole
from nestreport.report.build import build_assessment

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def tables(run: Run) -> "dict[str, pd.DataFrame]":
    return frames(build_assessment(whole(run), raw_names=True))


def figures(run: Run) -> "dict[str, Figure]":
    from nestreport.report.charts import draw

    source = whole(run)
    return {one.name: draw(source.assessed(), one) for one in build_assessment(source).figures}
