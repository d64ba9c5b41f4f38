"""Makes intervals_folds.csv: data, and the folds that nestreport deals for each interval method."""

from pathlib import Path

import numpy as np
import pandas as pd

import nestreport as nr

rng = np.random.default_rng(3)
data = pd.DataFrame(rng.normal(size=(60, 6)), columns=["y", *"abcde"]).round(2)
data["y"] = (data.y + data.a).round(2)
folds = {}
for method in ("conservative_z", "bates"):
    plan = nr.Study("y ~ .", confidence_method=method, confidence_repeats=4)._plan(data)
    for split in [*plan.splits, *plan.replicates.splits]:
        folds[split.test.partition.name] = split.test.partition.block_of_row + 1
data.assign(**folds).to_csv(Path(__file__).with_suffix(".csv"), index=False)
