"""Draw splits.png from the schemes' own splits."""

from pathlib import Path

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

import nestreport as nr

ROWS = np.arange(24)
COLOURS = {"unused": "#ffffff", "training": "#c3d0dc", "test": "#17405e"}
SCHEMES = [
    (nr.KFold(4), None, "rows"),
    (nr.GroupKFold(4), ROWS // 2, "rows, in groups of 2"),
    (nr.RollingOrigin(4, horizon=2), None, "periods"),
    (nr.RollingOrigin(4, horizon=2, gap=1, step=3, window=8), None, "periods"),
    (nr.Blocked(4, gap=1), None, "periods"),
    (nr.Holdout(0.25, by="periods"), None, "periods"),
]

figure = Figure(figsize=(9, 4.6), layout="constrained")
for axes, (scheme, groups, unit) in zip(figure.subplots(3, 2).flat, SCHEMES, strict=True):
    splits = scheme.split(ROWS, groups=groups)
    roles = [np.isin(ROWS, train) + 2 * np.isin(ROWS, test) for train, test in splits]
    palette = ListedColormap(list(COLOURS.values()))
    axes.pcolormesh(roles, cmap=palette, vmin=0, vmax=2, edgecolors="#8c99a6", linewidth=0.4)
    axes.set(xticks=[], yticks=[], xlabel=unit, ylabel="split", ylim=(4, 0), frame_on=False)
    axes.set_title(repr(scheme), fontsize=8, family="monospace")
keys = [Patch(facecolor=fill, edgecolor="#8c99a6", label=role) for role, fill in COLOURS.items()]
figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
figure.savefig(Path(__file__).with_name("splits.png"), dpi=110)
